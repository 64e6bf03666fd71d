"""What a server sent, as text in stretches, with those marked that the report counts as lost."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..formats.probe_report import Definition, Projection
from ..phrases import counted
from ..wire.sizes import decoded_size
from ..wire.values import Json
from .definitions import SCHEMAS_BY_NAME
from .matching import Piece, escaped
from .observed import Arrival
from .projection import BINARY, lost_of_pieces
from .prose import kept_start, letters
from .transcript import RpcCall


class Stretch(NamedTuple):
    """A run of text that was all kept or all lost, or a heading of ours."""

    text: str
    mark: Literal["heading", "kept", "lost"] = "kept"


def marked_result(rpc: RpcCall, arrival: Arrival, projection: Projection) -> list[Stretch]:
    stretches = []
    if rpc.has_error_flag:
        stretches.append(Stretch("isError: true", "kept" if projection.error_flag_reached_model else "lost"))
    for piece, lost in lost_of_pieces(rpc, arrival, structured_first=projection.survived == "structured"):
        stretches += _of_piece(piece, lost)
    return [stretch for stretch in stretches if stretch.text]


def _of_piece(piece: Piece, lost: str) -> list[Stretch]:
    """`lost` is what arrived neither in this piece nor in a twin of it."""
    name = "structuredContent" if piece.kind == "structured" else piece.kind
    if piece.kind in BINARY:
        size = f"[{size_in_words(piece.text)}]"
        return [Stretch(name, "heading"), Stretch(size, "lost" if lost else "kept")]
    if lost and piece.spans and lost not in piece.text:  # its twin spells the same loss in another way
        lost = piece.missing
    start = piece.text.find(lost, piece.head) if lost else -1
    if start < 0:
        note = "" if piece.spans else ": not passed on, but it repeats another part"
        return [Stretch(name + note, "heading"), Stretch(piece.text)]
    before, after = piece.text[:start], piece.text[start + len(lost) :]
    return [Stretch(name, "heading"), Stretch(before), Stretch(lost, "lost"), Stretch(after)]


def marked_definition(declared: Json, tool: Definition, shown: str | None) -> list[Stretch]:
    """`declared` as indented JSON. `shown` is the definition as the model read it, if it ever did."""
    if tool.projected_name is None:
        return [Stretch(indented(declared), "lost")]
    joined: list[Stretch] = []
    for stretch in _DefinitionMarker(tool, letters(shown or "")).write(declared, ()):
        if joined and joined[-1].mark == stretch.mark:
            stretch = stretch._replace(text=joined.pop().text + stretch.text)
        joined.append(stretch)
    return joined


class _DefinitionMarker:
    def __init__(self, tool: Definition, shown_letters: str) -> None:
        self._tool = tool
        self._shown = shown_letters

    def write(self, value: Any, path: tuple[str, ...]) -> Iterator[Stretch]:
        """`path` has the keys that lead to `value`, with an empty one for each list."""
        if path == ("description",) and self._tool.description_cut:
            kept = kept_start(value, self._shown)
            yield from (Stretch(f'"{escaped(kept)}'), Stretch(escaped(value[len(kept) :]), "lost"), Stretch('"'))
            return
        if not (isinstance(value, dict | list) and value):
            yield Stretch(indented(value))
            return
        is_object = isinstance(value, dict)
        members = list(value.items()) if isinstance(value, dict) else [("", item) for item in value]
        yield Stretch("{" if is_object else "[")
        for number, (key, member) in enumerate(members):
            name = f"{indented(key)}: " if is_object else ""
            yield Stretch(f"{',' if number else ''}\n{'  ' * (len(path) + 1)}")
            if is_object and self._is_lost(path, key, member):
                yield Stretch(name + indented(member, len(path) + 1), "lost")
            else:
                yield Stretch(name)
                yield from self.write(member, (*path, key))
        yield Stretch(f"\n{'  ' * len(path)}{'}' if is_object else ']'}")

    def _is_lost(self, path: tuple[str, ...], key: str, value: Any) -> bool:
        tool = self._tool
        if not path:
            return key in tool.dropped
        if path[0] != "inputSchema":
            return False
        if _holds_names(path):
            return path[-1] == "properties" and key in tool.parameters_lost
        if key == "description" and isinstance(value, str) and tool.descriptions_lost:
            return all(letters(form) not in self._shown for form in (value, escaped(value)))
        return f"inputSchema.{key}" in tool.dropped


def _holds_names(path: tuple[str, ...]) -> bool:
    """Whether the keys there are names, and no keywords. A parameter may itself be called `properties`."""
    return bool(path) and path[-1] in SCHEMAS_BY_NAME and not _holds_names(path[:-1])


def size_in_words(base64: str) -> str:
    return counted(decoded_size(base64), "byte")


def indented(value: Any, depth: int = 0) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n" + "  " * depth)
