"""MCP servers as clients' config files and a probe's scenario file list them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, model_validator

from ..errors import FootprintError
from ..userfiles import read_json, read_text, read_toml, validate

# How a file writes variables: not at all, as `${NAME}`, also as `$NAME`, or as `{env:NAME}`.
VariableSyntax = Literal["none", "braces", "gemini", "opencode"]

DISABLED = "it is disabled"
_GEMINI_KEYS = {"httpUrl", "trust", "includeTools", "excludeTools"}
_WORKSPACE_FOLDERS = (".vscode", ".cursor", ".gemini", ".opencode")


def _scalar_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_scalar_as_text)]


def _named(*names: str | AliasPath) -> Any:
    """An optional field that clients spell in several ways."""
    return Field(None, validation_alias=AliasChoices(*names))


class ServerEntry(BaseModel):
    """One server in a config file. Keys that only its own client needs are ignored."""

    type: str | None = None
    command: str | None = None
    args: list[Text] | None = None
    env: dict[str, Text | None] | None = _named("env", "environment")
    env_file: str | None = _named("env_file", "envFile")
    cwd: str | None = None
    url: str | None = _named("httpUrl", "url", "serverUrl")
    headers: dict[str, Text] | None = _named("headers", "http_headers")
    env_http_headers: dict[str, str] = Field(default_factory=dict)
    bearer_token_env_var: str | None = None
    sign_in: Any = _named("oauth", "auth", "headersHelper", "authProviderType")
    enabled: bool = True
    disabled: bool = False
    enabled_tools: list[str] | None = _named("enabled_tools", "includeTools")
    disabled_tools: list[str] | None = _named("disabled_tools", "excludeTools", "disabledTools")

    @property
    def active(self) -> bool:
        return self.enabled and not self.disabled

    @model_validator(mode="before")
    @classmethod
    def _in_common_form(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected a table of settings, such as `command` or `url`")
        if isinstance(words := data.get("command"), list) and words and not data.get("args"):  # opencode's
            return data | {"command": words[0], "args": words[1:]}
        if "httpUrl" in data:  # Gemini CLI's key names the transport too
            return data | {"type": "http"}
        return data

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if self.active and bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        return self


class _Prompt(BaseModel):
    """A value for which VS Code asks its user."""

    id: str
    default: Text | None = None


class _Project(BaseModel):
    servers: dict[str, Any] | None = _named("mcpServers")
    disabled: list[str] | None = _named("disabledMcpServers")


class _ClientFile(BaseModel):
    """Every place where some client keeps its servers. An entry is validated later, so that a bad one is alone."""

    common: dict[str, Any] | None = _named("mcpServers", "mcp_servers")
    vscode: dict[str, Any] | None = _named("servers", "mcp.servers", AliasPath("mcp", "servers"))
    mcp: dict[str, Any] | None = None  # opencode's servers, but other clients' settings
    projects: dict[str, _Project] | None = None
    inputs: list[_Prompt] | None = _named("inputs", AliasPath("mcp", "inputs"))
    allowed: list[str] | None = _named(AliasPath("mcp", "allowed"), "allowMCPServers")
    excluded: list[str] | None = _named(AliasPath("mcp", "excluded"), "excludeMCPServers")

    @property
    def opencode(self) -> dict[str, Any]:
        return {name: entry for name, entry in (self.mcp or {}).items() if _is_entry(entry)}


@dataclass(frozen=True)
class ListedServer:
    """A server's entry, not yet validated, and what the rest of its file says about it."""

    name: str
    entry: Any
    project: str | None = None  # the folder under which `.claude.json` lists it
    left_out: str | None = None  # why its own client would not start it here


@dataclass(frozen=True)
class ServerConfig:
    """The servers of a client's config file. Of two with one name, the earlier is the one that counts."""

    servers: list[ListedServer]
    syntax: VariableSyntax
    input_defaults: dict[str, str]


def read_config(path: Path) -> ServerConfig:
    is_json = path.suffix.lower() in (".json", ".jsonc") or read_text(path).lstrip().startswith(("{", "/"))
    data = read_json(path, comments=True) if is_json else read_toml(path)
    file = validate(_ClientFile, data if isinstance(data, dict) else {}, path)
    if not (servers := list(_listed(file))) and file.common is None and file.vscode is None:
        keys = "`mcpServers`, `servers` or `mcp` with a server" if is_json else "`mcp_servers`"
        raise FootprintError(f"{path}: no {keys} in it")
    defaults = {prompt.id: prompt.default for prompt in file.inputs or () if prompt.default is not None}
    # Codex does not expand `${VAR}`, so in its file that text is meant for the server's own shell.
    return ServerConfig(servers, _syntax(file, path) if is_json else "none", defaults)


def workspace_of(path: Path) -> Path:
    """The folder in which the servers of this file run."""
    folder = path.absolute().parent
    if folder.name in _WORKSPACE_FOLDERS and folder.parent != Path.home():
        return folder.parent
    # A file that serves all of a user's projects is about the folder that the user works in.
    is_global = folder.is_relative_to(Path.home() / ".config") or path.absolute() == Path.home() / ".claude.json"
    return Path.cwd() if is_global or folder.name.startswith(".") else folder


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint({"type", "command", "url", "enabled"})


def _syntax(file: _ClientFile, path: Path) -> VariableSyntax:
    if not file.common:
        return "opencode" if file.opencode or path.stem == "opencode" else "braces"
    named_so = path.stem.endswith("settings") or "gemini" in path.name or path.absolute().parent.name == ".gemini"
    has_its_keys = any(isinstance(entry, dict) and _GEMINI_KEYS & entry.keys() for entry in file.common.values())
    return "gemini" if named_so or has_its_keys else "braces"


def _listed(file: _ClientFile) -> Iterator[ListedServer]:
    """Inside one of the file's projects, its servers come before the user's. Elsewhere, every project's follow them."""
    projects = {folder: each for folder, each in (file.projects or {}).items() if each.servers or each.disabled}
    here = next((str(folder) for folder in (Path.cwd(), *Path.cwd().parents) if str(folder) in projects), None)
    turned_off = set(file.excluded or ())
    if here:
        yield from _of_project(here, projects[here])
        turned_off.update(projects[here].disabled or ())
    for section in (file.common, file.vscode, file.opencode):
        for name, entry in (section or {}).items():
            is_off = name in turned_off or (file.allowed and name not in file.allowed) or _turns_itself_off(entry)
            yield ListedServer(name, entry, left_out=DISABLED if is_off else None)
    for folder, project in projects.items():
        if here is None:
            yield from _of_project(folder, project)
        elif folder != here:
            for name, entry in (project.servers or {}).items():
                yield ListedServer(name, entry, folder, "this folder is in another project")


def _of_project(folder: str, project: _Project) -> Iterator[ListedServer]:
    for name, entry in (project.servers or {}).items():
        is_off = name in (project.disabled or ()) or _turns_itself_off(entry)
        yield ListedServer(name, entry, folder, DISABLED if is_off else None)


def _turns_itself_off(entry: Any) -> bool:
    """Known before the entry is validated, since a fault in a disabled entry keeps no server from being probed."""
    return isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False)
