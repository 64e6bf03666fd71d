"""Parses a request in slices between the event loop's other work.

A history that is new takes long enough to stall every stream. A thread stalls them too, because the loop has to win
the interpreter back from it after each system call.
"""

import asyncio
import math
from concurrent.futures import Future
from time import monotonic

from ..model import Request
from ..sources.parser import Pausing

_SLICE_SECONDS = 0.002
_BACKGROUND_SLICE_SECONDS = 0.0003  # while nothing waits for the result
_LOOP_ROUNDS = 3  # the one that we are in, one for a chunk to be received, and one for it to be forwarded


async def let_streams_pass() -> None:
    """Yields to the event loop for long enough that a chunk which has arrived is forwarded.

    A loop that is busy forwards chunks in every round, and there more rounds would only hold up the caller's stream.
    """
    deadline = monotonic() + _SLICE_SECONDS
    for _ in range(_LOOP_ROUNDS):
        await asyncio.sleep(0)
        if monotonic() > deadline:
            return


class ParseJob:
    """The parsing of one request, which can run in the background or be finished at once."""

    def __init__(self, parsing: Pausing[Request | None], queue: asyncio.Lock) -> None:
        self._parsing = parsing
        self._queue = queue  # long jobs alternate, so that a stream waits for one slice and not for one of each
        self._outcome = Future[Request | None]()
        self._slice_seconds = _BACKGROUND_SLICE_SECONDS
        self._task: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        self._task = self._task or asyncio.create_task(self._run())
        return self._task

    async def wait(self) -> None:
        self._slice_seconds = _SLICE_SECONDS
        if not self._outcome.done():
            await self.start()

    def result(self) -> Request | None:
        """Does at once whatever is left."""
        self._advance(math.inf)
        return self._outcome.result()

    async def _run(self) -> None:
        await let_streams_pass()
        self._advance(self._slice_seconds)
        while not self._outcome.done():
            async with self._queue:
                await let_streams_pass()
                self._advance(self._slice_seconds)

    def _advance(self, seconds: float) -> None:
        deadline = monotonic() + seconds
        try:
            while not self._outcome.done() and monotonic() < deadline:
                next(self._parsing)
        except StopIteration as end:
            self._outcome.set_result(end.value)
        except Exception as error:
            self._outcome.set_exception(error)
