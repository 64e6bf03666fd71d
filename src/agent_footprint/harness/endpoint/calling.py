"""Calling a plainly named tool in whichever way the request offers: directly, after a search, or from a script."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...wire.sizes import compact
from ...wire.values import Json
from .model import IncomingRequest, OfferedTool, ScriptedCall
from .searching import offers_search_by_names, offers_search_by_words, search_by_names, search_by_words

_SEARCH_LIMIT = 20
_DEFERRED_NAME = re.compile(r"^[\w-]+$", re.MULTILINE)
_SCRIPT_DECLARATION = re.compile(r"\btools: \{ *(\w+)\(")


@dataclass(slots=True, frozen=True)
class WantedCall:
    """A call by the tool's own name. `server` picks between MCP servers that share that name."""

    tool: str
    arguments: Json | str = field(default_factory=dict)
    server: str | None = None


def offered(incoming: IncomingRequest, wanted: WantedCall) -> OfferedTool | None:
    """The request's definition of the wanted tool, under whichever name the client gave it."""
    by_name = {tool.full_name: tool for tool in incoming.tools}
    name = _best_name(by_name, wanted)
    return None if name is None else by_name[name]


def searches(incoming: IncomingRequest, wanted: Sequence[WantedCall]) -> list[ScriptedCall]:
    """The calls that load the wanted tools which are deferred; none if the request offers no search."""
    missing = [one for one in wanted if offered(incoming, one) is None]
    if offers_search_by_words(incoming):
        queries = dict.fromkeys(f"{one.server or ''} {one.tool}".strip() for one in missing)
        return [search_by_words(query, _SEARCH_LIMIT) for query in queries]
    if missing and offers_search_by_names(incoming):
        # Claude Code lists what it defers, one name a line.
        listed = _DEFERRED_NAME.findall(incoming.prompt_text)
        names = dict.fromkeys(_best_name(listed, one) or _mcp_name(one) for one in missing)
        return [search_by_names(names)]
    return []


def resolve(incoming: IncomingRequest, wanted: WantedCall) -> ScriptedCall:
    """A tool that the request does not offer is called all the same, to show what the client makes of that."""
    if tool := offered(incoming, wanted):
        return ScriptedCall(tool.name, wanted.arguments, tool.namespace, tool.form)
    if runner := code_runner(incoming):
        return ScriptedCall(runner.name, _script(runner, wanted), runner.namespace, "custom")
    if wanted.server and incoming.dialect == "responses":
        return ScriptedCall(_identifier(wanted.tool), wanted.arguments, f"mcp__{_identifier(wanted.server)}")
    return ScriptedCall(wanted.tool, wanted.arguments)


def code_runner(incoming: IncomingRequest) -> OfferedTool | None:
    """The tool that runs JavaScript, in Codex's code mode."""
    return next((tool for tool in incoming.tools if tool.name == "exec" and tool.form == "custom"), None)


def _script(runner: OfferedTool, wanted: WantedCall) -> str:
    arguments = compact(wanted.arguments)
    declared = _best_name(_SCRIPT_DECLARATION.findall(runner.description), wanted)
    if declared or wanted.server:
        return f"text(await tools.{declared or _identifier(_mcp_name(wanted))}({arguments}))"
    # MCP tools are not in the request: only the script can see which server has this one.
    name = json.dumps(_identifier(wanted.tool))
    found = f'ALL_TOOLS.find(tool => ("__" + tool.name).endsWith("__" + {name}))?.name ?? {name}'
    return f"text(await tools[{found}]({arguments}))"


def _best_name(names: Iterable[str], wanted: WantedCall) -> str | None:
    """Clients put a server's name in front of a tool's and replace its punctuation, each in its own way."""
    tool = _identifier(wanted.tool)
    server = _identifier(wanted.server or "")
    spelled = {name: _identifier(name) for name in names}
    if not server and wanted.tool in spelled:
        return wanted.tool
    unprefixed = next((name for name, text in spelled.items() if text == tool), None)
    if not server and unprefixed:
        return unprefixed
    prefix = f"_{server}" if server else ""
    for ending in (f"{prefix}__{tool}", f"{prefix}_{tool}"):
        fits = [name for name, text in spelled.items() if _ends_in(text, ending)]
        if fits:
            return min(fits, key=len)
    return unprefixed  # an SDK offers MCP tools under their own names


def _ends_in(name: str, ending: str) -> bool:
    # In `mcp__files__read_file` the double underscore shows that the tool is `read_file`, and not `file`.
    if "__" in name and "__" not in ending:
        return False
    return f"_{name}".endswith(ending)


def _mcp_name(wanted: WantedCall) -> str:
    return f"mcp__{wanted.server}__{wanted.tool}" if wanted.server else wanted.tool


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)
