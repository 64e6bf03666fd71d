"""Builders for the parts that every dialect has."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..model import Category, Content, Media, Part
from ..wire.sizes import compact, digest, json_size, text_size
from ..wire.values import Json, as_name, as_text

_ROLES: dict[str, Category] = {
    "system": "instructions",
    "developer": "instructions",
    "user": "user",
    "assistant": "assistant",
    "model": "assistant",
}
# The key as JSON spells it, at any depth of escaping.
_STRUCTURED_KEY = re.compile(r'[{,](?:\s|\\++[nrt])*+\\*+"structured(?:Content|_content)\\*+"\s*+:')


def _without_cache_mark(value: Any) -> Any:
    if isinstance(value, dict) and "cache_control" in value:
        return {key: item for key, item in value.items() if key != "cache_control"}
    return value


def text_part(role: str, text: str, form: str = "text") -> Part:
    return Part(_ROLES.get(role, "other"), Content(text), digest(role, text), role=role, form=form)


def reasoning_part(text: str, opaque: str, form: str) -> Part:
    content = Content(text, opaque_bytes=len(opaque))
    return Part("reasoning", content, digest("reasoning", text, opaque), role="assistant", form=form)


def opaque_part(opaque: str, form: str) -> Part:
    return Part("other", Content(opaque_bytes=len(opaque)), digest(form, opaque), form=form)


def other_part(value: Any, form: str = "") -> Part:
    text = compact(_without_cache_mark(value))
    return Part("other", Content(text, value), digest("other", text), form=form)


def media_part(kind: str, source: Any, mime: Any = None, detail: Any = None, *, inline: bool = False) -> Part:
    """`source` is a URL or a file id, or base64 data where `inline`."""
    source = as_text(source)
    data = source if inline else None
    if source.startswith("data:"):
        header, _, data = source.partition(",")
        mime = header[5:].partition(";")[0]
    media = Media(kind, as_name(mime), data, as_name(detail))
    return Part("media", Content(media=media), digest("media", source, media.detail), form=kind)


def call_part(form: str, call_id: Any, name: Any, arguments: Any, namespace: Any = None) -> Part:
    serialized = compact(arguments)
    text = arguments if isinstance(arguments, str) else serialized
    part = Part("tool_calls", Content(text, arguments), role="assistant", form=form, value_size=text_size(serialized))
    part.call_id, part.name, part.namespace = as_name(call_id), as_name(name), as_name(namespace)
    part.key = digest("call", part.call_id, part.namespace, part.name, text)
    return part


def output_part(form: str, call_id: Any, value: Any, inner: Sequence[Part], name: Any = None) -> Part:
    """An output, from its value and the parts that the value holds."""
    nested = tuple(part for part in inner if part.category in ("media", "tool_definitions"))
    text = "\n".join(part.content.text for part in inner if part.content and part not in nested and part.content.text)
    serialized = compact(value)
    part = Part("tool_outputs", Content(text, value), role="tool", form=form, value_size=text_size(serialized))
    part.call_id, part.name, part.nested = as_name(call_id), as_name(name), nested
    part.loads = tuple(name for block in inner for name in block.loads)
    part.key = digest("output", part.call_id, text, *part.loads)
    part.structured_key_present = "structured" in serialized and bool(_STRUCTURED_KEY.search(serialized))
    return part


def definition_part(form: str, value: Json, spec: Json, schema: Any, namespace: str | None = None) -> Part:
    """A tool definition. `spec` is the object within `value` that holds the name and the description."""
    content = Content(as_text(spec.get("description")), value, schema)
    key = digest("definition", namespace, compact(_without_cache_mark(value)))
    part = Part("tool_definitions", content, key, form=form, name=as_name(spec.get("name")), namespace=namespace)
    part.size = part.value_size = json_size(value)
    part.deferred = value.get("defer_loading") is True
    return part


def hosted_definition(form: str, value: Json) -> Part:
    """A tool that the provider defines, and mostly runs."""
    part = definition_part(form, value, value, value.get("parameters"))
    part.name, part.origin = part.name or as_name(form) or "unnamed", "provider"
    return part


def blocks(role: str, content: Any, read: Callable[[str, Json], list[Part]]) -> list[Part]:
    """The parts of a content field. A string equals one text block, as it does for the provider."""
    if content is None:
        return []
    if role == "tool" and isinstance(content, str):  # its output holds the size
        return [text_part(role, content)]
    found: list[Part] = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            parts = read(role, block)
        else:
            parts = [text_part(role, block) if isinstance(block, str) else other_part(block)]
        found += fit(parts, json_size(block))
    return found


def fit(parts: list[Part], size: int) -> list[Part]:
    """Make `parts`, with what they nest, add up to `size`: the first takes the envelope."""
    if parts:
        parts[0].size += size - sum(part.size + sum(inner.size for inner in part.nested) for part in parts)
    return parts


def message(role: str, parts: list[Part]) -> list[Part]:
    parts = parts or [text_part(role, "")]
    parts[0].opens_message = True
    for part in parts:
        part.role = part.role or role
    return parts
