"""Exchanges from the state of a mitmproxy flow, as `flow.get_state()` gives it and a .flow file holds it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from . import mitmproxy_internals
from .events import parse
from .exchange import Exchange
from .limits import Unreadable
from .socket_queue import QueuedExchange, SocketQueue
from .values import Json, as_count, as_name, as_object, as_text, as_time


class Message(NamedTuple):
    """One message on a WebSocket."""

    from_client: bool
    content: bytes
    at: float | None


def exchanges(state: Json) -> Iterator[Exchange]:
    """One exchange for an HTTP flow, one for each request on a WebSocket, and none for other kinds."""
    if state.get("type") != "http":
        return
    request, response, error = state["request"], state.get("response") or {}, state.get("error") or {}
    tag = as_object(state.get("metadata")).get("footprint")
    exchange = Exchange(
        flow_id=as_name(state["id"]) or "",
        method=_text(request["method"]).upper(),
        host=_text(request["host"]),
        path=_text(request["path"]),
        request_headers=header_map(request["headers"]),
        request_body=_body(request["content"]),
        status=as_count(response["status_code"]) if response else None,
        response_headers=header_map(response.get("headers", ())),
        response_body=_body(response.get("content")),
        error=as_name(error.get("msg")),
        client_port=_client_port(state),
        started_at=as_time(request["timestamp_start"]),
        first_byte_at=as_time(response.get("timestamp_start")),
        ended_at=as_time(response.get("timestamp_end") or error.get("timestamp")),
        tag=tag if isinstance(tag, dict) else None,
    )
    if not (socket := state.get("websocket")):
        exchange.client_left = mitmproxy_internals.client_left(exchange.error or "", state)
        yield exchange
        return
    exchange.client_left = socket["closed_by_client"] is True
    if socket["closed_by_client"] is False:
        exchange.error = exchange.error or f"the upstream closed the WebSocket with code {socket['close_code']}"
    # A message is (type, from_client, content, timestamp, dropped, injected).
    messages = (Message(bool(m[1]), bytes(_body(m[2]) or b""), as_time(m[3])) for m in socket["messages"] if not m[4])
    found = list(socket_exchanges(exchange, messages))
    if not found and "unread_api" in (exchange.tag or {}):
        found = [exchange]  # a voice session may have no message that looks like a request
    yield from found


def socket_exchanges(handshake: Exchange, messages: Iterable[Message]) -> Iterator[Exchange]:
    """Each request on a WebSocket, with the server's messages that answer it."""
    queue = SocketQueue[Message](on_stray=lambda message: None)
    for message in messages:
        if not message.from_client:
            for queued in queue.add_event(message, message.content):
                yield _socket_exchange(handshake, queued)
        elif is_request(message.content):
            queue.add_request(message, message.content)
        else:
            queue.add_from_client(message, message.content)
    for queued in queue.open:
        yield _socket_exchange(handshake, queued)


def _socket_exchange(handshake: Exchange, queued: QueuedExchange[Message]) -> Exchange:
    exchange = replace(
        handshake,
        request_body=queued.request.content,
        response_body=None,
        wire_size=None,
        events=[event.content for event in queued.events],
        steers=[steer.content for steer in queued.steers],
        started_at=queued.request.at,
        first_byte_at=queued.events[0].at if queued.events else None,
        ended_at=queued.events[-1].at if queued.events else None,
    )
    return replace(exchange, client_left=True, error=None) if queued.is_abandoned else exchange


def is_request(message: bytes) -> bool:
    """True for `response.create`, and for a message that cannot be read, which must not vanish."""
    if b'"response.create"' in message:
        return True
    try:
        return "type" not in as_object(parse(message))
    except Unreadable:
        return True


def header_map(fields: Iterable[Any]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in fields:
        name, value = _text(raw_name).lower(), _text(raw_value)
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _client_port(state: Json) -> int | None:
    address = as_object(state.get("client_conn")).get("peername")
    return as_count(address[1]) if isinstance(address, list | tuple) and len(address) > 1 else None


def _text(value: Any) -> str:
    return as_text(value) or (str(value, "utf-8", "replace") if isinstance(value, bytes | memoryview) else "")


def _body(value: Any) -> bytes | memoryview | None:
    return value if isinstance(value, bytes | memoryview) else None
