"""The parts of opencode's stored messages, as it sends them in the Chat Completions API."""

import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ...wire.sizes import compact, text_size
from ...wire.values import Json, as_count, as_object, as_objects, as_text, dig
from ..base.log import LogItem

PART_TYPES = frozenset(
    {"agent", "compaction", "file", "patch", "reasoning", "retry", "snapshot", "step-finish", "step-start", "subtask"}
    | {"text", "tool"}
)
CLEARED = "[Old tool result content cleared]"

_IN_PLACE_OF = {"compaction": "What did we do so far?", "subtask": "The following tool was executed by the user"}
_READ_AS_TEXT = ("text/plain", "application/x-directory")  # such a file's text is in a part of its own
_CUT = re.compile(r"\.\.\.(\d{1,12}) bytes truncated\.\.\.")


def prompt(parts: list[Json]) -> list[LogItem]:
    blocks: list[Json] = []
    for part in parts:
        kind = as_text(part.get("type"))
        if kind == "text" and part.get("text") and not part.get("ignored"):
            blocks.append({"type": "text", "text": part["text"]})
        elif kind == "file" and part.get("mime") not in _READ_AS_TEXT:
            blocks.append(_media(part))
        elif kind in _IN_PLACE_OF:
            blocks.append({"type": "text", "text": _IN_PLACE_OF[kind]})
    return [LogItem({"role": "user", "content": blocks})] if blocks else []


def reply(parts: list[Json]) -> list[LogItem]:
    message: Json = {"role": "assistant", "content": _joined(parts, "text")}
    if reasoning := _joined(parts, "reasoning"):
        message["reasoning_content"] = reasoning
    if calls := [_call(part) for part in parts if part.get("type") == "tool"]:
        message["tool_calls"] = calls
    return [LogItem(message)] if message["content"] or reasoning or calls else []


def result(tool: Json, outputs: Path) -> LogItem:
    """`outputs` is the folder in which the client keeps the whole of each output that it cut."""
    state = as_object(tool.get("state"))
    if state.get("status") == "completed":
        text = as_text(state.get("output"))
    elif state.get("status") != "error":
        text = "[Tool execution was interrupted]"
    elif dig(state, "metadata", "interrupted") and isinstance(dig(state, "metadata", "output"), str):
        text = state["metadata"]["output"]
    else:
        text = as_text(state.get("error"))
    item = tool_message(tool, text)
    if dig(state, "metadata", "truncated") and (size := _uncut_bytes(state, text, outputs)):
        item.uncut_bytes = {as_text(tool.get("callID")): size}
    return item


def tool_message(tool: Json, text: str) -> LogItem:
    return LogItem({"role": "tool", "tool_call_id": tool.get("callID"), "content": text})


def attachments(tools: list[Json]) -> list[LogItem]:
    media = [_media(file) for tool in tools for file in as_objects(dig(tool, "state", "attachments"))]
    if not media:
        return []
    return [
        LogItem({"role": "user", "content": [{"type": "text", "text": "Attached media from tool result:"}, *media]})
    ]


def usage(tokens: Json) -> Json | None:
    """The client writes zeros until the provider has answered, and keeps the cache and the reasoning apart."""
    fresh, output = as_count(tokens.get("input")), as_count(tokens.get("output"))
    if fresh is None or output is None:
        return tokens or None
    read, written = as_count(dig(tokens, "cache", "read")), as_count(dig(tokens, "cache", "write"))
    prompt_tokens, reasoning = fresh + (read or 0) + (written or 0), as_count(tokens.get("reasoning"))
    if not (prompt_tokens or output):
        return None
    if tokens.get("total") != prompt_tokens + output:  # some versions left the reasoning within the output
        output += reasoning or 0
    return {
        "prompt_tokens": prompt_tokens,
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "completion_tokens": output,
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }


def _joined(parts: list[Json], kind: str) -> str:
    return "".join(as_text(part.get("text")) for part in parts if part.get("type") == kind)


def _call(tool: Json) -> Json:
    function = {"name": tool.get("tool"), "arguments": compact(dig(tool, "state", "input") or {})}
    return {"id": tool.get("callID"), "type": "function", "function": function}


def _media(file: Json) -> Json:
    kind = "image_url" if as_text(file.get("mime")).startswith("image/") else "document_url"
    return {"type": kind, kind: {"url": file.get("url")}}


def _uncut_bytes(state: Json, text: str, outputs: Path) -> int | None:
    # Only the name is taken, so that a log cannot point at a file elsewhere.
    if name := PureWindowsPath(as_text(dig(state, "metadata", "outputPath"))).name:
        with suppress(OSError, ValueError):
            return (outputs / name).stat().st_size
    cut = _CUT.search(text)
    return text_size(text[: cut.start()].removesuffix("\n\n")) + int(cut[1]) if cut else None
