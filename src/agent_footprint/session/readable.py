"""A part as the text that the model read, and the place where two such texts part."""

import json
from typing import Any, NamedTuple

from ..model import REFERENCE, WITHDRAWAL, Content, Part
from ..wire.sizes import compact, decoded_size, shared_start

_CONTEXT_CHARACTERS = 30
_EXCERPT_CHARACTERS = 120


class Excerpts(NamedTuple):
    """The words around the first difference between two texts."""

    at: int  # how many characters before it are equal
    before: str
    after: str


def readable(part: Part, content: Content) -> str:
    """Without the wire's escapes. What is not text is described in square brackets."""
    if content.media:
        size = f"{decoded_size(content.media.data):,} bytes" if content.media.data else "sent by URL or file id"
        return f"[{content.media.mime or content.media.kind}, {size}]"
    if part.form == REFERENCE:
        return f"[item {part.item_id}, which the server holds and the capture lacks]"
    lines = [_body(part, content)]
    if part.loads:
        lines.append(f"[loads the definition of {', '.join(part.loads)}]")
    if part.is_hidden:
        lines.insert(0, "[sent, but not shown to the model]")
    if part.form == WITHDRAWAL:
        withdrawn = (
            change.name or change.namespace or "all tools" for change in part.tool_changes if not change.offers
        )
        lines.append(f"[withdraws {', '.join(withdrawn)}]")
    if content.opaque_bytes:
        lines.append(f"[{content.opaque_bytes:,} encrypted bytes]")
    return "\n".join(line for line in lines if line)


def _body(part: Part, content: Content) -> str:
    if part.category == "tool_definitions":
        return _definition(part, content)
    if part.category == "tool_calls" and isinstance(content.value, dict) and content.value:
        return "\n".join(f"{name}: {_plain(value)}" for name, value in content.value.items())
    return content.text


def _definition(part: Part, content: Content) -> str:
    details = content.schema
    if details is None and part.name:  # a hosted tool's settings, or a custom tool's grammar
        details = {name: value for name, value in content.value.items() if name not in ("name", "description")}
    if not details:
        return content.text
    return f"{content.text}\n{json.dumps(details, indent=2, ensure_ascii=False)}".lstrip("\n")


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)


def first_difference(old: str, new: str) -> Excerpts | None:
    if old == new:
        return None
    same_start = shared_start(old, new)
    same_end = shared_start(old[same_start:][::-1], new[same_start:][::-1])
    start = max(same_start - _CONTEXT_CHARACTERS, 0)
    before, after = (text[start : len(text) - same_end + _CONTEXT_CHARACTERS] for text in (old, new))
    return Excerpts(same_start, before[:_EXCERPT_CHARACTERS], after[:_EXCERPT_CHARACTERS])
