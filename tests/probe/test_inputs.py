"""Scenario files, config files and options."""

import json

import pytest
from click.testing import CliRunner

from agent_footprint.cli import main
from agent_footprint.formats.probe_scenario import call_from_option, fill, load_probe_scenario
from agent_footprint.probe.servers import from_config, from_option

CODEX_CONFIG = """
model = "gpt-5.5"
[mcp_servers.docs]
command = "sh"
args = ["-c", "exec ${SERVER}"]
cwd = "tools"
startup_timeout_sec = 20
env = { PORT = 8080 }
[mcp_servers.off]
enabled = false
[mcp_servers.remote]
url = "https://shop.example/mcp"
bearer_token_env_var = "MADE_UP"
http_headers = { X-Team = "blue" }
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MADE_UP", "made-up-token")
    monkeypatch.delenv("UNSET", raising=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_config(tmp_path, encoding):
    servers = {
        "local": {"type": "stdio", "command": "run", "args": ["${UNSET:-x}", 3], "env": {"KEY": "${env:MADE_UP}"}},
        "old": {"type": "sse", "url": "https://shop.example/sse"},
        "off": {"command": "run", "disabled": True},
    }
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding)
    warnings = []
    (server,) = from_config(tmp_path / ".mcp.json", warnings.append).servers
    assert (server.argv, server.env, server.cwd) == (("run", "x", "3"), {"KEY": "made-up-token"}, tmp_path)
    assert server.secrets() == {"made-up-token"}
    assert "server 'old' is left out" in warnings[0]


def test_a_codex_config(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "config.toml").write_text(CODEX_CONFIG)
    docs, remote = from_config(tmp_path / "config.toml", print).servers
    assert (docs.argv, docs.cwd, docs.env) == (("sh", "-c", "exec ${SERVER}"), tmp_path / "tools", {"PORT": "8080"})
    assert remote.headers == {"X-Team": "blue", "Authorization": "Bearer made-up-token"}


def test_a_command_with_quotes_and_variables():
    server = from_option("KEY=made-up-token run 'a b' c=d")
    assert (server.argv, server.env) == (("run", "a b", "c=d"), {"KEY": "made-up-token"})


def test_references_keep_their_type_and_options_are_literal():
    values = {"a.n": 3, "a.list": [1]}
    written = {"n": "${a.n}", "deep": [{"text": "${a.n} of ${a.list}, $${a.n}"}]}
    assert fill(written, values.get) == {"n": 3, "deep": [{"text": "3 of [1], ${a.n}"}]}
    literal = {"code": "`${x}` $${y}"}
    assert fill(call_from_option(f"run={json.dumps(literal)}").arguments, values.get) == literal


def test_a_date_is_sent_as_text(tmp_path):
    (tmp_path / "day.toml").write_text('[[calls]]\ntool = "a"\narguments.day = 2026-01-02')
    scenario = load_probe_scenario(tmp_path / "day.toml")
    assert (scenario.name, scenario.calls[0].arguments) == ("day", {"day": "2026-01-02"})


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["in.toml"], "[[calls]]\ntool = 'a'\nexpect.max_byte = 1", "in.toml: calls.0.expect.max_byte: unknown key"),
        (["in.toml"], "[[calls]]\ntool = 'a'\narguments.x = '${b.id}'", "${b.id} names no earlier call's `id`"),
        (["in.toml"], "[[calls]]\ntool = 'a'", "no server to call"),
        (["in.toml"], "version = 2", "in.toml: version"),
        (["--config=in.toml"], "model = 'x'", "in.toml: no `mcp_servers` in it"),
        (
            ["--config=in.toml"],
            '{"mcpServers": {"a": {"args": []}}}',
            "'a' is left out: give either `command` or `url`",
        ),
        (["--config=in.toml"], '{"mcpServers": {"a": {"command": "${UNSET}"}}}', "variable UNSET, which is not set"),
        (["--config=in.toml"], '{"mcpServers": {"a": {"url": "shop.example"}}}', "not an http:// or https:// address"),
        (["--config=in.toml"], '{"mcpServers": {"a": {"command": "a", "cwd": "no"}}}', "`cwd` is not a folder"),
        (["--config=in.toml"], '{"mcpServers": {}}', "no enabled stdio or Streamable HTTP server"),
        (["--config=in.toml"], '{"servers": {"a": {"url": "http://a", "headers": {"K": "\\n"}}}}', "header 'K' holds"),
        (["--config=missing.json"], "", "missing.json: No such file"),
        (["--server=a", "--call=t={"], "", "--call t: the arguments are not valid JSON"),
        (["--server=a", "--call=t=[]"], "", "--call t: expected TOOL or"),
        (["--server=a 'b"], "", "--server: no closing quotation"),
        (["--call=t"], "", "no server to call"),
        (["--client=cursor"], "", "unknown client 'cursor'"),
        (["--client=claude", "--client-bin=nowhere"], "", "Claude Code was not found: nowhere is not a program"),
        (["--client=codex,claude", "--client-bin=sh"], "", "give one for each --client (2)"),
        (["--client=gemini", "--client-bin=sh", "--mode=code-mode"], "", "Gemini CLI has only direct"),
        (["--client-bin=sh", "--price-model=nonesuch"], "", "no price is known for 'nonesuch'"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, content, message):
    (tmp_path / "in.toml").write_text(content)
    result = CliRunner().invoke(main, ["probe", "--out=out", *arguments])
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_another_program_s_report_is_not_replaced(tmp_path):
    (tmp_path / "report.json").write_text("{}")
    result = CliRunner().invoke(main, ["probe", "--out=.", "--client-bin=sh"])
    assert (result.exit_code, (tmp_path / "report.json").read_text()) == (2, "{}")
