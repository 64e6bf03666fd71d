"""Which request on a Responses WebSocket each of the server's events answers, live and offline."""

import re
from collections import deque

from .values import as_object, parsed

_CREATED = "response.created"
TERMINAL = frozenset(
    ("response.completed", "response.failed", "response.incomplete", "response.cancelled", "response.done", "error")
)
_LEADING_TYPE = re.compile(rb'\s*\{\s*"type"\s*:\s*"([\w.]*)"')
_NAMES_OF_NOTE = re.compile(b"|".join(re.escape(f'"{name}"'.encode()) for name in (_CREATED, *TERMINAL)))


class TurnQueue[T]:
    def __init__(self) -> None:
        self.open: deque[T] = deque()  # several, where the client does not wait for its answers
        self._answered = False  # the first of them

    def route(self, event: bytes) -> tuple[T | None, T, bool]:
        """The turn that the server has left for the next, if any; the event's turn; and whether the event ends it."""
        kind = _event_type(event)
        abandoned = self.open.popleft() if kind == _CREATED and self._answered and len(self.open) > 1 else None
        ends = kind in TERMINAL
        self._answered = not ends and (self._answered or kind == _CREATED)
        return abandoned, self.open.popleft() if ends else self.open[0], ends


def _event_type(content: bytes) -> str | None:
    """This runs before the message is forwarded, so it parses only where a glance cannot tell."""
    if match := _LEADING_TYPE.match(content):
        return match[1].decode()
    if not _NAMES_OF_NOTE.search(content):
        return None
    kind = as_object(parsed(content)).get("type")
    return kind if isinstance(kind, str) else None
