"""The size and the identity of a JSON value, whatever way the client spaced or escaped it."""

import hashlib
import json
from collections.abc import Callable
from itertools import takewhile
from operator import eq

compact: Callable[[object], str] = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), check_circular=False
).encode

_ESCAPED_IN_TWO_BYTES = b'"\\\b\f\n\r\t'
_UNESCAPED = bytes(byte for byte in range(0x20, 0x100) if byte not in _ESCAPED_IN_TWO_BYTES)


def utf8(text: str) -> bytes:
    """UTF-8, with a lone surrogate as its six-byte escape."""
    return text.encode("utf-8", "backslashreplace")


def text_size(text: str) -> int:
    return len(text) if text.isascii() else len(utf8(text))


def json_size(value: object) -> int:
    if not isinstance(value, str):
        return text_size(compact(value))
    # Counting a long text's escapes is several times as fast as writing them.
    escaped = value.encode(errors="ignore").translate(None, _UNESCAPED)
    in_six_bytes = escaped.translate(None, _ESCAPED_IN_TWO_BYTES)
    return len('""') + text_size(value) + len(escaped) + 4 * len(in_six_bytes)


def decoded_size(base64: str) -> int:
    """Without line breaks and padding, four characters stand for three bytes."""
    return (len(base64) - sum(map(base64.count, "\r\n="))) * 3 // 4


def shared_start(one: str, other: str) -> int:
    """The number of leading characters that are equal."""
    return sum(takewhile(bool, map(eq, one, other)))


def digest(*texts: str | None) -> bytes:
    return hashlib.blake2b(utf8("\0".join([text or "" for text in texts])), digest_size=16).digest()
