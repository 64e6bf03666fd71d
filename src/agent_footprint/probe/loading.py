"""Getting a client to show every MCP definition, in the way that its mode offers."""

import json
import re
from collections.abc import Iterable, Sequence

from ..clients.base.launcher import Mode
from ..harness.endpoint import IncomingRequest, OfferedTool, ScriptedCall, code_runner
from .names import DeclaredTool

_CLAUDE_SEARCH = "ToolSearch"
_DEFERRED_NAME = re.compile(r"^mcp__\S+$", re.MULTILINE)
_LISTED = re.compile(r'\{"name":"mcp__')
_PAGE_BYTES = 36_000  # Codex cuts what a script prints at 40,000 bytes
_LISTING = """\
let bytes = 0;
for (const {name, description} of ALL_TOOLS.filter(tool => tool.name.startsWith("mcp__")).slice(%d)) {
  const line = JSON.stringify({name, description}), size = unescape(encodeURIComponent(line)).length;
  if (bytes && bytes + size > %d) break;
  bytes += size;
  text(line);
}"""


def mode_of(incoming: IncomingRequest, all_offered: bool) -> Mode:
    if code_runner(incoming):
        return "code-mode"
    can_search = any(tool.form == "tool_search" or tool.name == _CLAUDE_SEARCH for tool in incoming.tools)
    return "tool-search" if can_search and not all_offered else "direct"


def loading_call(incoming: IncomingRequest, missing: Sequence[DeclaredTool], listed: int) -> ScriptedCall:
    """A search for the `missing` tools, or the next page of a listing that has shown `listed` of them."""
    if runner := code_runner(incoming):
        return ScriptedCall(runner.name, _LISTING % (listed, _PAGE_BYTES), runner.namespace, "custom")
    if any(tool.form == "tool_search" for tool in incoming.tools):
        # A search ranks by words and is no listing, so the query names every tool.
        query = " ".join(dict.fromkeys(word for key in missing for word in (key.server, re.sub(r"\W", "_", key.tool))))
        return ScriptedCall("tool_search", {"query": query, "limit": len(missing) + listed}, form="tool_search")
    names = dict.fromkeys(_DEFERRED_NAME.findall("\n".join(incoming.instructions + incoming.user_texts)))
    return ScriptedCall(_CLAUDE_SEARCH, {"query": f"select:{','.join(names)}", "max_results": max(len(names), 1)})


def listed_tools(printed: Iterable[str]) -> list[OfferedTool]:
    """The definitions in what listings printed. One that the client cut is left out."""
    tools = []
    for text in printed:
        for match in _LISTED.finditer(text):
            try:
                entry, _ = json.JSONDecoder().raw_decode(text, match.start())
            except ValueError:
                continue
            tools.append(OfferedTool(entry["name"], description=entry.get("description") or ""))
    return tools
