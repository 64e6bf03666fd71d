"""`footprint record` with each real client, in a throwaway home with no network but the ports that it is given."""

import json
import sys

import pytest

from agent_footprint import load
from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Endpoint, StepwiseScript, WantedCall
from agent_footprint.isolation.sandbox import Sandbox
from tests.support.clients import client, search_path
from tests.support.live import KEY, Mitmdump, audits, leaks, states
from tests.support.recording import corporate_proxy, record, run_in
from tests.support.settings import Files

NAMES = ["codex", "claude", "gemini", "opencode"]
PROVIDERS = {
    "codex": "api.openai.com",
    "claude": "api.anthropic.com",
    "gemini": "generativelanguage.googleapis.com",
    "opencode": "gateway.example",
}
# Codex's built-in provider, which speaks WebSocket.
BUILT_IN = ["-c", 'model_provider="openai"']
SDK_AGENT = "import openai; print(openai.OpenAI().responses.create(model='m', input='Hi').output_text)"


@pytest.fixture
def sandbox():
    with Sandbox() as box:
        yield box


def launch(name, url, sandbox):
    """The command and the environment of a user who has set the client up for `url`, with a key."""
    how = LAUNCHERS[name](client(name)).launch(Task(url, "Say hello."), sandbox)
    keys = {name: KEY for name in ("CODEX_API_KEY", *how.env) if name.endswith("_API_KEY")}
    return how.argv, how.env | keys | {"PATH": search_path()}


def what_is_measured(incoming):
    instructions = [
        text for text in incoming.instructions if not text.startswith("x-anthropic-billing-header")
    ]  # a nonce
    return incoming.model, incoming.kind, incoming.transport, incoming.tools, instructions


@pytest.mark.parametrize("name", NAMES)
def test_the_provider_gets_the_same_requests_through_a_corporate_proxy(name, sandbox, tmp_path):
    with Endpoint(StepwiseScript("Hello.")) as endpoint, corporate_proxy(tmp_path, endpoint) as corporate:
        argv, env = launch(name, f"https://{PROVIDERS[name]}", sandbox)
        argv += BUILT_IN * (name == "codex")
        if name == "gemini":  # it lists its two built-in skills in whichever order they load
            Files(sandbox).change("~/.gemini/settings.json", {"skills": {"disabled": ["antigravity-support"]}})
        env = {key: value for key, value in env.items() if not key.endswith("BASE_URL")}
        ca = "CODEX_CA_CERTIFICATE" if name == "codex" else "NODE_EXTRA_CA_CERTS"
        env |= {"HTTPS_PROXY": corporate.url, ca: str(corporate.ca)}
        assert run_in(sandbox, argv, [corporate.port], env).returncode == 0
        direct = endpoint.requests
        result = run_in(sandbox, record(sandbox.root / "run.flow", "--", *argv), [corporate.port], env)
    recorded = endpoint.requests[len(direct) :]
    assert result.returncode == 0, result.stderr
    assert sorted(map(what_is_measured, recorded), key=str) == sorted(map(what_is_measured, direct), key=str) != []
    assert {incoming.headers["x-meant-for"] for incoming in recorded} == {PROVIDERS[name]}
    found = audits(sandbox.root / "run.flow")
    assert [(a.unchanged, a.auth_mode, a.recording) for a in found] == [(True, "allow", "HTTPS proxy")] * len(recorded)
    assert leaks((sandbox.root / "run.flow").read_bytes() + result.stderr.encode()) == []
    assert all(json.loads(line) for line in result.stdout.splitlines())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("named", [False, True], ids=["own upstream", "--upstream"])
def test_an_upstream_on_loopback(name, named, sandbox, tmp_path):
    with Endpoint() as endpoint:
        argv, env = launch(name, "http://127.0.0.1:9" if named else endpoint.url, sandbox)
        env["NO_PROXY"] = "localhost,127.0.0.1"
        if name == "claude":  # settings beat the environment
            (sandbox.home / ".claude").mkdir()
            own = {key: env.pop(key) for key in ("ANTHROPIC_BASE_URL", "NO_PROXY")}
            (sandbox.home / ".claude" / "settings.json").write_text(json.dumps({"env": own}))
        configs = {path: path.read_bytes() for path in sandbox.home.rglob("*") if path.is_file()}
        options = ["--upstream", endpoint.url] * named
        result = run_in(sandbox, record(tmp_path / "run.flow", *options, "--", *argv), [endpoint.port], env)
    assert result.returncode == 0, result.stderr
    assert load(tmp_path / "run.flow").requests.outcome.tolist() == ["completed"] * len(endpoint.requests) != []
    assert {audit.auth_mode for audit in audits(tmp_path / "run.flow")} == {"flag"}
    assert {path: path.read_bytes() for path in configs} == configs


@pytest.mark.parametrize("named", [False, True], ids=["own upstream", "--upstream"])
def test_a_python_agent(named, sandbox, tmp_path):
    with Endpoint(StepwiseScript("Hello."), tls=True) as endpoint:
        env = {"OPENAI_API_KEY": KEY, "SSL_CERT_FILE": str(endpoint.ca_file)}
        env |= {} if named else {"OPENAI_BASE_URL": f"{endpoint.url}/v1"}
        argv = record(
            tmp_path / "run.flow", *["--upstream", endpoint.url] * named, "--", sys.executable, "-c", SDK_AGENT
        )
        result = run_in(sandbox, argv, [endpoint.port], env)
    assert (result.returncode, result.stdout) == (0, "Hello.\n"), result.stderr
    assert [(audit.unchanged, audit.authorization_present) for audit in audits(tmp_path / "run.flow")] == [(True, True)]


@pytest.mark.parametrize("way", ["sse", "websocket", "http2"])
def test_codex_through_the_plain_command(way, sandbox, tmp_path):
    steps = StepwiseScript(
        WantedCall("exec_command", {"cmd": "echo one"}), WantedCall("exec_command", {"cmd": "echo two"}), "Done."
    )
    with Endpoint(steps, tls=way == "http2") as endpoint:
        trust = ["--set", f"ssl_verify_upstream_trusted_ca={endpoint.ca_file}"] * (way == "http2")
        with Mitmdump(tmp_path, None if trust else endpoint.url, *trust) as proxy:
            argv, env = launch("codex", endpoint.url if trust else proxy.url, sandbox)
            argv += [*BUILT_IN, "-c", f'openai_base_url="{proxy.url}/v1"'] * (way == "websocket")
            env |= {"HTTPS_PROXY": proxy.url, "CODEX_CA_CERTIFICATE": str(proxy.ca)} if trust else {}
            assert run_in(sandbox, [*argv, "-m", "synthetic-model"], [proxy.port], env).returncode == 0
    run = load(proxy.capture)
    turns = run.requests[run.requests.kind == "turn"]
    assert turns.transport.tolist() == ["websocket" if way == "websocket" else "sse"] * 3
    assert run.requests.proxy_integrity.tolist() == [True] * len(endpoint.requests)
    saved = [state for state in states(proxy.capture) if "outputs" in state["metadata"]["footprint"]]
    assert {state["request"]["http_version"] for state in saved} == {b"HTTP/2.0" if trust else b"HTTP/1.1"}
    # What the addon said live is what the tables say afterwards.
    columns = ["call_id", "tool", "call_ordinal", "new_in_request", "serialized_bytes"]
    live = [[o[name] for name in columns] for s in saved for o in json.loads(s["metadata"]["footprint"]["outputs"])]
    assert live == run.outputs[run.outputs.sent][columns].values.tolist()
    assert run.calls.call_ordinal.tolist() == [1, 2]
    assert leaks(proxy.written()) == []


@pytest.mark.parametrize("provider", ["ollama", "scripted"])
def test_codex_with_a_provider_named_on_its_command_line(provider, sandbox, tmp_path):
    with Endpoint() as endpoint:
        argv, env = launch("codex", "http://127.0.0.1:9", sandbox)
        command = record(tmp_path / "run.flow", "--upstream", endpoint.url, "--", *argv, f"-cmodel_provider={provider}")
        result = run_in(sandbox, command, [endpoint.port], env)
    assert result.returncode == 0, result.stderr
    assert load(tmp_path / "run.flow").requests.outcome.tolist() == ["completed"]
