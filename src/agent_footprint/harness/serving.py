"""An aiohttp application in a thread of its own."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from aiohttp import web


@contextmanager
def serving(
    application: web.Application,
    listener: socket.socket,
    tls: ssl.SSLContext | None = None,
    *,
    decompress: bool = False,
) -> Iterator[asyncio.AbstractEventLoop]:
    """Without `decompress`, a request's body stays as it was sent."""
    loop = asyncio.new_event_loop()

    def run(work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, loop).result()

    with ExitStack() as stack:
        thread = threading.Thread(target=loop.run_forever, name="loopback server", daemon=True)
        thread.start()
        stack.callback(loop.close)
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        runner = web.AppRunner(
            application,
            access_log=None,
            auto_decompress=decompress,
            handler_cancellation=True,  # shows a hang-up at once
            shutdown_timeout=0.05,
        )
        run(runner.setup())
        stack.callback(lambda: run(runner.cleanup()))
        run(web.SockSite(runner, listener, ssl_context=tls).start())
        yield loop
