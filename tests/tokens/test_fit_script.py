import runpy
from pathlib import Path

from click.testing import CliRunner

from agent_footprint.tokens.hosted import GPT_5
from tests.support.synthetic import answer, ask, flow, profile_of, user, write

SCRIPT = Path(__file__).parents[2] / "scripts" / "fit-tokens.py"


def test_the_fit_finds_a_constant_that_has_changed_and_ignores_one_odd_session(tmp_path):
    folder = tmp_path / "captures"
    folder.mkdir()
    for number, more in enumerate([500, 500, 500, 500, 9000]):
        body = ask(user(f"question {number}"), tools=[{"type": "web_search"}])
        estimate = profile_of(tmp_path, flow(body)).steps[0].estimate
        write(folder / f"{number}.flow", [flow(body, answer(usage=estimate + more))])
    result = CliRunner().invoke(runpy.run_path(str(SCRIPT))["main"], [str(folder)], catch_exceptions=False)
    changes = [line.strip() for line in result.stdout.splitlines() if "->" in line]
    assert changes == [f"hosted.web_search: {GPT_5['web_search']} -> {GPT_5['web_search'] + 500}"]
