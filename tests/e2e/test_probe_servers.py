"""Users' servers, through the real Codex."""

import json
import shlex
import socket
import subprocess
import sys

import pytest

from tests.support.clients import npm_program
from tests.support.probing import run_probe, server_command

MODES = ["direct", "tool-search", "code-mode"]
HTTP_SERVER = """
import socket, sys, uvicorn
from mcp.server import MCPServer
from starlette.responses import Response

server = MCPServer("shop")

@server.tool()
def greet(name: str) -> str:
    "Greet someone."
    return f"Hello, {name}, and welcome to the shop."

inner = server.streamable_http_app(json_response=sys.argv[1] == "json")

async def app(scope, receive, send):
    refused = scope["type"] == "http" and (b"authorization", b"Bearer made-up-token") not in scope["headers"]
    await (Response(status_code=401) if refused else inner)(scope, receive, send)

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""


@pytest.fixture
def http_server(request):
    with subprocess.Popen([sys.executable, "-c", HTTP_SERVER, request.param], stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        process.kill()


def everything_written(probed):
    return (
        b"".join(path.read_bytes() for path in probed.out.iterdir()).decode(errors="replace")
        + probed.stdout
        + probed.stderr
    )


def test_the_filesystem_server(tmp_path):
    (tmp_path / "a.txt").write_text('a "quoted" line\n' * 50)
    command = shlex.join([str(npm_program("mcp-server-filesystem")), str(tmp_path)])
    call = "read_text_file=" + json.dumps({"path": str(tmp_path / "a.txt")})
    report = run_probe(tmp_path, "--server", command, "--call", call, passes=True).report
    assert [(row.mode, row.projections[0].survived, row.projections[0].lost_bytes) for row in report.rows] == [
        ("direct", "structured", 0),
        ("tool-search", "structured", 0),
        ("code-mode", "both", 0),
    ]
    assert report.node == "22.23.3"
    assert report.binding is None


def test_the_everything_server(tmp_path):
    command = shlex.quote(str(npm_program("mcp-server-everything")))
    rows = run_probe(tmp_path, "--server", command, "--call", "get-tiny-image", passes=True).report.rows
    assert [(row.projections[0].images_arrived, row.projections[0].base64_text_bytes) for row in rows] == [
        (1, 0),
        (1, 0),
        (0, 5380),
    ]
    assert [sum(tool.renamed for tool in row.definitions) for row in rows] == [14] * 3


def test_playwright_definitions_with_no_call(tmp_path):
    probed = run_probe(tmp_path, "--server", shlex.quote(str(npm_program("playwright-mcp"))), passes=True)
    assert [row.mode for row in probed.report.rows] == MODES
    for row in probed.report.rows:
        assert len([tool for tool in row.definitions if tool.projected_bytes]) == 25
        assert {tool.deferred for tool in row.definitions} == {row.mode != "direct"}
    assert "tools/call" not in everything_written(probed)


def test_a_scenario_with_references_markers_and_expectations(tmp_path):
    (tmp_path / "scenario.toml").write_text("""
        markers = ["MARK"]
        [[calls]]
        tool = "echo"
        id = "first"
        arguments = { value = "MARK" }
        [[calls]]
        tool = "echo"
        target = true
        arguments = { value = "${first.got.value} and ${first.got.value}" }
        expect = { marker_hits = 2, survived = "structured", contains = ["MARK and MARK"] }
        [[calls]]
        tool = "differ"
        [[calls]]
        tool = "picture"
        [[calls]]
        tool = "refuse"
        expect = { error = true }
    """)
    arguments = (tmp_path / "scenario.toml", "--server", server_command(tmp_path), "--mode=direct")
    (row,) = run_probe(tmp_path, *arguments, passes=True).report.rows
    assert (row.target_output.call_ordinal, row.target_output.marker_hits) == (2, 2)
    assert [call.dropped for call in row.projections] == [[], [], ["text"], ["image"], []]
    tools = {tool.tool: tool for tool in row.definitions}
    assert (tools["differ"].descriptions_lost, tools["echo"].dropped) == (30, ["inputSchema.default"])


def test_the_server_reaches_a_port_that_the_client_cannot(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = "--call=dial=" + json.dumps({"port": listener.getsockname()[1]})
        report = run_probe(tmp_path, "--server", server_command(tmp_path), "--mode=direct", call, passes=True).report
    assert report.rows[0].projections[0].survived == "text"


def test_colliding_and_long_names_reach_the_right_tool(tmp_path):
    names = ["a-b", "a_b", "long_" + "n" * 70 + "_end"]
    calls = [f"--call={name}" for name in names]
    rows = run_probe(tmp_path, "--server", server_command(tmp_path), *calls, passes=True).report.rows
    assert [[call.tool for call in row.projections] for row in rows] == [names] * 3


@pytest.mark.parametrize("http_server", ["sse", "json"], indirect=True)
def test_a_config_with_both_transports_and_its_secrets(tmp_path, http_server, monkeypatch):
    monkeypatch.setenv("MADE_UP", "made-up-token")
    command, *arguments = shlex.split(server_command(tmp_path))
    servers = {
        "my.local": {"command": command, "args": arguments, "env": {"SHOP_TOKEN": "${MADE_UP}"}},
        "remote": {"type": "http", "url": http_server, "headers": {"Authorization": "Bearer ${MADE_UP}"}},
    }
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    calls = ("--call", 'remote/greet={"name": "you"}', "--call", "token_length")
    probed = run_probe(tmp_path, "--config", tmp_path / ".mcp.json", "--mode=direct", *calls, passes=True)
    assert [(call.server, call.survived) for call in probed.report.rows[0].projections] == [
        ("remote", "structured"),
        ("my.local", "structured"),
    ]
    assert '\\"length\\":13' in everything_written(probed)
    assert "made-up-token" not in everything_written(probed)


@pytest.mark.parametrize("http_server", ["json"], indirect=True)
def test_an_http_server_that_wants_a_login(tmp_path, http_server):
    probed = run_probe(tmp_path, "--server", http_server, passes=False)
    assert probed.report.rows[0].problems == ["server 'server' answered HTTP 401"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("http_server", ["sse"], indirect=True)
def test_four_clients_side_by_side(tmp_path, http_server):
    entry = {"url": http_server, "headers": {"Authorization": "Bearer made-up-token"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": entry}}))
    clients = ["codex-newest", "claude", "gemini", "opencode"]
    arguments = ("--config", tmp_path / "mcp.json", "--mode=direct", "--call", 'greet={"name": "you"}')
    probed = run_probe(tmp_path, *arguments, clients=clients, passes=True)
    assert [row.projections[0].survived for row in probed.report.rows] == ["structured", "structured", "text", "text"]
    assert ["codex", "claude", "gemini", "opencode"] in [line.split() for line in probed.stdout.splitlines()]
