"""The JSON events of a response: server-sent events, WebSocket messages, AWS frames, JSON lines or plain JSON."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from .limits import (
    MAX_EVENTS,
    MAX_NESTING,
    TooManyValues,
    Unreadable,
    check_nesting,
    check_stream,
    check_values,
    too_deep,
)
from .values import Json, as_object, parsed

_BOM = b"\xef\xbb\xbf"
# Some backends send no Content-Type, so a stream is known by its first line.
_SSE_START = re.compile(rb"\s*(?:data|event|id|retry)?:")
_NDJSON_START = re.compile(rb"\{[^\n]++(?:(?<=\})|(?<=\}\r))\n\{")
_DONE = b"[DONE]"


def parse(data: bytes) -> Any:
    check_values(data)
    try:
        value = json.loads(data.decode("utf-8", "replace"))
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise Unreadable("not JSON") from None
    return value


def _objects(payloads: list[bytes]) -> Iterator[Json]:
    for payload in payloads:
        try:
            value = parse(payload)
        except TooManyValues:
            raise
        except Unreadable:
            continue  # a keep-alive, or the half event that ends a cut stream
        if isinstance(value, dict):
            yield value


def sse_data(block: bytes) -> bytes:
    """The data of one event, whose lines end in line feeds."""
    return b"\n".join(line[5:].removeprefix(b" ") for line in block.split(b"\n") if line.startswith(b"data:"))


class Events:
    """A response as a sequence of JSON objects, parsed only when asked for."""

    def __init__(self, payloads: list[bytes], *, streamed: bool = True) -> None:
        check_stream(payloads, len(payloads))
        self.streamed = streamed
        self._payloads = payloads

    def _all(self) -> list[bytes]:
        return self._payloads

    def _ending(self) -> list[bytes]:
        return self._payloads[-2:]

    def _holding(self, marker: bytes) -> list[bytes]:
        return [payload for payload in self._payloads if marker in payload]

    def __iter__(self) -> Iterator[Json]:
        return _objects(self._all())

    def containing(self, marker: bytes) -> Iterator[Json]:
        """The events whose bytes hold `marker`. Most events are deltas that nobody needs parsed."""
        return _objects(self._holding(marker))

    def last(self) -> Json:
        return next(_objects(self._ending()[::-1]), {})

    def says_done(self) -> bool:
        return any(payload.strip() == _DONE for payload in self._ending())


class _ServerSent(Events):
    def __init__(self, body: bytes) -> None:
        super().__init__([])
        self._body = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in body else body
        if len(body) > MAX_EVENTS:
            # An event is seldom more than three lines: its name, its data and an empty one.
            check_stream([body], self._body.count(b"\n") // 3)

    def _all(self) -> list[bytes]:
        return [data for block in self._body.split(b"\n\n") if (data := sse_data(block))]

    def _ending(self) -> list[bytes]:
        found: list[bytes] = []
        end = len(self._body)
        while end > 0 and len(found) < 2:
            start = max(self._body.rfind(b"\n\n", 0, end), 0)
            if data := sse_data(self._body[start:end]):
                found.insert(0, data)
            end = start
        return found

    def _holding(self, marker: bytes) -> list[bytes]:
        body, found, end = self._body, [], 0
        while (at := body.find(marker, end)) >= 0:
            start = max(body.rfind(b"\n\n", end, at), end)
            if (end := body.find(b"\n\n", at)) < 0:
                end = len(body)
            found.append(sse_data(body[start:end]))
        return found


class _Document(Events):
    def __init__(self, value: Any) -> None:
        # Gemini streams a JSON array unless it is asked for SSE.
        super().__init__([], streamed=isinstance(value, list))
        self._objects = [item for item in (value if self.streamed else [value]) if isinstance(item, dict)]

    def __iter__(self) -> Iterator[Json]:
        return iter(self._objects)

    def containing(self, marker: bytes) -> Iterator[Json]:
        return iter(self._objects)

    def last(self) -> Json:
        return self._objects[-1] if self._objects else {}


def _aws_payloads(body: bytes) -> Iterator[bytes]:
    """Bedrock's frames: two lengths and a checksum, headers, a JSON payload, and another checksum."""
    at = 0
    while 16 <= (length := int.from_bytes(body[at : at + 4])) <= len(body) - at:
        payload = body[at + 12 + int.from_bytes(body[at + 4 : at + 8]) : at + length - 4]
        at += length
        yield _aws_event(payload)


def _aws_event(payload: bytes) -> bytes:
    """A frame holds its event in base64. One that does not is an error."""
    encoded = as_object(parsed(payload)).get("bytes")
    if isinstance(encoded, str):
        with suppress(ValueError):
            return base64.b64decode(encoded)
    return b'{"type":"error","error":' + payload + b"}"


def read_events(body: bytes, content_type: str) -> Events:
    body = body.removeprefix(_BOM)
    if "amazon.eventstream" in content_type:
        return Events(list(islice(_aws_payloads(body), MAX_EVENTS + 1)))
    if _SSE_START.match(body) or ("event-stream" in content_type and not body.lstrip().startswith((b"{", b"["))):
        return _ServerSent(body)
    if "ndjson" in content_type or _NDJSON_START.match(body):
        return Events(body.split(b"\n", MAX_EVENTS))
    value = parse(body)
    if body.count(b"[") + body.count(b"{") > MAX_NESTING:
        check_nesting(value)
    return _Document(value)
