"""Turns one JSON value of a request, such as a message or the list of tools, into finished parts."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..clients.base.habits import Habits
from ..dialects import parts as build
from ..dialects import text_calls
from ..dialects.base import Dialect
from ..model import CATEGORY_INDEX, NOTHING, ByCategory, Content, Part
from ..wire.limits import check_parts
from ..wire.sizes import digest, json_size
from ..wire.values import as_objects

_REMEMBERED_ITEMS = 4096


class Speaker(NamedTuple):
    """Who sent a value, and to whom. Under another model a value counts as new, so that it is measured for that one."""

    dialect: Dialect
    client: Habits
    model: str | None
    platform: str | None
    # The options of the request that change how a value is read.
    media_detail: str | None = None
    text_tools: frozenset[str] = frozenset()


class Item(NamedTuple):
    """The parts of one value, and its bytes."""

    parts: tuple[Part, ...]
    sizes: ByCategory
    tools_size: int


class Items:
    """Converts values, and remembers the latest ones. Each new part goes to `contents` with its content."""

    def __init__(self, contents: list[tuple[Part, Content]] | None) -> None:
        self._contents = contents
        self._remembered: OrderedDict[tuple[bytes, str, Speaker], Item] = OrderedDict()

    def known(self, identity: bytes, field_name: str, speaker: Speaker) -> Item | None:
        key = (identity, field_name, speaker)
        if key not in self._remembered:
            return None
        self._remembered.move_to_end(key)
        return self._remembered[key]

    def convert(self, value: Any, field_name: str, speaker: Speaker, *, size: int, identity: bytes | None) -> Item:
        """`field_name` is empty for an item of the history. With an `identity`, the result is remembered."""
        parts = self.finish(build.fit(_parts(value, field_name, speaker.dialect), size), speaker)
        sizes = list(NOTHING)
        for part in parts:
            sizes[CATEGORY_INDEX[part.category]] += part.size
        if not parts:
            sizes[CATEGORY_INDEX["other"]] = size
        item = Item(tuple(parts), tuple(sizes), _tools_size(value, field_name, speaker.dialect, parts))
        if identity:
            self._remembered[identity, field_name, speaker] = item
            if len(self._remembered) > _REMEMBERED_ITEMS:
                self._remembered.popitem(last=False)
        return item

    def parts_of(self, value: Any, field_name: str, speaker: Speaker) -> list[Part]:
        """The same for a log, which has no body whose bytes could be shared out."""
        return self.finish(_parts(value, field_name, speaker.dialect), speaker)

    def finish(self, found: Sequence[Part], speaker: Speaker) -> list[Part]:
        """Each part and then what it nests, with what the client's habits tell, and with an id for its content."""
        check_parts(sum([1 + len(part.nested) for part in found]))
        if speaker.text_tools:
            found = text_calls.with_calls(list(found), speaker.text_tools)
        if speaker.media_detail:
            found = [build.with_detail(part, speaker.media_detail) for part in found]
        finished = []
        for part in found:
            nested = part.nested and tuple(self._finished(inner, (), speaker) for inner in part.nested)
            finished.append(self._finished(part, nested, speaker))
            finished += nested
        return finished

    def _finished(self, part: Part, nested: tuple[Part, ...], speaker: Speaker) -> Part:
        content = part.content or Content()
        if part.tool is None:  # a call that names its tool and its server in its arguments has them already
            part = speaker.client.annotate(part, content)
        part = part.changed(content=None, content_id=_content_id(part, content), nested=nested)
        if self._contents is not None:
            self._contents.append((part, content))
        return part


def _content_id(part: Part, content: Content) -> bytes:
    """The key already stands for the text, so only what it leaves out is added."""
    rest = _rest_id(part.category, part.form, part.opens_message, part.origin, content.opaque_bytes)
    content_id = part.key + rest + part.value_size.to_bytes(4)
    if part.is_nonce or part.nested:
        content_id += digest(content.text if part.is_nonce else None, *[inner.key.hex() for inner in part.nested])
    return content_id


@lru_cache(maxsize=256)
def _rest_id(*values: object) -> bytes:
    return digest(repr(values))[:8]


def _parts(value: Any, field_name: str, dialect: Dialect) -> list[Part]:
    if value is None:
        return []
    if field_name in dialect.tool_fields:
        tools = as_objects(value if isinstance(value, list) else [value])
        check_parts(len(tools))
        return [part for tool in tools for part in dialect.definitions(tool)]
    if field_name:
        return dialect.instructions(value) if value else []
    if isinstance(value, str):
        return build.message("user", [build.text_part("user", value)])
    return dialect.item(value) if isinstance(value, dict) else [build.other_part(value)]


def _tools_size(value: Any, field_name: str, dialect: Dialect, parts: list[Part]) -> int:
    """Of the tool definitions in a value."""
    if field_name:
        return json_size(value) if field_name in dialect.tool_fields and value is not None else 0
    sizes = [part.value_size for part in parts if part.category == "tool_definitions"]
    return json_size(value["tools"]) if sizes and isinstance(value, dict) and "tools" in value else sum(sizes)
