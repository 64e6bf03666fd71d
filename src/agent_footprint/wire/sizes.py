"""The size and the identity of a JSON value, whatever way the client spaced or escaped it."""

import hashlib
import json
from collections.abc import Callable
from itertools import takewhile
from operator import eq

compact: Callable[[object], str] = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), check_circular=False
).encode


def utf8(text: str) -> bytes:
    """UTF-8, with a lone surrogate as its six-byte escape."""
    return text.encode("utf-8", "backslashreplace")


def text_size(text: str) -> int:
    return len(text) if text.isascii() else len(utf8(text))


def json_size(value: object) -> int:
    return text_size(compact(value))


def shared_start(one: str, other: str) -> int:
    """The number of leading characters that are equal."""
    return sum(takewhile(bool, map(eq, one, other)))


def digest(*texts: str | None) -> bytes:
    return hashlib.sha256(utf8("\0".join(text or "" for text in texts))).digest()[:16]
