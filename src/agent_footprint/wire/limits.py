"""What we refuse to read. Each limit is far above what providers accept."""

from collections.abc import Sequence

MAX_BODY_BYTES = 128 << 20  # before and after decompression
MAX_NESTING = 200
MAX_CONTENT_ENCODINGS = 4
# Three bytes of JSON can become hundreds in memory, so a limit on bytes alone protects nothing.
MAX_VALUES = 1_000_000  # a context of a million tokens has fewer values than tokens
# With those of the JSON inside strings, or of all the events of a stream. An event for each of 128,000 tokens of
# output comes to 2,600,000.
MAX_VALUES_IN_ALL = 5_000_000
MAX_EVENTS = 500_000
MAX_PARTS = 100_000  # messages, blocks and tool definitions; Anthropic takes no more messages than this

# Each value but the outermost follows one of these.
_VALUE_MARKS = b",[{"
_OTHER_BYTES = bytes(set(range(256)).difference(_VALUE_MARKS))


class Unreadable(ValueError):
    """A body that cannot be parsed. The message completes the sentence "the body is ..."."""


class TooManyValues(Unreadable):
    """A body that is refused for what it would become in memory, however few its bytes."""


def check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Unreadable(f"larger than the limit of {MAX_BODY_BYTES >> 20} MiB")


def check_values(text: str | bytes, start: int = 0) -> None:
    """Refuse the JSON from `start` on if it holds too many values. Most texts are too short to need a look."""
    if len(text) - start <= MAX_VALUES:
        return
    data = text[start:].encode("ascii", "ignore") if isinstance(text, str) else text[start:]
    marks = _marks(data)
    if marks <= MAX_VALUES:
        return
    if marks > MAX_VALUES_IN_ALL:
        raise TooManyValues(f"over the limit of {MAX_VALUES_IN_ALL:,} JSON values, with those inside its strings")
    # The lower limit leaves strings out. Once the escapes are gone, every second quote closes a string.
    data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    most_quotes = 4 * MAX_VALUES  # each value may be a string, and have a key
    if data.count(b'"') > most_quotes or _marks(b"".join(data.split(b'"')[::2])) > MAX_VALUES:
        raise TooManyValues(f"over the limit of {MAX_VALUES:,} JSON values")


def check_stream(pieces: Sequence[bytes], events: int) -> None:
    """Refuse a streamed reply whose events are too many, or hold too many values between them."""
    if events > MAX_EVENTS:
        raise TooManyValues(f"a stream over the limit of {MAX_EVENTS:,} events")
    if sum(map(len, pieces)) > MAX_VALUES_IN_ALL and sum(map(_marks, pieces)) > MAX_VALUES_IN_ALL:
        raise TooManyValues(f"a stream over the limit of {MAX_VALUES_IN_ALL:,} JSON values")


def check_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise TooManyValues(f"over the limit of {MAX_PARTS:,} messages, blocks and tools")


def _marks(data: bytes) -> int:
    return len(data.translate(None, _OTHER_BYTES))


def too_deep() -> Unreadable:
    return Unreadable(f"nested deeper than the limit of {MAX_NESTING} levels")


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return
        level = [child for container in containers for child in container]
    raise too_deep()
