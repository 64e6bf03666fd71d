"""Splits a Responses WebSocket into exchanges as its messages pass."""

from dataclasses import dataclass, field
from typing import Any

from mitmproxy.websocket import WebSocketMessage

from .. import dialects
from ..formats import tags
from ..wire import flows
from ..wire.turn_queue import TurnQueue


@dataclass(slots=True)
class SocketExchange:
    """One `response.create` and what followed it."""

    create: WebSocketMessage
    create_received: bytes
    messages: list[WebSocketMessage]  # all that is saved with it, strays included
    events_received: list[bytes] = field(default_factory=list)
    events_forwarded: list[bytes] = field(default_factory=list)
    abandoned: bool = False  # the server went on to the client's next request

    def seals(self) -> dict[str, Any]:
        return {
            "request": tags.seal([self.create_received], _as_forwarded(self.create)),
            "response": tags.seal(self.events_received, self.events_forwarded),
        }


class SocketSplitter:
    """Gives each message of one WebSocket to the exchange that it belongs to."""

    def __init__(self, path: str) -> None:
        self._on_model_path = dialects.by_path(path) is not None
        self._queue = TurnQueue[SocketExchange]()
        self.open = self._queue.open
        self.strays: list[WebSocketMessage] = []  # outside any exchange; saved in front of the next one
        self.seen_any = False

    def add(self, message: WebSocketMessage, received: bytes) -> list[SocketExchange]:
        """Takes a message as it will be forwarded, with what it held on arrival. Returns the exchanges that it ends."""
        content = received or message.content
        if message.from_client and self._is_request(content):
            self.open.append(SocketExchange(message, received, [*self.strays, message]))
            self.strays, self.seen_any = [], True
        elif not self.open:
            self.strays.append(message)
        elif message.from_client:
            self.open[-1].messages.append(message)
        else:
            return self._add_event(message, received)
        return []

    def _is_request(self, content: bytes) -> bool:
        # On any other socket, a message that cannot be read is none of our business.
        return (self._on_model_path or self.seen_any or b'"response.create"' in content) and flows.is_request(content)

    def _add_event(self, message: WebSocketMessage, received: bytes) -> list[SocketExchange]:
        abandoned, exchange, is_last = self._queue.route(received or message.content)
        exchange.messages.append(message)
        exchange.events_received.append(received)
        exchange.events_forwarded += _as_forwarded(message)
        finished = []
        if abandoned:
            abandoned.abandoned = True
            finished.append(abandoned)
        if is_last:
            finished.append(exchange)
        return finished


def _as_forwarded(message: WebSocketMessage) -> list[bytes]:
    return [] if message.dropped else [message.content]
