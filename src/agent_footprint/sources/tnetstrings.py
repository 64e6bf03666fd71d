"""The framing of a .flow file.

mitmproxy's own reader builds every connection object, copies every body, allocates whatever a length
prefix asks for, and gives one error for a cut file and for no capture at all.
"""

from typing import IO, Any

MAX_FLOW_BYTES = 512 << 20
_MAX_LENGTH_DIGITS = 12
_MAX_DEPTH = 64
_VIEW_FROM_BYTES = 4096


class Cut(Exception):
    """The file ends within a record."""


class Oversized(Exception):
    def __init__(self, length: int) -> None:
        self.length = length


def read_record(file: IO[bytes]) -> bytes | None:
    """The next top-level record's payload and type byte, or None at the end. ValueError if there is no record."""
    if (length := read_length(file)) is None:
        return None
    record = file.read(length + 1)
    if len(record) <= length:
        raise Cut
    return record


def read_length(file: IO[bytes]) -> int | None:
    digits = b""
    while (byte := file.read(1)).isdigit() and len(digits) < _MAX_LENGTH_DIGITS:
        digits += byte
    if not byte:
        if digits:
            raise Cut
        return None
    if byte != b":" or not digits:
        raise ValueError("no length prefix")
    if (length := int(digits)) > MAX_FLOW_BYTES:
        raise Oversized(length)
    return length


def parse_flow(record: bytes) -> dict[Any, Any]:
    """A record as a flow's state. Large byte strings are views into the record."""
    if not record.endswith(b"}"):
        raise ValueError("not a flow")
    items = _items(record, 0, len(record) - 1, 0)
    return dict(zip(items[::2], items[1::2], strict=True))


def _items(data: bytes, at: int, stop: int, depth: int) -> list[Any]:
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    items: list[Any] = []
    while at < stop:
        start = data.index(b":", at, at + _MAX_LENGTH_DIGITS + 1) + 1
        end = start + int(data[at : start - 1])
        if not start <= end < stop:
            raise ValueError("a length runs past its container")
        kind, at = data[end], end + 1
        if kind == 59:  # ;
            items.append(data[start:end].decode())
        elif kind == 44:  # ,
            items.append(data[start:end] if end - start < _VIEW_FROM_BYTES else memoryview(data)[start:end])
        elif kind == 93:  # ]
            items.append(_items(data, start, end, depth + 1))
        elif kind == 125:  # }
            members = _items(data, start, end, depth + 1)
            items.append(dict(zip(members[::2], members[1::2], strict=True)))
        else:
            items.append(_scalar(chr(kind), data[start:end]))
    return items


def _scalar(kind: str, text: bytes) -> float | bool | None:
    match kind:
        case "~":
            return None
        case "^":
            return float(text)
        case "#":
            return int(text)
        case "!":
            return text == b"true"
    raise ValueError(f"unknown type {kind!r}")
