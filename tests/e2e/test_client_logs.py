"""Each real client runs once behind the proxy, in a throwaway home. Its own log must tell what the capture tells."""

import pytest

from agent_footprint import load
from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Endpoint, StepwiseScript, WantedCall, routes
from agent_footprint.isolation.sandbox import Sandbox
from agent_footprint.sources.files import find_logs
from tests.support.clients import client, search_path
from tests.support.live import Mitmdump
from tests.support.recording import run_in

SHELLS = {"claude": "Bash", "codex": "exec_command", "gemini": "run_shell_command", "opencode": "bash"}
PERMISSIONS = {"claude": ["--allowedTools", "Bash"], "gemini": ["--approval-mode", "yolo"]}


def shell(name, command):
    arguments = {"cmd": command} if name == "codex" else {"command": command, "description": "Run"}
    return WantedCall(SHELLS[name], arguments)


def turns(run):
    rows = run.requests[run.requests.kind == "turn"]
    return rows[["client", "model", "outcome", "reported_input_tokens", "output_tokens"]].values.tolist()


def tool_calls(run):
    return run.calls[["call_id", "tool", "detail", "arguments_bytes", "serialized_bytes", "tokens"]].values.tolist()


@pytest.mark.parametrize("name", SHELLS)
def test_a_log_tells_what_the_capture_does(name, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "SCRIPTED_HEADER", "x-made-up-usage")  # so that the capture's usage is shown
    script = StepwiseScript(shell(name, "echo one"), shell(name, "seq 1 300"), "Done.")
    with Sandbox() as sandbox, Endpoint(script) as endpoint:
        with Mitmdump(tmp_path, endpoint.url) as proxy:
            binary = client("codex-newest" if name == "codex" else name)
            launch = LAUNCHERS[name](binary).launch(Task(proxy.url, "Run two commands."), sandbox)
            argv = [word for word in launch.argv if word != "--ephemeral"] + PERMISSIONS.get(name, [])
            env = launch.env | {"PATH": search_path()}
            result = run_in(sandbox, argv, [proxy.port], env)
        assert result.returncode == 0, result.stderr
        found = find_logs(sandbox.environment(env))
        assert [each for each, files in found.items() if files] == [name]
        logged, captured, both = load(*found[name]), load(proxy.capture), load(*found[name], proxy.capture)

        assert logged.warnings == []
        assert turns(logged) == turns(captured) == turns(both)
        assert len(turns(logged)) == 3
        assert logged.requests.reported_input_tokens.min() > 0
        assert tool_calls(logged) == tool_calls(captured)
        assert logged.text(logged.calls.iloc[1]) == captured.text(captured.calls.iloc[1])
        assert logged.conversations.project.tolist() == [str(sandbox.workspace)]
        assert both.requests.source.tolist() == ["capture"] * len(captured.requests)
        if name != "gemini":  # it sends no id of its session
            assert set(logged.requests.conversation) <= set(captured.requests.conversation)
