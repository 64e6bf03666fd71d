"""Codex's history items as the wire has them, and what its log adds to them."""

import re

from ...wire.sizes import text_size
from ...wire.values import Json, as_count, as_object, as_objects, as_text
from ..base.log import LogItem
from .habits import CodexHabits

_NOT_SENT = "internal_chat_message_metadata_passthrough"
_ORIGINAL_SIZE = re.compile(r"[Oo]riginal token count: (\d{1,12})")
_CUT = re.compile(r"…(\d{1,12}) (tokens|chars) truncated…")
_BYTES_IN_A_TOKEN = 4  # Codex does not tokenise: what it calls a token is four bytes
_HEADER_CHARACTERS = 300
_ROOM_OVER_LIMIT = 1.2  # the history takes a fifth more of an output than the limit says
_MARKER_BYTES = 100
_PLAIN_ITEMS = ("message", "reasoning", "agent_message", "additional_tools", "configuration_update")
_OWN_TOOLS = {
    "CommandExecution": "exec_command",
    "exec_command_end": "exec_command",
    "FileChange": "apply_patch",
    "patch_apply_end": "apply_patch",
}


def history_item(value: Json, output_bytes: int | None = None) -> LogItem:
    """Older versions log an output as it was before the history cut it to `output_bytes`."""
    value.pop(_NOT_SENT, None)
    if "output" not in value:
        return LogItem(value)
    output = value["output"]
    size = _uncut_bytes(output)
    if output_bytes and isinstance(output, str) and text_size(output) > output_bytes + _MARKER_BYTES:
        size = size or text_size(output)
        value["output"] = _without_middle(output, output_bytes)
    return LogItem(value, {as_text(value.get("call_id")): size}) if size else LogItem(value)


def output_limit(policy: Json) -> int | None:
    """The bytes of an output that the history keeps, by a turn's `truncation_policy`."""
    limit = as_count(policy.get("limit"))
    unit = _BYTES_IN_A_TOKEN if policy.get("mode") == "tokens" else 1
    return round(limit * _ROOM_OVER_LIMIT) * unit if limit else None


def _without_middle(text: str, kept_bytes: int) -> str:
    data, half = text.encode(errors="replace"), max(kept_bytes // 2, 1)
    head, tail = (end.decode(errors="ignore") for end in (data[:half], data[-half:]))
    return f"{head}…{(len(data) - kept_bytes) // _BYTES_IN_A_TOKEN} tokens truncated…{tail}"


def is_known(value: Json) -> bool:
    kind = as_text(value.get("type", "message"))
    return kind in _PLAIN_ITEMS or kind.endswith(("_call", "_output")) or "compaction" in kind


def is_models(value: Json) -> bool:
    """Whether the item is part of a reply."""
    kind = as_text(value.get("type"))
    return kind == "reasoning" or kind.endswith("_call") or value.get("role") == "assistant"


def is_prompt(value: Json) -> bool:
    """Whether the user wrote it, and not the client in the user's name."""
    return value.get("role") == "user" and not text_of(value).lstrip().startswith(CodexHabits.instruction_prefixes)


def text_of(message: Json) -> str:
    return "".join(as_text(block.get("text")) for block in as_objects(message.get("content")))


def tool_run(event: Json) -> str | None:
    """The tool whose end an event reports, by the name that a script calls it."""
    item = as_object(event.get("item")) or event
    kind = as_text(item.get("type"))
    if kind in ("McpToolCall", "mcp_tool_call_end"):
        call = as_object(item.get("invocation")) or item
        return re.sub(r"\W", "_", f"mcp__{as_text(call.get('server'))}__{as_text(call.get('tool'))}")
    return _OWN_TOOLS.get(kind)


def _uncut_bytes(output: object) -> int | None:
    texts = [output] if isinstance(output, str) else [as_text(block.get("text")) for block in as_objects(output)]
    if not any(" truncated…" in text for text in texts):
        return None
    return sum(map(_uncut_text_bytes, texts))


def _uncut_text_bytes(text: str) -> int:
    if original := _ORIGINAL_SIZE.search(text, 0, _HEADER_CHARACTERS):
        return int(original[1]) * _BYTES_IN_A_TOKEN
    size = text_size(text)
    for cut in _CUT.finditer(text):
        size += int(cut[1]) * (_BYTES_IN_A_TOKEN if cut[2] == "tokens" else 1) - text_size(cut[0])
    return size
