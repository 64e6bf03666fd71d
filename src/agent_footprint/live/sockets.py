"""Splits a Responses WebSocket into exchanges as its messages pass."""

import re
from dataclasses import dataclass, field
from typing import Any

from mitmproxy.websocket import WebSocketMessage

from .. import dialects
from ..dialects import unread
from ..formats import tags
from ..wire import flows
from ..wire.turn_queue import TurnQueue

_CREATE = re.compile(rb'"type"\s*:\s*"response\.create"')
_STRAYS_KEPT = 16
_BATCH_BYTES = 1 << 20
_END_OF_ANSWER = re.compile(rb'"response\.done"|"turnComplete"')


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
    """Gives each message of one WebSocket to the exchange that it belongs to.

    With `model_only`, it holds on to nothing that will not be saved.
    """

    def __init__(self, path: str, *, model_only: bool = False) -> None:
        self._on_model_path = dialects.by_path(path) is not None
        self._model_only = model_only
        self._queue = TurnQueue[SocketExchange]()
        self._stray_bytes = 0
        self.open = self._queue.open
        self.strays: list[WebSocketMessage] = []  # outside any exchange; saved in front of the next one
        self.seen_any = False
        self.unread_api = unread.socket_api(path)  # all of whose messages are strays

    def add(self, message: WebSocketMessage, received: bytes) -> list[SocketExchange]:
        """Takes a message as it will be forwarded, with what it held on arrival. Returns the exchanges that it ends."""
        content = received or message.content
        if message.from_client and self._is_request(content):
            self.open.append(SocketExchange(message, received, [*self.take_strays(), message]))
            self.seen_any = True
        elif not self.open:
            self._add_stray(message)
        elif message.from_client:
            self.open[-1].messages.append(message)
        else:
            return self._add_event(message, received)
        return []

    @property
    def has_batch(self) -> bool:
        """Whether it is time to save the messages of an API that we cannot split into exchanges."""
        if not self.unread_api or not self.strays:
            return False
        return self._stray_bytes >= _BATCH_BYTES or bool(_END_OF_ANSWER.search(self.strays[-1].content))

    def take_strays(self) -> list[WebSocketMessage]:
        strays, self.strays, self._stray_bytes = self.strays, [], 0
        return strays

    def _is_request(self, content: bytes) -> bool:
        if self.unread_api:
            return False
        # A request that cannot be read must not vanish, but the path alone does not make one worth saving.
        if self.seen_any or (self._on_model_path and not self._model_only):
            return flows.is_request(content)
        return bool(_CREATE.search(content))

    def _add_stray(self, message: WebSocketMessage) -> None:
        if self.unread_api or not self._model_only:
            self.strays.append(message)
            self._stray_bytes += len(message.content)
        elif self.seen_any:
            self.strays = [*self.strays[1 - _STRAYS_KEPT :], message]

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
