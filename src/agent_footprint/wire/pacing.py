"""How fast the proxy reads from one connection: never so fast that other streams wait, or that data piles up."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple


class _Turn(NamedTuple):
    """One connection's share of a round of the event loop."""

    seconds: float
    smallest_piece: int


# Every stream waits for a whole round, so one that is only a few events behind takes short turns. They would waste
# time on an upload or a download.
_SHORT_TURN, _LONG_TURN = _Turn(0.00015, 256), _Turn(0.001, 1 << 10)
_FAR_BEHIND_BYTES = 8 << 10
_FIRST_PIECE = 512

_BACKLOG_BYTES = 1 << 20
_LOOK_EVERY_BYTES = 256 << 10
_PAUSE_SECONDS = 0.005
_MOST_PAUSES = 200  # an HTTP/2 connection must be read on, or two peers could wait for each other for ever


class PacedReader:
    """Stands in for a connection's reader. `backlog` gives the bytes that were read and have not left yet.

    mitmproxy alone handles all that a connection has received before it turns to the next. That can be a quarter of a
    megabyte of a download, or hundreds of events, and every other stream stands still meanwhile.
    """

    def __init__(self, reader: Any, backlog: Callable[[], int]) -> None:
        self._reader = reader
        self._backlog = backlog
        self._since_last_look = 0
        self._piece = _FIRST_PIECE
        self._filled_at: float | None = None  # when the last read ended, if it may have left more behind

    async def read(self, size: int) -> bytes:
        try:
            return await self._next_piece(size)
        except (OSError, asyncio.CancelledError):
            # Once a connection is reset, asyncio hides what had arrived before, which may be the end of a reply.
            # mitmproxy also cancels the reading of such a connection, and does so again after this last piece.
            arrived = self._arrived
            if not arrived or not self._reader.exception():
                raise
            rest = bytes(arrived)
            arrived.clear()
            return rest

    @property
    def _arrived(self) -> bytearray:
        """What has been received and not read yet."""
        return getattr(self._reader, "_buffer", bytearray())

    async def _next_piece(self, size: int) -> bytes:
        if self._filled_at is not None:
            self._fit_piece(monotonic() - self._filled_at, size)
            await asyncio.sleep(0)
        if self._since_last_look >= _LOOK_EVERY_BYTES:
            await self._let_backlog_leave()
        data: bytes = await self._reader.read(self._piece)
        self._since_last_look += len(data)
        self._filled_at = monotonic() if len(data) == self._piece else None
        return data

    def _fit_piece(self, seconds_for_last: float, most: int) -> None:
        turn = _SHORT_TURN if len(self._arrived) < _FAR_BEHIND_BYTES else _LONG_TURN
        if seconds_for_last < turn.seconds:
            self._piece = min(self._piece * 2, most)
        elif seconds_for_last > 2 * turn.seconds:
            self._piece //= 2
        self._piece = max(self._piece, turn.smallest_piece)

    async def _let_backlog_leave(self) -> None:
        """mitmproxy waits only for a full socket. It queues without a limit while it connects, or while an HTTP/2
        peer's window is shut."""
        self._since_last_look = 0
        for _ in range(_MOST_PAUSES):
            if self._backlog() < _BACKLOG_BYTES:
                return
            await asyncio.sleep(_PAUSE_SECONDS)
