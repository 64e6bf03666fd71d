"""How MCP servers repeat a result's structured content in its text blocks."""

from typing import Any


def repeatable(structured: Any) -> list[Any]:
    """The values that a text block may hold as a copy of `structured`.

    SDKs wrap a result that is no object under one key, and give a list one text block for each element.
    """
    if not (isinstance(structured, dict) and len(structured) == 1):
        return [structured]
    [wrapped] = structured.values()
    return [structured, wrapped, *(wrapped if isinstance(wrapped, list) else ())]
