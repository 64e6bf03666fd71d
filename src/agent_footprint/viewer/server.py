"""The viewer's server. It is the standard library's, whose import is quick, so that a browser can start early."""

from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import TYPE_CHECKING, Self

from ..harness.loopback import listen
from .guard import Gate
from .routes import PageHandler

if TYPE_CHECKING:
    from .analyst import Analyst

_STOP_SECONDS = 0.1


class Viewer:
    """Serves in threads of its own, from when it is entered until it is left."""

    url: str

    def __init__(self, port: int = 0) -> None:
        self._port = port
        self._analyst: Future[Analyst] = Future()
        self._running = ExitStack()

    def __enter__(self) -> Self:
        listener = listen(self._port)
        gate = Gate(listener.getsockname()[1])
        self.url = gate.url
        routes = partial(PageHandler, gate, self._analyst)
        server = ThreadingTCPServer(listener.getsockname(), routes, bind_and_activate=False)
        server.socket.close()
        server.socket, server.daemon_threads = listener, True
        Thread(target=server.serve_forever, args=(_STOP_SECONDS,), name="viewer", daemon=True).start()
        self._running.enter_context(server)
        self._running.callback(server.shutdown)
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def answer_with(self, analyst: "Analyst") -> None:
        """Until now, the page could be loaded, and its questions have waited."""
        self._running.enter_context(analyst.working())
        self._analyst.set_result(analyst)
