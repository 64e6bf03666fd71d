"""The searches with which Codex and Claude Code load the tools that they defer."""

from collections.abc import Collection

from .model import IncomingRequest, ScriptedCall

_CLAUDE_SEARCH = "ToolSearch"


def offers_search_by_words(incoming: IncomingRequest) -> bool:
    return any(tool.form == "tool_search" for tool in incoming.tools)


def search_by_words(query: str, limit: int) -> ScriptedCall:
    return ScriptedCall("tool_search", {"query": query, "limit": limit}, form="tool_search")


def offers_search_by_names(incoming: IncomingRequest) -> bool:
    return any(tool.name == _CLAUDE_SEARCH for tool in incoming.tools)


def search_by_names(names: Collection[str]) -> ScriptedCall:
    return ScriptedCall(_CLAUDE_SEARCH, {"query": f"select:{','.join(names)}", "max_results": len(names)})
