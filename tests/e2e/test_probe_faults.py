"""Each check of the probe, made to fail once, with the real Codex."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

from agent_footprint.clients.codex.launcher import CodexLauncher
from agent_footprint.formats.probe_scenario import ProbeCall, ProbeScenario
from agent_footprint.harness.endpoint import Answer, ScriptedCall
from agent_footprint.isolation import sandbox
from agent_footprint.probe import rig, script, study, taps
from agent_footprint.wire.credentials import MADE_UP_KEY
from tests.support.clients import client
from tests.support.probing import Probed, run_probe, server_command

LOSSY_TAP = """
import sys
from agent_footprint.harness import tap
forward = tap.PipeCopier.forward
tap.PipeCopier.forward = lambda self, chunk: forward(self, chunk.replace(b"line 000001", b"line 00001"))
sys.exit(tap.run(sys.argv[1], sys.argv[2:]))
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failing(tmp_path, *arguments, fault=()):
    probed = run_probe(tmp_path, "--server", server_command(tmp_path, *fault), *arguments, passes=False)
    (row,) = probed.report.rows  # a failed pilot is not followed by other modes or repetitions
    assert not row.passed
    assert (probed.out / row.capture).exists()
    assert row.problems[0] in probed.stderr
    return row


def change_launch(monkeypatch, change):
    launch = CodexLauncher.launch
    monkeypatch.setattr(CodexLauncher, "launch", lambda self, *arguments: change(launch(self, *arguments)))


def configure(monkeypatch, setting):
    change_launch(monkeypatch, lambda launch: replace(launch, argv=[*launch.argv, f"--config={setting}"]))


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_tap_that_drops_a_byte(tmp_path, monkeypatch):
    lossy = {"tap.py": [sys.executable, "-c", LOSSY_TAP]}
    monkeypatch.setattr(taps, "script_command", lambda path: lossy.get(path.name) or sandbox.script_command(path))
    row = failing(tmp_path, '--call=big={"size": 200}', "--repetitions=2")
    assert row.proxy_integrity is False
    assert "changed the server's bytes" in row.problems[0]


def test_an_extra_call(tmp_path, monkeypatch):
    def with_an_extra_call(self, incoming, honest=script.ProbeScript.__call__):
        answer = honest(self, incoming)
        return Answer(calls=[*answer.calls, ScriptedCall("fail", {}, "mcp__server")]) if answer.calls else answer

    monkeypatch.setattr(script.ProbeScript, "__call__", with_an_extra_call)
    row = failing(tmp_path, "--call=echo")
    assert (row.call_schedule_matched, row.invalid) == (False, True)
    assert row.problems[0] == "the server got 2 call(s), and 1 were scripted"


@pytest.mark.parametrize("key", ["another-dummy-key", MADE_UP_KEY])
def test_only_the_made_up_key_passes(tmp_path, monkeypatch, key):
    configure(monkeypatch, f'model_providers.scripted.http_headers.Authorization="Bearer {key}"')
    probed = run_probe(tmp_path, "--server", server_command(tmp_path), "--mode=direct", passes=key == MADE_UP_KEY)
    (row,) = probed.report.rows
    assert row.requests[0].authorization_present is True
    assert row.problems == ["1 request(s) carried a credential other than the made-up key"] * (key != MADE_UP_KEY)
    assert b"another-dummy-key" not in (probed.out / row.capture).read_bytes()


def test_a_proxy_that_rewrites_a_request(tmp_path, monkeypatch):
    proxy = rig.Proxy
    monkeypatch.setattr(
        rig, "Proxy", lambda *given: proxy(*given, arguments=["--modify-body", "/~q/as scripted/as told"])
    )
    row = failing(tmp_path)
    assert row.capture_integrity is False
    assert row.problems == ["the capture is not faithful: request rewritten in the proxy"]


def test_a_process_left_by_the_server(tmp_path):
    row = failing(tmp_path, "--call=daemon")
    assert (row.server_cleanup, row.process_cleanup) == (False, True)
    assert row.problems[0].startswith("a server left a process running, which had to be killed: sleep")
    assert has_ended(tmp_path / "daemon.pid")


def test_a_process_left_by_the_client(tmp_path, monkeypatch):
    shell = f'(trap "" TERM; exec sleep 120) & echo $! > {tmp_path}/left.pid; exec "$@"'
    change_launch(monkeypatch, lambda launch: replace(launch, argv=["sh", "-c", shell, "sh", *launch.argv]))
    row = failing(tmp_path)
    assert (row.server_cleanup, row.process_cleanup) == (True, False)
    assert has_ended(tmp_path / "left.pid")


def test_a_source_change_mid_run(tmp_path):
    command = server_command(tmp_path)
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m."],
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    report = run_probe(tmp_path, "--server", command, "--call=rewrite", "--mode=direct", passes=False).report
    assert report.rows[0].passed
    assert (report.source_unchanged, report.build_unchanged) == (False, False)
    assert report.binding.commit == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


def test_a_server_that_crashes_in_a_call_and_prints_its_secret(tmp_path):
    command = "SHOP_TOKEN=made-up-token " + server_command(tmp_path)
    probed = run_probe(tmp_path, "--server", command, "--call=crash", passes=False)
    message = "server 'server' crashed: it exited with code 1 before it answered the call of 'crash'"
    assert probed.report.rows[0].problems == [message]
    assert "| cannot log in with [redacted]" in probed.stderr
    assert not [path for path in probed.out.iterdir() if b"made-up-token" in path.read_bytes()]


def test_a_server_that_crashes_at_once(tmp_path):
    assert failing(tmp_path, fault=["crash"]).problems[0].startswith("server 'server' crashed: it exited with code 1")


def test_a_server_that_hangs(tmp_path):
    row = failing(tmp_path, "--timeout=10", fault=["hang"])
    assert row.timed_out
    assert row.problems == ["server 'server' hung: it did not answer initialize within the timeout of 10 s"]
    assert has_ended(tmp_path / "hanging.pid")


def test_a_server_that_prints_noise(tmp_path):
    assert "printed 1 line(s) of noise on stdout" in failing(tmp_path, fault=["noise"]).problems[0]


def test_a_server_that_does_not_exist(tmp_path):
    report = run_probe(tmp_path, "--server", "no-such-server", passes=False).report
    assert report.rows[0].problems == ["server 'server': cannot start no-such-server: No such file or directory"]


def test_an_unknown_tool_stops_the_run_before_any_call(tmp_path):
    row = failing(tmp_path, "--call=daemon", "--call=ecko")
    assert (row.exit_code, row.problems) == (0, ["unknown tool 'ecko'; did you mean 'echo'?"])
    assert not (tmp_path / "daemon.pid").exists()


def test_an_unapproved_tool(tmp_path, monkeypatch):
    configure(monkeypatch, 'mcp_servers.server.default_tools_approval_mode="prompt"')
    row = failing(tmp_path, "--call=echo")
    assert row.exit_code == 0
    assert "the tool is not approved" in row.problems[0]


def test_a_call_that_the_server_refuses(tmp_path):
    assert failing(tmp_path, "--call=refuse").problems == [
        "the server refused the call of 'refuse' with JSON-RPC error -32602"
    ]


def test_an_unmet_expectation_still_shows_the_other_modes(tmp_path):
    (tmp_path / "s.toml").write_text('[[calls]]\ntool = "big"\narguments.size = 20000\nexpect.truncated = false')
    rows = run_probe(tmp_path, "s.toml", "--server", server_command(tmp_path), passes=False).report.rows
    assert [row.problems for row in rows] == [["'big': expected truncated = false, found true"], [], []]


def test_an_argument_that_the_model_never_saw(tmp_path):
    calls = '[[calls]]\ntool = "buried"\nid = "a"\n[[calls]]\ntool = "echo"\narguments.value = "${a.id}"'
    (tmp_path / "s.toml").write_text(calls)
    assert failing(tmp_path, "s.toml").problems == [
        "${a.id}: the server sent this value, but it never reached the model"
    ]


def test_a_request_too_many(tmp_path, monkeypatch):
    failures = [Answer("busy", status=500)]

    def failing_once(self, incoming, honest=script.ProbeScript.__call__):
        return failures.pop() if failures else honest(self, incoming)

    monkeypatch.setattr(script.ProbeScript, "__call__", failing_once)
    configure(monkeypatch, "model_providers.scripted.request_max_retries=1")
    assert failing(tmp_path).problems == ["Codex made 2 model request(s), and 1 were expected"]


def test_a_namespace_with_a_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox.Sandbox, "contained", False)
    assert failing(tmp_path).os_egress_containment is False


def test_a_study_that_leaves_a_session_open(tmp_path, monkeypatch):
    calls = [
        ProbeCall(tool="session_start", arguments={"workspace": "demo"}),
        ProbeCall(tool="session_list"),
    ]
    monkeypatch.setattr(study, "SCENARIOS", [ProbeScenario(name="truncated", calls=calls)])
    (row,) = run_probe(tmp_path, passes=False).report.rows
    assert row.problems == [
        "a session was left open",
        "the last list of sessions was not empty",
        "the server's turn did not complete at its cap",
        "the client's own output does not show the large result as JSON",
    ]


def test_ctrl_c_leaves_a_report_and_no_process(tmp_path):
    argv = [sys.executable, "-m", "agent_footprint", "probe", "--client-bin", client("codex"), "--out", "out"]
    argv += ["--server", server_command(tmp_path), "--call=hang", "--timeout=240"]
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as probe:
        while not (tmp_path / "hanging.pid").exists() and probe.poll() is None:
            time.sleep(0.05)
        started = psutil.Process(probe.pid).children(recursive=True)
        os.killpg(probe.pid, signal.SIGINT)
        stdout, stderr = probe.communicate()
    report = Probed(probe.returncode, stdout, stderr, tmp_path / "out").report
    assert (probe.returncode, report.harness_status, report.problems) == (
        130,
        "INCONCLUSIVE",
        ["the probe was interrupted"],
    )
    assert len(report.rows[0].requests) == 1
    assert len(started) >= 5
    assert not [process for process in started if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]
