"""Splits a Responses WebSocket into exchanges as its messages pass."""

import re
from typing import Any, NamedTuple

from mitmproxy.websocket import WebSocketMessage

from .. import dialects
from ..dialects import unread
from ..formats import tags
from ..wire import flows
from ..wire.socket_queue import QueuedExchange, SocketQueue

_CREATE = re.compile(rb'"type"\s*:\s*"response\.create"')
_STRAYS_KEPT = 16
_BATCH_BYTES = 1 << 20
_END_OF_ANSWER = re.compile(rb'"response\.done"|"turnComplete"')


class _Passed(NamedTuple):
    message: WebSocketMessage  # as it will be forwarded
    received: bytes


class SocketExchange:
    """One request on a WebSocket and what followed it."""

    def __init__(self, queued: QueuedExchange[_Passed]) -> None:
        self.create, self.create_received = queued.request
        self.messages = [passed.message for passed in queued.messages]  # all that is saved with it, strays included
        self.events_received = [event.received for event in queued.events]
        self.events_forwarded = [content for event in queued.events for content in _as_forwarded(event.message)]
        self.abandoned = queued.is_abandoned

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
        self._queue = SocketQueue[_Passed](on_stray=lambda passed: self._add_stray(passed.message))
        self._stray_bytes = 0
        self.strays: list[WebSocketMessage] = []  # outside any exchange; saved in front of the next one
        self.seen_any = False
        self.unread_api = unread.socket_api(path)  # all of whose messages are strays

    def add(self, message: WebSocketMessage, received: bytes) -> list[SocketExchange]:
        """Takes a message as it will be forwarded, with what it held on arrival. Returns the exchanges that it ends."""
        passed, content = _Passed(message, received), received or message.content
        if self.unread_api:
            self._add_stray(message)
        elif not message.from_client:
            return [SocketExchange(queued) for queued in self._queue.add_event(passed, content)]
        elif self._is_request(content):
            queued = self._queue.add_request(passed, content)
            queued.messages[:0] = [_Passed(stray, b"") for stray in self.take_strays()]
            self.seen_any = True
        else:
            self._queue.add_from_client(passed, content)
        return []

    @property
    def is_busy(self) -> bool:
        return bool(self._queue.open)

    @property
    def open(self) -> list[SocketExchange]:
        return [SocketExchange(queued) for queued in self._queue.open]

    @property
    def unplaced(self) -> list[WebSocketMessage]:
        """The messages that no exchange holds."""
        return self.strays + [passed.message for passed in self._queue.waiting]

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


def _as_forwarded(message: WebSocketMessage) -> list[bytes]:
    return [] if message.dropped else [message.content]
