"""Getting a client to show every MCP definition, in the way that its mode offers."""

import json
import re
from collections.abc import Iterable, Sequence

from ..clients.base.launcher import Mode
from ..harness.endpoint import IncomingRequest, OfferedTool, ScriptedCall, code_runner
from ..harness.endpoint.searching import (
    offers_search_by_names,
    offers_search_by_words,
    search_by_names,
    search_by_words,
)
from ..wire.values import Json
from .names import DeclaredTool

# No client has this tool. Each says so in a further request, which offers the tools as they are by then.
LOOK_AGAIN = ScriptedCall("look-at-the-tools-again")

_DEFERRED_NAME = re.compile(r"^mcp__\S+$", re.MULTILINE)
_LISTED = re.compile(r'\{"name":"mcp__')
# Codex cuts what a script prints at 40,000 bytes. So a listing comes in pages, and a long description in several lines.
_PAGE_BYTES = 36_000
_LISTING = """\
const lines = ALL_TOOLS.filter(tool => tool.name.startsWith("mcp__")).flatMap(({name, description}) =>
  (description.match(/[^]{1,5000}/gu) ?? [""]).map((description, at, all) =>
    JSON.stringify({name, description, more: at + 1 < all.length || undefined})));
let bytes = 0;
for (const line of lines.slice(%d)) {
  bytes += unescape(encodeURIComponent(line)).length;
  if (bytes > %d) break;
  text(line);
}"""


def mode_of(incoming: IncomingRequest, all_offered: bool) -> Mode:
    if code_runner(incoming):
        return "code-mode"
    can_search = offers_search_by_words(incoming) or offers_search_by_names(incoming)
    return "tool-search" if can_search and not all_offered else "direct"


def loading_call(
    incoming: IncomingRequest, missing: Sequence[DeclaredTool], printed: Iterable[str]
) -> ScriptedCall | None:
    """A search for the `missing` tools, or the page of a listing that follows what was `printed`."""
    if runner := code_runner(incoming):
        return ScriptedCall(runner.name, _LISTING % (len(_lines(printed)), _PAGE_BYTES), runner.namespace, "custom")
    if offers_search_by_words(incoming):
        # A search ranks by words and is no listing, so the query names every tool, and leaves room for all the others.
        words = (word for key in missing for name in key for word in (name, re.sub(r"\W", "_", name)))
        query = " ".join(dict.fromkeys(words))
        limit = len(missing) + len({tool.full_name for tool in incoming.tools})
        return search_by_words(query, limit)
    # One search loads only so many tools, so the next asks for the rest.
    loaded = {tool.name for tool in incoming.tools}
    deferred = dict.fromkeys(_DEFERRED_NAME.findall(incoming.prompt_text))
    if names := [name for name in deferred if name not in loaded]:
        return search_by_names(names)
    return None


def listed_tools(printed: Iterable[str]) -> list[OfferedTool]:
    """The definitions that listings have printed in full."""
    tools, description = [], ""
    for line in _lines(printed):
        description += line.get("description") or ""
        if not line.get("more"):
            tools.append(OfferedTool(line["name"], description=description))
            description = ""
    return tools


def _lines(printed: Iterable[str]) -> list[Json]:
    """One that the client cut is left out."""
    lines = []
    for text in printed:
        for match in _LISTED.finditer(text):
            try:
                lines.append(json.JSONDecoder().raw_decode(text, match.start())[0])
            except ValueError:
                continue
    return lines
