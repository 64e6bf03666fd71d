import pytest

from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, flow, prose, session, tool, user, write


def capture(path, words, *extra):
    tools = [tool("mcp__docs__find"), tool("mcp__docs__idle"), *map(tool, extra)]
    return write(path, session([("mcp__docs__find", "tiny"), ("mcp__docs__find", "x " * words)], tools=tools))


@pytest.fixture
def check(tmp_path):
    capture(tmp_path / "base.flow", 500)
    grown = capture(tmp_path / "grown.flow", 600, "mcp__docs__new")

    def run(text, encoding="utf-8"):
        (tmp_path / "budget.toml").write_text(text, encoding)
        return footprint("check", grown, "--budget", tmp_path / "budget.toml")

    return run


@pytest.mark.parametrize(
    ("section", "passes", "fails", "words"),
    [
        (
            "[tool.find]\noutput_bytes",
            1202,
            1201,
            "1,202 is over the limit of 1,201: docs/find (call 2 of conversation-1)",
        ),
        ('[tool."docs/*"]\ncalls', 2, 1, "docs/find"),
        ("[server.docs]\noutput_bytes", 1202, 1201, "docs (find, call 2"),
        ('[server."*"]\ndefinition_bytes', 300, 200, 'server."*".definition_bytes'),
        ("[request]\nestimated_input_tokens", 2000, 600, "request 3 of conversation-1"),
        ("[conversation]\nrequests", 3, 2, "3 is over the limit of 2"),
        ("[tool.find]\noutput_bytes", '"+20%"', '"+19%"', "(baseline 1,002 +19%)"),
        ("[tool.find]\noutput_bytes", '["+200", 1300]', '["+199", 1300]', "limit of 1,201 (baseline"),
    ],
)
def test_a_limit_passes_at_its_figure_and_fails_below(check, section, passes, fails, words):
    assert check(f'baseline = "base.flow"\n{section} = {passes}').exit_code == 0
    result = check(f'baseline = "base.flow"\n{section} = {fails}')
    assert (result.exit_code, words in result.stdout) == (1, True), result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tool.find]\noutput_byte = 1", "tool.find.output_byte: unknown key"),
        ("[tools.find]\noutput_bytes = 1", "tools: unknown key"),
        ("[tool.fnd]\noutput_bytes = 1", "'fnd' matches no tool in the input; did you mean 'find'?"),
        ("[server.web]\ncalls = 1", "matches no server"),
        ('[request]\nbytes = "10k"', "is no limit"),
        ("[request]\nbytes = -1", "is no limit"),
        ("[request]\nbytes = nan", "is no limit"),
        ('[request]\nbytes = "+5%"', "needs baseline"),
        ('baseline = "gone.flow"\n[request]\nbytes = "+5%"', "gone.flow: no such file"),
        ("version = 2\n[request]\nbytes = 1", "version"),
        ("", "sets no limit"),
        ("[request", "not valid TOML"),
    ],
)
def test_a_mistake_is_an_error(check, text, words):
    result = check(text)
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_figure_that_the_capture_lacks_does_not_pass(check):
    result = check("[conversation]\ncost_usd = 1")
    assert (result.exit_code, "cannot be checked" in result.stdout) == (1, True)


def test_a_new_tool_has_no_growth_and_is_named(check):
    result = check('baseline = "base.flow"\n[tool."*"]\ndefinition_bytes = "+0"')
    assert (result.exit_code, "docs/new is not in the baseline" in result.stderr) == (0, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_however_the_file_was_saved(check, encoding):
    assert check("# café\r\n[conversation]\r\nrequests = 2\r\n", encoding).exit_code == 1


def test_a_starting_budget_passes_and_then_catches_growth(tmp_path):
    budget, odd = tmp_path / "budget.toml", 'we[i]rd*"\x1b'
    base = capture(tmp_path / "base.flow", 500, odd)
    assert footprint("check", base, "--write-budget", budget, "--budget", budget).exit_code == 0
    assert footprint("check", base, "--write-budget", budget).exit_code == 2
    grown = write(
        tmp_path / "grown.flow", session([("mcp__docs__find", prose(900))], tools=[tool(odd), tool("mcp__docs__idle")])
    )
    result = footprint("check", grown, "--budget", budget)
    assert (result.exit_code, 'tool."docs/find".output_tokens' in result.stdout) == (1, True)


@pytest.mark.parametrize(("tokens", "code"), [(1000, 0), (2000, 1)])
@pytest.mark.parametrize("price", [0.01, 100.0])
def test_the_baseline_has_the_same_prices_as_the_input(tmp_path, price, tokens, code):
    write(tmp_path / "base.flow", [flow(ask(user("go")), answer(usage=1000))])
    run = write(tmp_path / "run.flow", [flow(ask(user("go")), answer(usage=tokens))])
    (tmp_path / "prices.toml").write_text(f"[models.gpt-5]\ninput = {price}\noutput = {price}")
    (tmp_path / "budget.toml").write_text('baseline = "base.flow"\nconversation.cost_usd = "+10%"')
    result = footprint("check", run, "--budget", tmp_path / "budget.toml", "--prices", tmp_path / "prices.toml")
    assert result.exit_code == code, result.output


def test_a_cost_limit_does_not_pass_on_a_part_of_the_cost(tmp_path):
    flows = [flow(ask(user("go"), model=model), answer(usage=10)) for model in ("gpt-5", "home-made")]
    (tmp_path / "budget.toml").write_text("[conversation]\ncost_usd = 1")
    result = footprint("check", write(tmp_path / "run.flow", flows), "--budget", tmp_path / "budget.toml")
    assert (result.exit_code, "no price is known for home-made" in result.stdout) == (1, True)
