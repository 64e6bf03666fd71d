"""Which MCP servers to probe: from a command line, a URL, a `.mcp.json` or Codex's `config.toml`."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from ..errors import FootprintError
from ..formats.server_config import ServerConfig, ServerEntry
from ..userfiles import read_json, read_text, read_toml, validate

DEFAULT_NAME = "server"
_REFERENCE = re.compile(r"\$\{(?:env:)?([A-Za-z_][\w:]*?)(?::-([^}]*))?\}")
_SHORTEST_SECRET = 6  # hiding "1" or "true" would only garble a log


@dataclass(frozen=True)
class Server:
    """A command to run, or the URL of a Streamable HTTP server."""

    name: str
    argv: tuple[str, ...] = ()
    url: str | None = None
    cwd: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=dict)  # added to the user's own
    headers: Mapping[str, str] = field(default_factory=dict)
    substituted: tuple[str, ...] = ()  # values that came from `${VAR}`

    def program(self) -> Path | None:
        name = self.argv[0]
        found = shutil.which(self.cwd / name if os.sep in name else name, path=self.env.get("PATH"))
        return Path(found) if found else None

    def secrets(self) -> set[str]:
        """The values that must stay out of everything that the probe writes."""
        url = urlsplit(self.url or "")
        values = {*self.env.values(), *self.headers.values(), *self.substituted, url.password or ""}
        values |= {value.rpartition(" ")[2] for value in self.headers.values()}
        values |= {value for _, value in parse_qsl(url.query)}
        return {value for value in values if len(value) >= _SHORTEST_SECRET}


def from_option(text: str) -> Server:
    """The server of `--server`: a URL, or a command that is split as a shell would split it."""
    if re.match(r"\s*https?://", text):
        return _checked(Server(DEFAULT_NAME, url=text.strip()), "--server")
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise FootprintError(f"--server: {str(error).lower()}") from None
    env = {}
    while words and (assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        env[assignment[1]] = assignment[2]
        del words[0]
    if not words:
        raise FootprintError("--server needs a command or a URL")
    return _checked(Server(DEFAULT_NAME, tuple(map(os.path.expanduser, words)), env=env), "--server")


def from_config(path: Path, warn: Callable[[str], None]) -> list[Server]:
    is_json = path.suffix.lower() == ".json" or read_text(path).lstrip().startswith("{")
    data = read_json(path) if is_json else read_toml(path)
    if not isinstance(data, dict) or not {"mcpServers", "mcp_servers", "servers"} & data.keys():
        raise FootprintError(f"{path}: no `{'mcpServers' if is_json else 'mcp_servers'}` in it")
    # Codex does not expand `${VAR}`, so in its file that text is meant for the server's own shell.
    return from_entries(validate(ServerConfig, data, path).servers, path, warn, expand=is_json)


def from_entries(
    entries: Mapping[str, ServerEntry], path: Path, warn: Callable[[str], None], *, expand: bool
) -> list[Server]:
    # A file in `.codex` or `.vscode` is about the folder that the user works in.
    folder = path.absolute().parent
    folder = Path.cwd() if folder.name.startswith(".") else folder
    servers = []
    for name, entry in entries.items():
        place = f"{path}: server '{name}'"
        if not entry.active:
            continue
        if entry.type in ("sse", "ws"):
            warn(f"{place} is left out: its transport is '{entry.type}', not stdio or Streamable HTTP")
            continue
        if entry.enabled_tools is not None or entry.disabled_tools:
            warn(f"{place}: its tool filter is ignored, so every tool is measured")
        servers.append(_checked(_server(name, entry, _Variables(place, folder, expand)), place))
    if not servers:
        raise FootprintError(f"{path}: no enabled stdio or Streamable HTTP server in it")
    return servers


@dataclass
class _Variables:
    """Expands `${VAR}` in one server's entry, and notes the values so that they can be kept out of logs."""

    place: str
    folder: Path
    enabled: bool
    used: list[str] = field(default_factory=list)

    def expand(self, text: str) -> str:
        return _REFERENCE.sub(lambda match: self.value(match[1], match[2]), text) if self.enabled else text

    def value(self, name: str, default: str | None = None) -> str:
        if name == "workspaceFolder":
            return str(self.folder)
        value = os.environ.get(name)
        if not value and default is not None:
            return default
        if value is None:
            raise FootprintError(f"{self.place} needs the environment variable {name}, which is not set")
        self.used.append(value)
        return value


def _server(name: str, entry: ServerEntry, variables: _Variables) -> Server:
    headers = {key: variables.expand(value) for key, value in (entry.headers or {}).items()}
    headers |= {key: variables.value(source) for key, source in entry.env_http_headers.items() if source in os.environ}
    if entry.bearer_token_env_var:
        headers["Authorization"] = f"Bearer {variables.value(entry.bearer_token_env_var)}"
    argv = [variables.expand(word) for word in (entry.command, *(entry.args or ()))] if entry.command else []
    return Server(
        name,
        argv=(os.path.expanduser(argv[0]), *argv[1:]) if argv else (),
        url=variables.expand(entry.url) if entry.url else None,
        cwd=variables.folder / os.path.expanduser(variables.expand(entry.cwd or "")),
        env={key: variables.expand(value) for key, value in (entry.env or {}).items()},
        headers=headers,
        substituted=tuple(variables.used),
    )


def _checked(server: Server, place: str) -> Server:
    texts = [server.name, *server.argv, str(server.cwd), *server.env, *server.env.values()]
    if any("\0" in text for text in texts) or any(not key or "=" in key for key in server.env):
        raise FootprintError(f"{place}: a NUL character, or a variable's name that is empty or holds '='")
    if broken := [name for name, value in server.headers.items() if not (name + value).isprintable()]:
        raise FootprintError(f"{place}: the header '{broken[0]}' holds a control character or an unusual space")
    if not server.name.strip():
        raise FootprintError(f"{place}: the name is empty")
    if server.url is not None:
        if not _is_http_url(server.url):
            raise FootprintError(f"{place}: `url` is not an http:// or https:// address")
    elif not server.cwd.is_dir():
        raise FootprintError(f"{place}: `cwd` is not a folder: {server.cwd}")
    return server


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
