"""Config files as each client's users save them."""

import json
from pathlib import Path

import pytest

from agent_footprint import FootprintError
from agent_footprint.formats.server_config import ServerEntry
from agent_footprint.probe.servers import from_config, from_scenario

GOOD = {"command": "run"}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MADE_UP", "made-up-token")
    for name in ("UNSET", "SHOP_KEY", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


def read(name, content):
    """The servers by name, and all the warnings."""
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    warnings = []
    servers = from_config(path, warnings.append).servers
    return {server.name: server for server in servers}, "\n".join(warnings)


def test_vs_code_s_file_with_comments_inputs_and_an_env_file(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/.env").write_text('# keys\nexport A="from the file"\nB=overridden\n')
    monkeypatch.setenv("SHOP_KEY", "typed-before")
    text = """// my servers
    { "inputs": [{"id": "shop-key", "password": true}, {"id": "port", "default": 80},],
      "servers": { /* the only one,] */
        "shop": {"command": "run", "envFile": "${workspaceFolder}/.env", // "a" remark
                 "args": ["http://a//b,]", "${input:port}", "${workspaceFolderBasename}${/}x", "${userHome}",],
                 "env": {"B": "${input:shop-key}", "C": null},},},}"""
    servers, warnings = read("shop/.vscode/mcp.json", text)
    shop = servers["shop"]
    assert shop.argv == ("run", "http://a//b,]", "80", "shop/x", str(Path.home()))
    assert (shop.env, shop.cwd, warnings) == ({"A": "from the file", "B": "typed-before"}, tmp_path / "shop", "")
    assert shop.secrets() == {"from the file", "typed-before"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("settings.json", {"editor.tabSize": 2, "mcp": {"inputs": [], "servers": {"a": GOOD}}}),
        ("settings.json", {"mcp.servers": {"a": GOOD}}),
        ("claude_desktop_config.json", {"globalShortcut": "", "mcpServers": {"a": GOOD}}),
        ("mcp.json", {"mcpServers": {}, "servers": {"a": GOOD}}),
        ("opencode.jsonc", {"mcp": {"a": {"type": "local", "command": ["run"]}}}),
        ("no-suffix", '// mine\n{"mcpServers": {"a": {"command": "run"}}}'),
    ],
)
def test_each_place_for_servers(name, content):
    servers, warnings = read(name, content)
    assert ({name: server.argv for name, server in servers.items()}, warnings) == ({"a": ("run",)}, "")


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        (".mcp.json", "${MADE_UP} ${UNSET:-a:b} $MADE_UP {env:MADE_UP}", "made-up-token a:b $MADE_UP {env:MADE_UP}"),
        (".mcp.json", "${1} ${file%.py} ${OWN}", "${1} ${file%.py} ${OWN}"),
        (".cursor/mcp.json", "${env:MADE_UP}${pathSeparator}", "made-up-token/"),
        (".gemini/settings.json", "$MADE_UP/${MADE_UP} ${UNSET:-x} $1", "made-up-token/made-up-token x $1"),
        ("settings.json", "$MADE_UP $OWN", "made-up-token $OWN"),
    ],
)
def test_each_client_s_variables(name, written, expected):
    servers, warnings = read(name, {"mcpServers": {"a": GOOD | {"args": [written], "env": {"OWN": "1"}}}})
    assert (servers["a"].argv[1], warnings) == (expected, "")


def test_gemini_s_settings():
    entries = {
        "mine": {"command": "run", "args": ["$HOME/a.py", "$UNSET"], "env": {"A": "$UNSET"}, "includeTools": ["x"]},
        "web": {"httpUrl": "https://shop.example/sse", "url": "https://old.example", "oauth": {"enabled": True}},
        "excluded": GOOD,
        "not allowed": GOOD,
    }
    lists = {"allowed": ["mine", "web", "excluded"], "excluded": ["excluded"]}
    servers, warnings = read("copy.json", {"mcp": lists, "mcpServers": entries})
    assert list(servers) == ["mine", "web"]
    assert (servers["mine"].argv[1:], servers["mine"].env) == ((f"{Path.home()}/a.py", "$UNSET"), {"A": ""})
    assert (servers["mine"].secrets(), servers["web"].url) == (set(), "https://shop.example/sse")
    for words in (
        "UNSET is not set",
        "filter is ignored",
        "does not sign in",
        "'excluded' is left",
        "allowed' is left",
    ):
        assert words in warnings


def test_opencode_s_file(tmp_path):
    (tmp_path / "key").write_text("from-a-file\n")
    entries = {
        "local": {
            "type": "local",
            "command": ["run", "{env:MADE_UP}", "${MADE_UP}"],
            "environment": {"A": "{env:UNSET}"},
        },
        "remote": {"type": "remote", "url": "https://shop.example/mcp", "headers": {"Key": "{file:key}"}},
        "off": {"enabled": False},
    }
    servers, warnings = read("opencode.json", {"mcp": entries})
    assert (servers["local"].argv, servers["local"].env) == (("run", "made-up-token", "${MADE_UP}"), {"A": ""})
    assert (servers["remote"].headers, servers["remote"].secrets()) == ({"Key": "from-a-file"}, {"from-a-file"})
    assert "'off' is left out: it is disabled" in warnings


def test_cursor_s_command_line_is_split_unless_it_names_a_program(tmp_path):
    (tmp_path / "my server").touch(0o755)
    servers, _ = read("mcp.json", {"mcpServers": {"a": {"command": "npx -y 'a b'"}, "b": {"command": "./my server"}}})
    assert [server.argv for server in servers.values()] == [("npx", "-y", "a b"), ("./my server",)]


@pytest.fixture
def dot_claude(tmp_path):
    (tmp_path / "shop/src").mkdir(parents=True)
    shop = {"mcpServers": {"db": {"command": "shop-db"}, "orders": GOOD}, "disabledMcpServers": ["web"]}
    projects = {str(tmp_path): {"mcpServers": {}}, str(tmp_path / "shop"): shop, "/gone": {"mcpServers": {"old": GOOD}}}
    return {"numStartups": 3, "mcpServers": {"db": {"command": "user-db"}, "web": GOOD}, "projects": projects}


def test_inside_a_project_its_servers_come_first(dot_claude, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "shop/src")
    servers, warnings = read(Path.home() / ".claude.json", dot_claude)
    assert (list(servers), servers["db"].argv, servers["db"].cwd) == (["db", "orders"], ("shop-db",), tmp_path / "shop")
    for words in ("'db' is left out: another server", "'web' is left out: it is disabled", "/gone is left out"):
        assert words in warnings


def test_outside_the_projects_all_are_read(dot_claude, tmp_path):
    servers, warnings = read(Path.home() / ".claude.json", dot_claude)
    folders = {"db": tmp_path, "web": tmp_path, "orders": tmp_path / "shop", "old": tmp_path}
    assert {name: server.cwd for name, server in servers.items()} == folders
    assert f"'db' of the project {tmp_path / 'shop'} is left out" in warnings
    assert "/gone: that folder is missing" in warnings


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (GOOD | {"disabled": True}, "it is disabled"),
        (GOOD | {"enabled": False, "args": "a b"}, "it is disabled"),
        (GOOD | {"env": {"UNSET": "${UNSET}"}}, "it needs the environment variable UNSET"),
        (GOOD | {"args": ["${input:shop-key}"]}, "its client would ask for ${input:shop-key}; set the environment"),
        (GOOD | {"args": ["${config:python.path}"]}, "only its own client can fill in ${config:python.path}"),
        (GOOD | {"args": "a b"}, "args: Input should be a valid list"),
        (GOOD | {"cwd": "nowhere"}, "`cwd` is not a folder"),
        ({"type": "sse", "url": "https://shop.example"}, "its transport is 'sse'"),
        ({"url": "https://shop.example/sse?key=1"}, "its URL is that of the older SSE transport"),
        ({"url": "unix:///server.sock"}, "`url` is not an http"),
        ({}, "give either `command` or `url`"),
        ("a remark", "expected a table of settings"),
    ],
)
def test_one_server_is_left_out_by_name_and_the_rest_are_read(entry, reason):
    servers, warnings = read("mcp.json", {"mcpServers": {"odd": entry, "good": GOOD}})
    assert list(servers) == ["good"]
    assert f"mcp.json: server 'odd' is left out: {reason}" in warnings
    unprobed = from_config(Path("mcp.json"), print).unprobed
    assert list(unprobed) == ([] if reason == "it is disabled" else ["odd"])


def test_a_server_that_its_own_client_would_not_start_is_not_unprobed(dot_claude, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "shop")
    read(Path.home() / ".claude.json", dot_claude)
    assert from_config(Path.home() / ".claude.json", print).unprobed == {}


def test_no_later_server_stands_in_for_an_unprobed_one_of_its_name(dot_claude, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "shop")
    dot_claude["projects"][str(tmp_path / "shop")]["mcpServers"]["db"] = {"command": "${UNSET}"}
    assert list(read(Path.home() / ".claude.json", dot_claude)[0]) == ["orders"]


def test_the_reason_for_an_unprobed_server_holds_no_variable_s_value():
    _, warnings = read("mcp.json", {"mcpServers": {"odd": GOOD | {"cwd": "${MADE_UP}"}, "good": GOOD}})
    reason = from_config(Path("mcp.json"), print).unprobed["odd"]
    assert (reason.startswith("`cwd` is not a folder"), "made-up-token" in reason + warnings) == (True, False)


def test_a_scenario_s_server_on_another_transport_is_unprobed():
    entries = {"good": GOOD, "off": GOOD | {"disabled": True}, "old": {"type": "sse", "url": "https://shop.example"}}
    found = from_scenario({name: ServerEntry(**entry) for name, entry in entries.items()}, Path("s.toml"), print)
    assert ([server.name for server in found.servers], list(found.unprobed)) == (["good"], ["old"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"servers": {}\n"inputs": []}', r"line 3 column 1 \(char 16\)$"),
        ('// a\n{\n"servers": {}\n"inputs": []}', "line 3 .* counted without comments"),
        ('{"mcpServers": []}', "mcpServers: Input should be a valid dictionary"),
        ("[]", "no `mcpServers`"),
    ],
)
def test_a_broken_file_is_refused(text, message):
    with pytest.raises(FootprintError, match=message):
        read("mcp.json", text)
