"""HAR files, with each writer's habits undone. mitmproxy's reader drops WebSocket messages and garbles streams."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO

from ..wire import flows
from ..wire.decoding import decode
from ..wire.exchange import Exchange
from ..wire.limits import Unreadable
from ..wire.sizes import utf8
from ..wire.values import Json, as_count, as_list, as_name, as_object, as_objects, as_text, as_time, parsed, seconds
from .base import Position
from .capture import Capture
from .compression import opened
from .har_entries import HarEntries

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff|[\s\0])*\{")
_URL = re.compile(r"(?:\w+://(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)[^/?#]*)?([^#]*)")
_BINARY_OPCODE = 2
_ABORTED = re.compile("ERR_ABORTED|NS_BINDING_ABORTED|Client disconnected")


class HarCapture(Capture):
    """A HAR file, from a browser, mitmproxy or another proxy."""

    suffixes = (".har",)

    @staticmethod
    def claims(start: bytes) -> bool:
        return starts_like_json(start)

    def records(self, file: IO[bytes], start: Position) -> Iterator[tuple[list[Exchange], Position]]:
        entries = HarEntries(file, self._first_bytes, start.offset)
        for number, (entry, end) in enumerate(entries, start.records + 1):
            yield list(_exchanges(entry, f"entry-{number}")), Position(end, number)

    @cached_property
    def _first_bytes(self) -> bytes:
        with opened(self.path) as file:
            return file.read(4)


def starts_like_json(start: bytes) -> bool:
    return bool(_JSON_START.match(start))


def _exchanges(entry: Json, flow_id: str) -> Iterator[Exchange]:
    request, response = as_object(entry.get("request")), as_object(entry.get("response"))
    url = _URL.match(as_name(request.get("url")) or "")
    request_headers, response_headers = _headers(request), _headers(response)
    error = as_name(response.get("_error") or entry.get("_error"))
    exchange = Exchange(
        flow_id=flow_id,
        method=as_text(request.get("method")).upper(),
        host=(url and url[1]) or "",
        path=url[2] if url else "",
        request_headers=request_headers,
        request_body=_body(as_object(request.get("postData")), request_headers),
        status=_status(response.get("status")),
        response_headers=response_headers,
        response_body=_body(as_object(response.get("content")), response_headers),
        error=error,
        client_left=bool(_ABORTED.search(error)) if error else None,
        decoded=True,
        wire_size=as_count(request.get("bodySize")) or None,
    )
    _add_times(exchange, entry)
    if "_webSocketMessages" in entry:
        yield from flows.socket_exchanges(exchange, map(_message, as_objects(entry["_webSocketMessages"])))
    else:
        yield exchange


def _status(written: object) -> int | None:
    """Some writers put it in quotes. Zero stands for no response."""
    return as_count(parsed(written) if isinstance(written, str) else written) or None


def _headers(message: Json) -> dict[str, str]:
    fields = as_objects(message.get("headers"))
    return flows.header_map((as_name(field.get("name")), as_name(field.get("value"))) for field in fields)


def _add_times(exchange: Exchange, entry: Json) -> None:
    exchange.started_at = seconds(entry.get("startedDateTime"))
    if exchange.started_at is None or exchange.status is None:
        return
    # Connecting comes before the start in mitmproxy's files and after it in a browser's, so it is left out.
    send, wait, receive = (as_time(as_object(entry.get("timings")).get(name)) for name in ("send", "wait", "receive"))
    if wait is not None:
        exchange.first_byte_at = exchange.started_at + ((send or 0) + wait) / 1000
        exchange.ended_at = None if receive is None else exchange.first_byte_at + receive / 1000


def _message(message: Json) -> flows.Message:
    data = as_text(message.get("data"))
    content = _base64(data) if message.get("opcode") == _BINARY_OPCODE else utf8(data)
    return flows.Message(message.get("type") == "send", content, as_time(message.get("time")))


def _body(content: Json, headers: dict[str, str]) -> bytes | None:
    text = content.get("text")
    if not isinstance(text, str) or not text:
        return None
    if content.get("_isBinary"):
        return _decoded(b"".join(map(_hex, _chunks(text))), headers)
    if "base64" in (content.get("encoding"), content.get("_encoding")):
        return _decoded(b"".join(map(_base64, _chunks(text))), headers)
    media_type = headers.get("content-type", "").lower()
    if not text.isascii() and "json" not in media_type and "utf" not in media_type:
        # With no charset named, mitmproxy and browsers read UTF-8 as one byte per character.
        for guess in ("latin-1", "cp1252"):
            with suppress(UnicodeError):
                return text.encode(guess).decode().encode()
    return utf8(text)


def _chunks(text: str) -> list[str]:
    """Polly stores a binary body as a JSON array of its chunks."""
    chunks = parsed(text, [text]) if text.startswith("[") else [text]
    return [as_text(chunk) for chunk in as_list(chunks)]


def _decoded(body: bytes, headers: dict[str, str]) -> bytes:
    """The format asks for decoded bodies, but Polly keeps them as they were sent."""
    with suppress(Unreadable):
        return bytes(decode(body, headers.get("content-encoding"))) or body
    return body


def _base64(text: str) -> bytes:
    try:
        return base64.b64decode(text + "==")
    except ValueError:
        return utf8(text)


def _hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return _base64(text)
