"""Builders for the parts that every dialect has."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..model import LISTED_TOOL, WITHDRAWAL, Category, Content, Media, Origin, Part, ToolChange
from ..wire.limits import check_parts
from ..wire.sizes import compact, digest, json_size, text_size
from ..wire.values import Json, as_name, as_objects, as_text
from . import caching

ReadBlock = Callable[[str, Json], list[Part]]  # from the role and the block

_ROLES: dict[str, Category] = {
    "system": "instructions",
    "developer": "instructions",
    "user": "user",
    "assistant": "assistant",
    "model": "assistant",
}
# The key as JSON spells it, at any depth of escaping.
_STRUCTURED_KEY = re.compile(r'[{,](?:\s|\\++[nrt])*+\\*+"structured(?:Content|_content)\\*+"\s*+:')


def text_of(part: Part) -> str:
    """The text of a part that still has its content."""
    return part.content.text if part.content else ""


def text_part(role: str, text: str, form: str = "text") -> Part:
    return Part(_ROLES.get(role, "other"), digest(role, text), Content(text), role=role, form=form)


def reasoning_part(text: str, opaque: str, form: str) -> Part:
    content = Content(text, opaque_bytes=len(opaque))
    return Part("reasoning", digest("reasoning", text, opaque), content, role="assistant", form=form)


def opaque_part(opaque: str, form: str) -> Part:
    return Part("other", digest(form, opaque), Content(opaque_bytes=len(opaque)), form=form)


def other_part(value: Any, form: str = "") -> Part:
    text = compact(caching.without_mark(value))
    return Part("other", digest("other", text), Content(text, value), form=form)


def media_part(kind: str, source: Any, mime: Any = None, detail: Any = None, *, inline: bool = False) -> Part:
    """`source` is a URL or a file id, or base64 data where `inline`."""
    source = as_text(source)
    data = source if inline else None
    if source.startswith("data:"):
        header, _, data = source.partition(",")
        mime = header[5:].partition(";")[0]
    media = Media(kind, as_name(mime), data, as_name(detail))
    return Part("media", digest("media", source, media.detail), Content(media=media), form=kind)


def with_detail(part: Part, detail: str) -> Part:
    """`part`, with this detail for the media in it that has none."""
    if part.content and part.content.media and not part.content.media.detail:
        content = part.content._replace(media=part.content.media._replace(detail=detail))
        return part._replace(key=digest(part.key.hex(), detail), content=content)
    return part._replace(nested=tuple(with_detail(inner, detail) for inner in part.nested))


def with_signature(part: Part, signature: Any) -> Part:
    """Gemini's encrypted reasoning travels on another part."""
    if not (signature and part.content):
        return part
    return part._replace(content=part.content._replace(opaque_bytes=len(as_text(signature))))


def call_part(
    form: str, call_id: Any, name: Any, arguments: Any, namespace: Any = None, *, origin: Origin | None = None
) -> Part:
    serialized = compact(arguments)
    text = arguments if isinstance(arguments, str) else serialized
    call_id, name, namespace = as_name(call_id), as_name(name), as_name(namespace)
    return Part(
        "tool_calls",
        digest("call", call_id, namespace, name, text),
        Content(text, arguments),
        role="assistant",
        form=form,
        name=name,
        namespace=namespace,
        origin=origin,
        call_id=call_id,
        value_size=text_size(serialized),
    )


def output_part(
    form: str, call_id: Any, value: Any, inner: Sequence[Part], name: Any = None, *, is_error: bool = False
) -> Part:
    """An output, from its value and the parts that the value holds."""
    nested, texts, loads = [], [], list[str]()
    opaque_bytes = cache_seconds = 0
    for part in inner:
        loads += part.loads
        cache_seconds = max(cache_seconds, part.cache_seconds)
        if part.category in ("media", "tool_definitions"):
            nested.append(part)
        elif part.content:
            opaque_bytes += part.content.opaque_bytes
            if part.content.text:
                texts.append(part.content.text)
    text, call_id = "\n".join(texts), as_name(call_id)
    size, has_structured_key = _as_json(value)
    return Part(
        "tool_outputs",
        digest("output", call_id, text, *loads),
        Content(text, value, opaque_bytes=opaque_bytes),
        role="tool",
        form=form,
        name=as_name(name),
        call_id=call_id,
        value_size=size,
        cache_seconds=cache_seconds,
        loads=tuple(loads),
        nested=tuple(nested),
        is_error=is_error,
        structured_key_present=has_structured_key,
    )


def _as_json(value: Any) -> tuple[int, bool]:
    """An output's size, and whether it holds the key of MCP's structured content."""
    if isinstance(value, str) and "structured" not in value:
        return json_size(value), False
    serialized = compact(value)
    return text_size(serialized), "structured" in serialized and bool(_STRUCTURED_KEY.search(serialized))


def definition_part(form: str, value: Json, spec: Json, schema: Any, namespace: str | None = None) -> Part:
    """A tool definition. `spec` is the object within `value` that holds the name and the description."""
    size = json_size(value)
    return Part(
        "tool_definitions",
        digest("definition", namespace, compact(caching.without_mark(value))),
        Content(as_text(spec.get("description")), value, schema),
        size=size,
        form=form,
        name=as_name(spec.get("name")),
        namespace=namespace,
        value_size=size,
        cache_seconds=caching.mark_seconds(value) or caching.mark_seconds(spec),
        deferred=value.get("defer_loading") is True,
    )


def hosted_definition(form: str, value: Json) -> Part:
    """A tool that the provider defines, and mostly runs."""
    part = definition_part(form, value, value, value.get("parameters"))
    return part._replace(name=part.name or as_name(form) or "unnamed", origin="provider")


def mcp_definition(form: str, server: str | None, tool: Json) -> Part:
    """A tool of an MCP server that the provider calls."""
    return definition_part(form, tool, tool, tool.get("input_schema") or {}, server)._replace(origin="provider")


def listed_tools(server: Any, tools: Any) -> list[Part]:
    listed = as_objects(tools)
    check_parts(len(listed))
    return [mcp_definition(LISTED_TOOL, as_name(server), tool) for tool in listed]


def tool_change_part(changes: Sequence[ToolChange]) -> Part:
    """Offering a deferred tool also loads it."""
    form = "tool_addition" if all(change.offers for change in changes) else WITHDRAWAL
    loads = tuple(change.name for change in changes if change.offers and change.name)
    return Part("other", digest(form, compact(changes)), Content(), form=form, loads=loads, tool_changes=tuple(changes))


def blocks(role: str, content: Any, read: ReadBlock, *, opens_item: bool = False) -> list[Part]:
    """The parts of a content field. A string equals one text block, as it does for the provider.

    The first part of an item gets the bytes that the others leave, so with `opens_item` its block is not sized.
    """
    if content is None:
        return []
    written = content if isinstance(content, list) else [content]
    check_parts(len(written))
    found: list[Part] = []
    for block in written:
        if isinstance(block, dict):
            parts = with_cache_mark(read(role, block), block)
        elif isinstance(block, str):
            parts = [text_part(role, block)]
        else:
            parts = [other_part(block)]
        found += parts if opens_item and not found else fit(parts, json_size(block))
    return found


def output_blocks(content: Any, read: ReadBlock) -> list[Part]:
    """The same for `output_part`. Of a plain text it takes only the words, so that needs neither key nor size."""
    if isinstance(content, str):
        return [Part("other", b"", Content(content))]
    return blocks("tool", content, read)


def with_cache_mark(parts: list[Part], holder: Json) -> list[Part]:
    """A mark on a block or a message ends the prefix after the last of its parts."""
    if not (parts and caching.is_marked(holder)):
        return parts
    return [*parts[:-1], parts[-1]._replace(cache_seconds=caching.mark_seconds(holder) or parts[-1].cache_seconds)]


def fit(parts: list[Part], size: int) -> list[Part]:
    """`parts`, made to add up to `size` with what they nest: the first takes the envelope."""
    if not parts:
        return parts
    for part in parts:
        size -= part.size
        for inner in part.nested:
            size -= inner.size
    return [parts[0].changed(size=parts[0].size + size), *parts[1:]]


def message(role: str, parts: list[Part]) -> list[Part]:
    """`parts` as one message, which the first of them opens."""
    found = [part if part.role else part._replace(role=role) for part in parts or [text_part(role, "")]]
    found[0] = found[0].changed(opens_message=True)
    return found
