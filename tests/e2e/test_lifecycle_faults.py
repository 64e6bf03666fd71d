"""Deliberately faulty agents, each through real mitmdump."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from agent_footprint import load
from agent_footprint.harness.endpoint import Answer, Endpoint, routes
from agent_footprint.isolation.processes import Process
from agent_footprint.lifecycle.stages import scripted_model
from tests.support.lifecycle import lifecycle, toy_agent

KEY = "sk-a-key-of-the-users-own"


@pytest.fixture
def cell(tmp_path):
    """Runs one cell, checks the exit code against it, and gives its record."""

    def run(stage, faults, *options):
        arguments = ["--harness", toy_agent(*faults.split()), "--stage", stage, "--env", f"PIDS={tmp_path / 'pids'}"]
        result, matrix = lifecycle(tmp_path, *arguments, *options, env={"OPENAI_API_KEY": KEY})
        (record,) = matrix.records
        assert result.exit_code == (0 if record.passed else 1)
        assert record.status in result.stdout
        assert record.process_exited
        return record

    return run


def survivors(folder):
    found = [psutil.Process(pid) for pid in map(int, (folder / "pids").read_text().split()) if psutil.pid_exists(pid)]
    return [process for process in found if process.status() != psutil.STATUS_ZOMBIE]


def test_a_replay_is_not_the_answer_and_a_title_is_not_the_turn(cell, tmp_path):
    record = cell("history", "titles noisy")
    assert (record.status, record.inference, record.resume.assistant_bytes) == ("resume_ok", False, len("TOK-01234567"))
    wire, requests = record.wire, load(tmp_path / record.capture).requests
    (resumed,) = requests[requests.request_ordinal == 2].itertuples()
    assert (wire.model_requests, wire.side_requests, wire.proxy_integrity) == (4, 2, True)
    assert (wire.prefix_survived, wire.token_on_wire) == (True, True)
    assert (wire.resumed_bytes, wire.resumed_estimated_tokens) == (resumed.bytes, resumed.estimated_input_tokens)
    assert (wire.resumed_reported_tokens, wire.side_cost_usd) == (None, None)
    assert (tmp_path / "toy-history.log").read_text() == "key: footprint-made-up-key\n"


def test_an_agent_that_forgets_fails_though_its_title_request_holds_the_token(cell):
    record = cell("history", "forgets titles")
    assert (record.status, record.resume.status) == ("resume_failed", "prompt_mismatch")
    assert (record.wire.token_on_wire, record.wire.prefix_survived) == (False, False)
    assert "got 'UNKNOWN'; the token was not in the request" in record.cause


def test_a_broken_prefix_is_shown_and_fails_nothing(cell):
    record = cell("resume", "changes-prompt")
    assert (record.status, record.wire.prefix_survived) == ("resume_ok", False)
    assert "system prompt" in record.wire.prefix_change
    change = record.wire.prefix_first_change
    assert change.before != change.after
    assert change.before.startswith("You are process ")


def test_a_cancel_is_judged_by_the_turns_own_stream(cell):
    with Endpoint(scripted_model) as endpoint:
        record = cell("cancel", "titles", "--upstream", endpoint.url)
    title, turn = sorted(endpoint.log, key=lambda served: b"You are a toy" in served.raw)
    assert (record.status, record.inference, record.wire.upstream_closed) == ("cancel_ok", False, True)
    assert turn.hung_up
    assert len(turn.sent) < len(title.sent)
    assert record.wire.bytes_after_cancel < sum(map(len, turn.sent))


def test_an_agent_that_ignores_the_cancel(cell):
    record = cell("cancel", "ignores-cancel")
    assert (record.status, record.stop_reason, record.cancel_sent) == ("cancel_not_confirmed", "end_turn", True)
    assert record.wire.upstream_closed is False


def test_an_agent_that_keeps_reading_after_the_cancel(cell):
    record = cell("cancel", "keeps-reading")
    assert (record.status, record.stop_reason) == ("upstream_left_open", "cancelled")
    assert (record.wire.upstream_closed, record.wire.upstream_closed_after_ms) == (False, None)
    assert record.wire.bytes_after_cancel > 1000


def test_an_agent_that_hangs_leaves_no_process(cell, tmp_path):
    record = cell("resume", "hangs", "--timeout", "5")
    assert (record.status, record.reached) == ("timeout", "session_ok")
    assert record.cause == "no answer to session/prompt within 5 s; no model request reached the proxy"
    assert (len(record.leftover_processes), survivors(tmp_path)) == (1, [])


def test_an_agent_that_dies_while_its_child_holds_its_output(cell, tmp_path):
    record = cell("cancel", "dies")
    assert (record.status, survivors(tmp_path)) == ("agent_exited", [])
    assert "exited with code 3 during session/prompt" in record.cause
    assert "out of cheese" in record.cause


def test_a_permission_is_counted_and_refused(cell):
    record = cell("resume", "asks-permission")
    assert (record.status, record.permission_requests, record.tool_calls) == ("waiting_input", 1, 1)
    assert "got 'reject_once'" in record.cause


def test_each_failure_has_its_own_status_and_the_other_cells_still_run(tmp_path):
    expected = {
        "wants-login": ("waiting_auth", "Authentication required"),
        "no-load": ("load_unsupported", "loadSession"),
        "lost-session": ("resume_failed", "Session not found"),
        "refuses": ("agent_stopped", "refusal"),
        "invalid": ("failed", "not valid ACP: protocolVersion"),
        "claude@0.0.0": ("not_installed", "add --install"),
        "sound": ("resume_ok", ""),
    }
    harnesses = [name if "@" in name else toy_agent(name).replace("toy", name, 1) for name in expected]
    result, matrix = lifecycle(tmp_path, "--stage", "resume", *(f"--harness={harness}" for harness in harnesses))
    assert result.exit_code == 1
    assert {record.harness: record.status for record in matrix.records} == {k: v[0] for k, v in expected.items()}
    assert [record.cause for record in matrix.records if expected[record.harness][1] not in (record.cause or "")] == []


def test_an_upstream_gets_the_users_key_and_its_usage_counts(cell, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "SCRIPTED_HEADER", "x-stands-in-for-a-provider")
    with Endpoint(scripted_model) as endpoint:
        record = cell("resume", "noisy titles", "--upstream", f"{endpoint.url}/gateway/v4")
    assert {(served.path, served.headers["authorization"]) for served in endpoint.log} == {
        ("/gateway/v4/chat/completions", f"Bearer {KEY}")
    }
    assert (record.status, record.inference, record.resume.inference) == ("resume_ok", True, True)
    assert record.wire.resumed_reported_tokens == record.wire.resumed_bytes // 4
    assert record.wire.side_cost_usd > 0
    assert [path for path in tmp_path.iterdir() if KEY.encode() in path.read_bytes()] == []


def test_a_key_that_the_upstream_refuses(cell, tmp_path):
    with Endpoint(lambda incoming: Answer(status=401)) as endpoint:
        record = cell("resume", "", "--upstream", endpoint.url)
    assert (record.status, record.inference) == ("waiting_auth", False)
    assert record.cause.startswith("the endpoint answered 401; ")
    assert KEY not in (tmp_path / "matrix.json").read_text()


def test_ctrl_c_keeps_the_finished_cells_and_leaves_no_process(tmp_path):
    harnesses = [toy_agent("refuses"), toy_agent("hangs").replace("toy", "stuck", 1)]
    argv = [sys.executable, "-m", "agent_footprint", "lifecycle", "--out", tmp_path, f"--env=PIDS={tmp_path / 'pids'}"]
    with Process([*argv, *(f"--harness={one}" for one in harnesses)], stderr=subprocess.PIPE) as process:
        next(line for line in process.popen.stderr if line.startswith(b"toy resume"))
        while not (tmp_path / "pids").exists() and process.popen.poll() is None:
            time.sleep(0.1)
        process.popen.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.popen.communicate(timeout=100)[1]
        assert (process.popen.returncode, survivors(tmp_path)) == (130, [])
    matrix = json.loads((tmp_path / "matrix.json").read_text())
    assert (matrix["interrupted"], [record["harness"] for record in matrix["records"]]) == (True, ["toy"])
