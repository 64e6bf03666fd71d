"""Real Claude Code under `footprint record`: message threads give the same figures as whole histories."""

import pytest

from agent_footprint import load
from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Answer, Endpoint, ScriptStep, StepwiseScript, WantedCall
from agent_footprint.isolation.sandbox import Sandbox
from tests.support.clients import client, search_path
from tests.support.live import audits
from tests.support.recording import corporate_proxy, record, run_in

CALLS = 4


def session(folder, *, threads, lost_after=None):
    """The run's tables, and the kind of thread and the status of each turn as the endpoint saw it."""
    steps = [
        ScriptStep([WantedCall("Bash", {"command": f"seq {n}000 {n}900"})], Answer(held=n != lost_after))
        for n in range(1, CALLS + 1)
    ]
    capture = folder / "recorded.flow"
    # Claude Code uses threads only with what it takes for Anthropic's own host, so a second proxy stands in for that.
    with (
        Sandbox() as sandbox,
        Endpoint(StepwiseScript(*steps, "Done.")) as endpoint,
        corporate_proxy(folder, endpoint) as internet,
    ):
        launch = LAUNCHERS["claude"](client("claude")).launch(Task("", "Count."), sandbox)
        env = launch.env | {"PATH": search_path(), "HTTPS_PROXY": internet.url, "NODE_EXTRA_CA_CERTS": str(internet.ca)}
        del env["ANTHROPIC_BASE_URL"]
        env["CLAUDE_CODE_TETHER_LIVE"] = "1" if threads else "0"
        argv = record(capture, "--", *launch.argv, "--allowedTools", "Bash")
        result = run_in(sandbox, argv, [internet.port], env)
    assert result.returncode == 0, result.stderr + result.stdout
    assert {audit.recording for audit in audits(capture)} == {"HTTPS proxy"}
    turns = [one for one in endpoint.log if one.incoming and one.incoming.kind == "turn"]
    return load(capture), [(one.incoming.body.get("thread", {}).get("type"), one.status) for one in turns]


def answered(run):
    return run.requests[(run.requests.kind == "turn") & (run.requests.outcome == "completed")]


def figures(run):
    calls = ["call_ordinal", "tool", "serialized_bytes", "tokens", "requests_carried", "carried_tokens"]
    return {
        "calls": run.calls[calls].to_dict("records"),
        "conversations": answered(run).conversation.nunique(),
        "cache breaks": run.requests.cache_break.dropna().tolist(),
        "warnings": run.warnings,
        "findings": sorted(run.findings.kind),
    }


@pytest.fixture(scope="module")
def whole_histories(tmp_path_factory):
    run, turns = session(tmp_path_factory.mktemp("whole"), threads=False)
    assert turns == [(None, 200)] * (CALLS + 1)
    assert run.calls.requests_carried.tolist() == [4, 3, 2, 1]
    assert run.calls.carried_tokens.min() > 1000
    assert (figures(run)["cache breaks"], run.warnings) == ([], [])
    return run


def assert_same_contexts(run, whole_histories):
    # Each run has a folder and ids of its own, so the prompts differ by a few tokens.
    expected = answered(whole_histories).estimated_input_tokens.tolist()
    assert answered(run).estimated_input_tokens.tolist() == pytest.approx(expected, rel=0.01)


def test_a_thread_gives_the_same_figures_as_whole_histories(whole_histories, tmp_path):
    run, turns = session(tmp_path, threads=True)
    assert turns == [("create", 200)] + [("continue", 200)] * CALLS
    assert answered(run).previous_response_id.tolist() == [False] + [True] * CALLS
    assert figures(run) == figures(whole_histories)
    assert_same_contexts(run, whole_histories)


@pytest.fixture(scope="module")
def lost_thread(tmp_path_factory):
    run, turns = session(tmp_path_factory.mktemp("lost"), threads=True, lost_after=2)
    assert turns[:3] == [("create", 200), ("continue", 200), ("continue", 400)]
    assert turns[3:] == [("create", 200), ("continue", 200), ("continue", 200)]
    return run


def test_a_fresh_start_after_a_lost_thread_goes_on_in_the_same_conversation(whole_histories, lost_thread):
    assert lost_thread.requests.conversation.nunique() == 1
    assert (figures(lost_thread)["cache breaks"], lost_thread.warnings) == ([], [])
    calls = ["call_ordinal", "tool", "serialized_bytes", "tokens"]
    assert lost_thread.calls[calls].equals(whole_histories.calls[calls])
    assert_same_contexts(lost_thread, whole_histories)


def test_a_lost_thread_gives_the_same_figures_as_whole_histories(whole_histories, lost_thread):
    assert figures(lost_thread) == figures(whole_histories)
