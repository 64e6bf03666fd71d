"""Which MCP servers to probe: from a command line, a URL, a client's config file or a scenario."""

import io
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from dotenv import dotenv_values

from ..errors import FootprintError
from ..formats.server_config import DISABLED, ListedServer, ServerEntry, read_config, workspace_of
from ..userfiles import read_text, validate
from ..wire.credentials import redact
from ..wire.urls import is_http_url
from .variables import Variables

DEFAULT_NAME = "server"
_OTHER_TRANSPORTS = ("sse", "ws", "sdk")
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
        return _long_enough(values)


@dataclass(frozen=True)
class ServerList:
    """The servers to probe, and by name why the probe cannot run others that a client would start."""

    servers: list[Server] = field(default_factory=list)
    unprobed: dict[str, str] = field(default_factory=dict)


def _long_enough(secrets: Iterable[str]) -> set[str]:
    return {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}


def from_option(text: str) -> Server:
    """The server of `--server`: a URL, or a command that is split as a shell would split it."""
    if not text.strip():
        raise FootprintError("--server needs a command or a URL")
    with _naming("--server"):
        server = Server(DEFAULT_NAME, url=text.strip()) if re.match(r"\s*https?://", text) else _from_command(text)
        _check(server)
    return server


def _from_command(text: str) -> Server:
    words, env = _words(text), {}
    while words and (assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        env[assignment[1]] = assignment[2]
        del words[0]
    if not words:
        raise FootprintError("no command follows the variables")
    return Server(DEFAULT_NAME, tuple(map(os.path.expanduser, words)), env=env)


def from_config(path: Path, warn: Callable[[str], None]) -> ServerList:
    """Each server that is left out is named, with the reason."""
    config, found = read_config(path), ServerList()
    left_out = []
    for listed in config.servers:
        place = f"{path}: server '{listed.name}'" + (f" of the project {listed.project}" if listed.project else "")
        if reason := _why_not_in_use(listed, found):
            left_out.append(f"{place} is left out: {reason}")
            continue
        workspace = Path(listed.project) if listed.project and os.path.isdir(listed.project) else workspace_of(path)
        variables = Variables(config.syntax, path, workspace, config.input_defaults)
        try:
            entry = validate(ServerEntry, listed.entry, None)
            if not entry.active:
                left_out.append(f"{place} is left out: {DISABLED}")
                continue
            if reason := _other_transport(entry, may_fall_back=config.syntax != "none"):
                raise FootprintError(reason)
            found.servers.append(_server(listed.name, entry, variables))
        except FootprintError as error:
            # The reason goes into the report, and a path in it may hold a variable's value.
            found.unprobed[listed.name] = redact(str(error), _long_enough(variables.used))
            left_out.append(f"{place} is left out: {found.unprobed[listed.name]}")
            continue
        if listed.project and workspace != Path(listed.project):
            warn(f"{place}: that folder is missing, so it runs in {workspace}")
        for caveat in _caveats(entry, variables):
            warn(f"{place}: {caveat}")
    for line in left_out:
        warn(line)
    return _at_least_one(found, path)


def from_scenario(entries: Mapping[str, ServerEntry], path: Path, warn: Callable[[str], None]) -> ServerList:
    """These entries were written for the probe, so a fault in one is an error."""
    found = ServerList()
    for name, entry in entries.items():
        place, variables = f"{path}: server '{name}'", Variables("braces", path, workspace_of(path))
        if not entry.active:
            warn(f"{place} is left out: {DISABLED}")
        elif reason := _other_transport(entry, may_fall_back=False):
            warn(f"{place} is left out: {reason}")
            found.unprobed[name] = reason
        else:
            with _naming(place):
                found.servers.append(_server(name, entry, variables))
            for caveat in _caveats(entry, variables):
                warn(f"{place}: {caveat}")
    return _at_least_one(found, path)


def _why_not_in_use(listed: ListedServer, earlier: ServerList) -> str | None:
    """Why the file's own client would not start this server, whatever its entry says."""
    is_taken = listed.name in earlier.unprobed or any(server.name == listed.name for server in earlier.servers)
    return listed.left_out or ("another server has that name, and comes first" if is_taken else None)


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except FootprintError as error:
        raise FootprintError(f"{place}: {error}") from None


def _at_least_one(found: ServerList, path: Path) -> ServerList:
    if not found.servers:
        raise FootprintError(f"{path}: no enabled stdio or Streamable HTTP server in it can be probed")
    return found


def _other_transport(entry: ServerEntry, *, may_fall_back: bool) -> str | None:
    """`may_fall_back`: the file's client tries the older SSE transport on a URL whose transport is not stated."""
    if entry.type in _OTHER_TRANSPORTS:
        return f"its transport is '{entry.type}', not stdio or Streamable HTTP"
    if may_fall_back and entry.type in (None, "remote") and re.search(r"/sse/?(\?|$)", entry.url or ""):
        return 'its URL is that of the older SSE transport; if it speaks Streamable HTTP, set its `type` to "http"'
    return None


def _caveats(entry: ServerEntry, variables: Variables) -> Iterator[str]:
    if entry.enabled_tools is not None or entry.disabled_tools:
        yield "its tool filter is ignored, so every tool is measured"
    if entry.sign_in:
        yield "the probe does not sign in; if the server needs a token, give it in `headers`"
    for name in dict.fromkeys(variables.unset):
        yield f"the environment variable {name} is not set"


def _server(name: str, entry: ServerEntry, variables: Variables) -> Server:
    env = _env_file(_path(entry.env_file, variables)) if entry.env_file else {}
    env |= {key: variables.expand_variable(value) for key, value in (entry.env or {}).items() if value is not None}
    headers = {key: variables.expand(value) for key, value in (entry.headers or {}).items()}
    for key, source in entry.env_http_headers.items():
        if source in os.environ:
            headers[key] = variables.required(source)
    if entry.bearer_token_env_var:
        headers["Authorization"] = f"Bearer {variables.required(entry.bearer_token_env_var)}"
    argv = [variables.expand(word, env) for word in (entry.command, *(entry.args or ()))] if entry.command else []
    server = Server(
        name,
        argv=(os.path.expanduser(argv[0]), *argv[1:]) if argv else (),
        url=variables.expand(entry.url) if entry.url else None,
        cwd=_path(entry.cwd or "", variables),
        env=env,
        headers=headers,
        substituted=tuple(variables.used),
    )
    _check(server)
    if len(argv) == 1 and " " in argv[0].strip() and not server.program():  # Cursor takes a whole command line
        return replace(server, argv=tuple(_words(server.argv[0])))
    return server


def _path(written: str, variables: Variables) -> Path:
    return variables.workspace / os.path.expanduser(variables.expand(written))


def _env_file(path: Path) -> dict[str, str]:
    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {key: value for key, value in values.items() if value is not None}


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise FootprintError(str(error).lower()) from None


def _check(server: Server) -> None:
    texts = [server.name, *server.argv, str(server.cwd), *server.env, *server.env.values()]
    if any("\0" in text for text in texts) or any(not key or "=" in key for key in server.env):
        raise FootprintError("a NUL character, or a variable's name that is empty or holds '='")
    if broken := [name for name, value in server.headers.items() if not (name + value).isprintable()]:
        raise FootprintError(f"the header '{broken[0]}' holds a control character or an unusual space")
    if not server.name.strip():
        raise FootprintError("the name is empty")
    if server.url is not None:
        if not is_http_url(server.url):
            raise FootprintError("`url` is not an http:// or https:// address")
    elif not os.path.isdir(server.cwd):
        raise FootprintError(f"`cwd` is not a folder: {server.cwd}")
