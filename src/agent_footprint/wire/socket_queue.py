"""Which request on a Responses WebSocket each message belongs to, live and offline.

Requests on one lane are answered in order, and lanes run side by side. A steering message is input for a later reply:
the one to the next request that continues the steered reply, or else one that the server starts by itself.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from .values import Json, as_name, as_object, dig, parsed

TERMINAL = frozenset(
    ("response.completed", "response.failed", "response.incomplete", "response.cancelled", "response.done", "error")
)
STEER = "response.steer"
_CREATED = "response.created"
_STEER_ACCEPTED, _STEER_FAILED = "response.steer.accepted", "response.steer.failed"
_STEER_EVENTS = (_STEER_ACCEPTED, _STEER_FAILED, "response.steer.pending")
_LEADING_TYPE = re.compile(rb'\s*\{\s*"type"\s*:\s*"([\w.]*)"')
_NAMES_OF_NOTE = re.compile(
    b"|".join(re.escape(f'"{name}"'.encode()) for name in (_CREATED, STEER, *_STEER_EVENTS, *TERMINAL))
)
_NAMES_A_LANE = re.compile(rb'"stream_id"\s*:\s*"')


@dataclass(slots=True, eq=False)
class QueuedExchange[M]:
    """A request and its answer. Given `messages` alone, a new queue makes the same exchange of them."""

    request: M  # a `response.create`, or the last steering message where the server started the reply
    lane: str | None
    steers: list[M]  # the steering messages whose input comes before the request's
    messages: list[M]  # all that belongs to it
    events: list[M] = field(default_factory=list)
    is_answered: bool = False
    is_abandoned: bool = False  # the server went on to the next request


@dataclass(slots=True, eq=False)
class _Steer[M]:
    target: str | None  # the id of the reply that it steers
    messages: list[M]  # itself, and what the server has said about it
    is_accepted: bool = False
    id: str | None = None


class SocketQueue[M]:
    """Sorts the messages of one WebSocket into exchanges. Those that belong to none go to `on_stray`."""

    def __init__(self, on_stray: Callable[[M], object]) -> None:
        self.open: list[QueuedExchange[M]] = []  # several, where the client does not wait for its answers
        self._on_stray = on_stray
        self._steers: list[_Steer[M]] = []

    @property
    def waiting(self) -> list[M]:
        """The messages about steering that no exchange has taken yet."""
        return [message for steer in self._steers for message in steer.messages]

    def add_request(self, message: M, content: bytes) -> QueuedExchange[M]:
        fields = _fields(content) if self._steers or _NAMES_A_LANE.search(content) else {}
        steers = self._steers_of(as_name(fields.get("previous_response_id")))
        exchange = self._exchange(message, as_name(fields.get("stream_id")), steers)
        exchange.messages.append(message)
        self.open.append(exchange)
        return exchange

    def add_from_client(self, message: M, content: bytes) -> None:
        """For a message that is no request."""
        if _message_type(content) == STEER and (target := as_name(_fields(content).get("previous_response_id"))):
            self._steers.append(_Steer(target, [message]))
        elif self.open:
            self.open[-1].messages.append(message)
        else:
            self._on_stray(message)

    def add_event(self, message: M, content: bytes) -> list[QueuedExchange[M]]:
        """Returns the exchanges that the event ends."""
        kind = _message_type(content)
        if kind in _STEER_EVENTS and self._note_on_steer(message, kind, as_object(_fields(content).get("steer"))):
            return []
        if kind == _CREATED and self._steers:
            self._open_successor(_fields(content))
        exchanges = self._exchanges_on_lane(content)
        if not exchanges:
            self._on_stray(message)
            return []
        ended = []
        if kind == _CREATED and exchanges[0].is_answered and len(exchanges) > 1:
            exchanges[0].is_abandoned = True
            ended.append(exchanges.pop(0))
        exchange = exchanges[0]
        exchange.is_answered |= kind == _CREATED
        exchange.messages.append(message)
        exchange.events.append(message)
        if kind in TERMINAL:
            ended.append(exchange)
        for each in ended:
            self.open.remove(each)
        return ended

    def _exchanges_on_lane(self, event: bytes) -> list[QueuedExchange[M]]:
        if not any(exchange.lane for exchange in self.open):
            return list(self.open)
        lane = as_name(_fields(event).get("stream_id"))
        exchanges = [exchange for exchange in self.open if exchange.lane == lane]
        return exchanges if exchanges or lane else list(self.open)  # a server that knows no lanes answers in order

    def _steers_of(self, reply_id: str | None) -> list[_Steer[M]]:
        return [steer for steer in self._steers if steer.target == reply_id]

    def _exchange(self, request: M, lane: str | None, steers: list[_Steer[M]]) -> QueuedExchange[M]:
        """A new exchange, which takes those steers."""
        self._steers = [steer for steer in self._steers if steer not in steers]
        inputs = [steer.messages[0] for steer in steers if steer.messages[0] is not request]
        return QueuedExchange(request, lane, inputs, [message for steer in steers for message in steer.messages])

    def _note_on_steer(self, message: M, kind: str, named: Json) -> bool:
        """False if the event is about no steer that is waiting."""
        steer_id, candidates = as_name(named.get("id")), self._steers_of(as_name(named.get("previous_response_id")))
        by_id = [steer for steer in self._steers if steer_id and steer.id == steer_id]
        unanswered = [steer for steer in candidates if not steer.is_accepted]
        if not (found := by_id or unanswered):
            return False
        steer = found[0]
        steer.messages.append(message)
        steer.id, steer.is_accepted = steer_id, True
        if kind == _STEER_FAILED:
            self._steers.remove(steer)
            for each in steer.messages:
                self._on_stray(each)
        return True

    def _open_successor(self, created: Json) -> None:
        """Opens an exchange for the reply that `created` announces, if the server started it for steering input."""
        lane, target = as_name(created.get("stream_id")), as_name(dig(created, "response", "previous_response_id"))
        queued = [exchange for exchange in self.open if exchange.lane == lane and not exchange.is_answered]
        if target is None and not queued:
            target = self._steers[0].target
        steers = self._steers_of(target)
        steers = [steer for steer in steers if steer.is_accepted] or steers
        if steers:
            place = self.open.index(queued[0]) if queued else len(self.open)
            self.open.insert(place, self._exchange(steers[-1].messages[0], lane, steers))


def _fields(content: bytes) -> Json:
    return as_object(parsed(content))


def _message_type(content: bytes) -> str:
    """This runs before the message is forwarded, so it parses only where a glance cannot tell."""
    if match := _LEADING_TYPE.match(content):
        return match[1].decode()
    if not _NAMES_OF_NOTE.search(content):
        return ""
    return as_name(_fields(content).get("type")) or ""
