"""The named schemas under `$defs` in a tool's parameters: which are in use, and what each adds."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..wire.sizes import compact, digest, json_size
from ..wire.values import Json, as_object
from .schemas import leaves

_SECTIONS = ("$defs", "definitions")  # the second is the older drafts' name
_ADDRESSES = {"$id", "$anchor", "$dynamicAnchor"}  # a schema with one of these can be reached without a pointer

_Place = tuple[str, str]  # section and name


class NamedSchema(NamedTuple):
    """One entry of `$defs`."""

    name: str
    digest: bytes  # of what it says, whatever its name
    size: int
    tokens: int  # its share, by size, of what the used or the unused entries add to the definition
    is_used: bool


def named_schemas(schema: Any, tokens_of: Callable[[Json], int]) -> tuple[NamedSchema, ...]:
    """`tokens_of` measures the tool's definition with another schema in this one's place."""
    if not (entries := _entries(schema)):
        return ()
    used = _used(schema, entries)
    whole, pruned, bare = (tokens_of(_with_only(schema, kept)) for kept in (entries, used, ()))
    sizes = {place: json_size({place[1]: entry}) - 1 for place, entry in entries.items()}  # a comma for the braces
    used_size = sum(sizes[place] for place in used)
    unused_size = sum(sizes.values()) - used_size
    found = []
    for place, entry in entries.items():
        rate = (pruned - bare) / used_size if place in used else (whole - pruned) / unused_size
        tokens = max(round(sizes[place] * rate), 0)
        found.append(NamedSchema(place[1], digest(compact(entry)), sizes[place], tokens, place in used))
    return tuple(found)


def unused_bytes(schema: Any) -> int:
    return sum(entry.size for entry in named_schemas(schema, lambda _: 0) if not entry.is_used)


def without_unused(schema: Any) -> Any:
    entries = _entries(schema)
    return _with_only(schema, _used(schema, entries)) if entries else schema


def _entries(schema: Any) -> dict[_Place, Any]:
    sections = ((section, as_object(as_object(schema).get(section))) for section in _SECTIONS)
    return {(section, name): entry for section, entries in sections for name, entry in entries.items()}


def _used(schema: Json, entries: dict[_Place, Any]) -> set[_Place]:
    """Any string that points at an entry counts as a use, so that none is called unused in error."""
    used = {place for place, entry in entries.items() if not _ADDRESSES.isdisjoint(leaves(entry))}
    pending = [_with_only(schema, ()), *(entries[place] for place in used)]
    while pending:
        for text in leaves(pending.pop()):
            section, _, rest = unquote(text.partition("#/")[2]).partition("/")
            place = section, rest.partition("/")[0].replace("~1", "/").replace("~0", "~")
            if place in entries and place not in used:
                used.add(place)
                pending.append(entries[place])
    return used


def _with_only(schema: Json, kept: Collection[_Place]) -> Json:
    pruned = {key: value for key, value in schema.items() if key not in _SECTIONS}
    for (section, name), entry in _entries(schema).items():
        if (section, name) in kept:
            pruned.setdefault(section, {})[name] = entry
    return pruned
