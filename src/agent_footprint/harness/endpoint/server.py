"""The endpoint as a context manager: aiohttp on a loopback port, in a thread of its own."""

import asyncio
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from aiohttp import web

from ...errors import FootprintError
from ...formats.endpoint_scenario import DEFAULT_MAX_REQUESTS, DEFAULT_MODELS
from .director import Director, fitting_answer
from .model import IncomingRequest, Script, ServedExchange
from .routes import Routes

HOST = "127.0.0.1"


class Endpoint:
    """Answers turns from `script`, and side requests, warm-ups and compactions by itself.

    With `on_end`, each finished exchange goes there instead of into `log`. With `websocket=False`, an upgrade is
    refused. With `tls=True`, clients must trust `ca_file`.
    """

    url: str
    port: int
    ca_file: Path | None = None

    def __init__(
        self,
        script: Script = fitting_answer,
        *,
        port: int = 0,
        max_requests: int | None = DEFAULT_MAX_REQUESTS,
        models: Sequence[str] = DEFAULT_MODELS,
        websocket: bool = True,
        tls: bool = False,
        on_end: Callable[[ServedExchange], None] | None = None,
    ) -> None:
        self.port = port
        self.log: list[ServedExchange] = []
        self._tls = tls
        self._director = Director(script, max_requests)
        self._routes = Routes(
            self._director,
            models=models,
            websocket=websocket,
            on_start=_ignore if on_end else self.log.append,
            on_end=on_end or _ignore,
        )

    @property
    def requests(self) -> list[IncomingRequest]:
        """The model requests so far, of every kind."""
        return [served.incoming for served in list(self.log) if served.incoming]

    @property
    def problems(self) -> list[str]:
        """Why requests were refused: the cap, or an exception in the script."""
        return self._director.problems

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(self.port))
            self.port = listener.getsockname()[1]
            self.url = f"{'https' if self._tls else 'http'}://{HOST}:{self.port}"
            context = None
            if self._tls:
                from .tls import loopback_tls

                context, self.ca_file = loopback_tls(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            self._start_loop(stack)
            runner = web.AppRunner(
                self._routes.application(),
                access_log=None,
                auto_decompress=False,  # the digest is of the body as it was sent
                handler_cancellation=True,  # shows a hang-up at once
                shutdown_timeout=0.05,
            )
            self._run(runner.setup())
            stack.callback(lambda: self._run(runner.cleanup()))
            self._run(web.SockSite(runner, listener, ssl_context=context).start())
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start_loop(self, stack: ExitStack) -> None:
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, name="scripted endpoint", daemon=True)
        thread.start()
        stack.callback(self._loop.close)
        stack.callback(thread.join)
        stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise FootprintError(f"cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}") from None


def _ignore(served: ServedExchange) -> None:
    pass
