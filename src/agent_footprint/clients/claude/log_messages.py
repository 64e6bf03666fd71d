"""What Claude Code's records add to a history, beside the plain messages."""

from typing import Any

from ...wire.sizes import text_size
from ...wire.values import Json, as_count, as_list, as_object, as_objects, as_text, dig
from ..base.log import LogItem
from .instructions import AGENTS_HEADING, DEFERRED_HEADING, SERVERS_HEADING, SKILLS_HEADING

# Older versions do not write an attachment as it was sent. This is where each kind has the bulk of its text.
_TEXT_OF = {
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedLines",),
    "directory": ("content",),
    "edited_text_file": ("snippet",),
    "file": ("content", "file", "content"),
    "hook_additional_context": ("content",),
    "hook_success": ("content",),
    "mcp_instructions_delta": ("addedBlocks",),
    "nested_memory": ("content", "content"),
    "queued_command": ("prompt",),
    "skill_listing": ("content",),
    "total_tokens_reminder": ("text",),
}
_HEADINGS = {
    "agent_listing_delta": f"{AGENTS_HEADING}\n",
    "deferred_tools_delta": f"{DEFERRED_HEADING}\n",
    "mcp_instructions_delta": f"{SERVERS_HEADING}\n\n",
    "skill_listing": f"{SKILLS_HEADING}\n\n",
}
_HOOKS_THAT_SPEAK = ("SessionStart", "UserPromptSubmit")  # what the others print is only for the screen


def attached(record: Json) -> LogItem | None:
    """The message that an `attachment` record stands for, if the model read it."""
    if rendered := as_objects(record.get("rendered")):
        blocks = [block for each in rendered for block in as_blocks(each.get("content"))]
        return LogItem({"role": "user", "content": blocks})
    attachment = as_object(record.get("attachment"))
    keys = _TEXT_OF.get(as_text(attachment.get("type")))
    if attachment.get("type") == "hook_success" and attachment.get("hookEvent") not in _HOOKS_THAT_SPEAK:
        return None
    if keys and (text := _text(dig(attachment, *keys))):
        content = f"<system-reminder>\n{_heading(attachment)}{text}\n</system-reminder>"
        return LogItem({"role": "user", "content": content})
    return None


def _heading(attachment: Json) -> str:
    """The words with which the client says what an attachment's text is."""
    kind = as_text(attachment.get("type"))
    if kind == "nested_memory":
        return f"Contents of {as_text(attachment.get('path'))}:\n\n"
    if kind.startswith("hook_"):
        return f"{as_text(attachment.get('hookName'))} {kind.replace('_', ' ')}: "
    return _HEADINGS.get(kind, "")


def as_blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def uncut_bytes(record: Json) -> int | None:
    """The size of a tool's result before the client cut it, from the copy that the record keeps for the screen."""
    result = record.get("toolUseResult")
    if isinstance(result, dict):
        return as_count(result.get("persistedOutputSize"))
    size, sent = text_size(_text(result)), as_objects(dig(record, "message", "content"))
    return size if size > sum(text_size(_text(block.get("content"))) for block in sent) else None


def _text(value: Any) -> str:
    """Of a string, or of a list of strings or text blocks."""
    if isinstance(value, str):
        return value
    return "\n".join(as_text(each.get("text") if isinstance(each, dict) else each) for each in as_list(value))
