import pytest

from agent_footprint import load
from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, column, flow, run_of, said, user, write

CODEX, CLAUDE = {"user-agent": "codex_cli_rs/0"}, {"user-agent": "claude-cli/2"}


@pytest.mark.parametrize(
    ("headers", "model", "size", "window"),
    [
        (CODEX, "gpt-5.4", 235_000, 258_400),
        (CODEX, "gpt-6.1-sol", 235_000, 475_000),
        (CODEX, "gpt-5.4", 600_000, 1_050_000),  # the user must have raised it
        (CODEX, "gpt-4o", 1000, 128_000),
        ({}, "gpt-5.4", 235_000, 1_050_000),
        (CLAUDE, "claude-opus-4-6", 150_000, 200_000),
        (CLAUDE | {"anthropic-beta": "a,context-1m-2025-08-07"}, "claude-sonnet-4-5", 150_000, 1_000_000),
        (CLAUDE, "claude-opus-4-6", 250_000, 1_000_000),
        (CLAUDE, "claude-opus-5-6", 1000, 1_000_000),
    ],
)
def test_the_window_is_the_one_that_the_client_works_to(tmp_path, headers, model, size, window):
    requests = run_of(tmp_path, flow(ask(user("go"), model=model), answer(usage=size), headers=headers)).requests
    assert column(requests, "context_window") == [window]
    assert column(requests, "reported_window_share") == [size / window]


def test_a_filter_does_not_change_a_window(tmp_path):
    def at(time, size, *history):
        request = ask(user("go"), *history, model="claude-opus-4-6")
        return flow(request, answer(said("ok"), usage=size), headers=CLAUDE, at=time)

    flows = [at(1_780_000_000, 150_000), at(1_790_000_000, 300_000, said("ok"), user("on"))]
    requests = load(write(tmp_path / "run.flow", flows), until="2026-07-01").requests
    assert column(requests, "reported_window_share") == [0.15]


def test_the_report_gives_the_peak_its_own_share(tmp_path):
    large = flow(ask(user("a"), model="claude-opus-4-6"), answer(usage=400_000), headers=CLAUDE)
    full = flow(ask(user("b"), model="gpt-4o"), answer(usage=115_200))
    report = " ".join(footprint("report", write(tmp_path / "both.flow", [large, full])).stdout.split())
    assert "peak 400,000 tokens reported, 40% of the window; another request filled 90% of its window" in report
    assert "another request" not in footprint("report", write(tmp_path / "one.flow", [large])).stdout
