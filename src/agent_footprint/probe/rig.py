"""The scripted endpoint behind mitmdump. Starting mitmdump takes longer than a run, so runs take turns on one."""

import io
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from ..harness.endpoint import Answer, Endpoint, IncomingRequest, Script, fitting_answer
from ..harness.proxy import Proxy
from ..sources.flow import read_record

_SAVE_SECONDS = 10
_POLL_SECONDS = 0.01


class Rig:
    """Each run gets its own script and its own capture: the flows that the proxy saved during its turn."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._proxy: Proxy | None = None
        self._script: Script = fitting_answer
        self._allowed = 0
        self._offset = 0
        self.problems: list[str] = []  # of the last run

    @contextmanager
    def turn(self, script: Script, capture: Path, max_requests: int) -> Iterator[Proxy]:
        proxy = self._proxy or self._start()
        self._script, self._allowed, self.problems = script, max_requests, []
        self._endpoint.log.clear()
        try:
            yield proxy
        finally:
            saved = self._wait_for_flows(proxy)
            self.problems += self._endpoint.problems
            self._endpoint.problems.clear()
            self._offset += len(saved)
            capture.write_bytes(saved)

    def reset(self) -> None:
        """Stop the proxy. After a run that went wrong, a late flow must not end up in the next one's capture."""
        self._stack.close()
        self._proxy, self._offset = None, 0

    def _start(self) -> Proxy:
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="footprint-")))
        self._endpoint = self._stack.enter_context(Endpoint(self._answer, max_requests=None, websocket=False))
        self._proxy = self._stack.enter_context(Proxy(folder / "runs.flow", self._endpoint.url))
        return self._proxy

    def _answer(self, incoming: IncomingRequest) -> Answer:
        if len(self._endpoint.log) <= self._allowed:
            return self._script(incoming)
        self.problems = [f"the client made more than {self._allowed} requests"]
        return Answer(self.problems[0], status=400)

    def _wait_for_flows(self, proxy: Proxy) -> bytes:
        deadline = time.monotonic() + _SAVE_SECONDS
        while True:
            with proxy.capture.open("rb") as file:
                file.seek(self._offset)
                flows, saved = _whole_flows(file.read())
            if flows >= len(self._endpoint.log) or time.monotonic() > deadline:
                return saved
            time.sleep(_POLL_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()


def _whole_flows(data: bytes) -> tuple[int, bytes]:
    file, flows, end = io.BytesIO(data), 0, 0
    with suppress(EOFError):
        while read_record(file):
            flows, end = flows + 1, file.tell()
    return flows, data[:end]
