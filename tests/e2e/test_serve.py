"""`footprint serve` as a process, and the endpoint in front of each real client."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Answer, Endpoint, ScriptStep, StepwiseScript, WantedCall
from agent_footprint.isolation.processes import Process
from agent_footprint.isolation.sandbox import Sandbox
from agent_footprint.wire.credentials import MADE_UP_KEY
from tests.support.clients import client, npm_program, search_path
from tests.support.endpoint import REQUESTS, send

SERVE = [sys.executable, "-m", "agent_footprint", "serve", "--port", "0"]


@contextmanager
def serving(*arguments):
    with Process([*SERVE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        host, _, port = process.popen.stdout.readline().decode().strip().rpartition(":")
        assert host == "http://127.0.0.1"
        yield SimpleNamespace(port=int(port), popen=process.popen)


def run_client(endpoint, argv, env, sandbox):
    env = sandbox.environment({"PATH": search_path(), **env})
    with (sandbox.root / "output").open("w+") as output:
        argv = sandbox.contain(argv, [endpoint.port])
        with Process(argv, env=env, cwd=sandbox.workspace, stdout=output, stderr=output) as process:
            code = process.wait(200)
        output.seek(0)
        return code, output.read()


def test_with_no_scenario_every_dialect_gets_a_short_text():
    with serving() as server:
        for path, body in REQUESTS.values():
            assert b"Done." in send(server, f"{path}&key=my-own-key" if "?" in path else path, body).read()
        server.popen.send_signal(signal.SIGINT)
        log = server.popen.communicate(timeout=60)[1].decode()
    assert server.popen.returncode == 0
    assert "200 POST /v1/messages  conversation 3, turn 1: Done." in log
    assert "my-own-key" not in log


def test_a_scenario_is_played_up_to_its_cap(tmp_path):
    (scenario := tmp_path / "scenario.toml").write_text('max_requests = 1\n[[steps]]\ntext = "Scripted words"')
    with serving("--scenario", scenario) as server:
        assert b"Scripted words" in send(server, *REQUESTS["chat"]).read()
        assert b"cap of 1 requests" in send(server, *REQUESTS["chat"]).read()


def test_a_missing_scenario_is_bad_usage(tmp_path):
    result = subprocess.run([*SERVE, "--scenario", "none.toml"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (2, "", "Error: none.toml: No such file or directory\n")


@pytest.mark.parametrize(
    ("name", "mode", "requests"),
    [
        ("codex", "direct", 2),
        ("codex", "tool-search", 3),
        ("codex-newest", "code-mode", 2),
        ("claude", "tool-search", 3),
        ("gemini", "direct", 2),
        ("opencode", "direct", 2),
    ],
)
def test_one_script_serves_every_client(name, mode, requests):
    launcher = LAUNCHERS[name.removesuffix("-newest")](client(name))
    servers = {"demo": [str(npm_program("node")), str(npm_program("mcp-server-everything"))]}
    calls = [WantedCall("get-sum", {"a": 20, "b": 22}), WantedCall("echo", {"message": "Köln"})]
    script = StepwiseScript(ScriptStep(calls, Answer("Let me see.", reasoning="Two calls.")), Answer(["The ", "end."]))
    with Endpoint(script) as endpoint, Sandbox() as sandbox:
        launch = launcher.launch(Task(endpoint.url, "Go.", servers, mode), sandbox)
        code, printed = run_client(endpoint, launch.argv, launch.env, sandbox)
    turns = [incoming for incoming in endpoint.requests if incoming.kind == "turn"]
    outputs = " ".join(output.text for output in turns[-1].outputs)
    assert (code, "end." in printed) == (0, True), printed
    assert [(incoming.conversation, incoming.turn) for incoming in turns] == [(1, turn) for turn in range(requests)]
    assert "is 42" in outputs
    assert "Echo: Köln" in outputs


@pytest.mark.parametrize("name", ["codex", "codex-newest"])
def test_codex_as_it_comes_uses_a_websocket_and_code_mode(name):
    with Endpoint(StepwiseScript(WantedCall("get_goal"), "The end.")) as endpoint, Sandbox() as sandbox:
        settings = [f'openai_base_url="{endpoint.url}/v1"', "features.plugins=false", "features.apps=false"]
        argv = [str(client(name)), "exec", "--skip-git-repo-check", *(f"--config={one}" for one in settings), "Go."]
        code, printed = run_client(endpoint, argv, {"CODEX_API_KEY": MADE_UP_KEY}, sandbox)
    assert (code, "The end." in printed) == (0, True), printed
    assert [(incoming.transport, incoming.kind) for incoming in endpoint.requests] == [
        ("websocket", kind) for kind in ("warmup", "turn", "turn")
    ]
    assert endpoint.requests[-1].outputs[0].text.startswith("Script completed")
