"""The tap for a Streamable HTTP server: a loopback address that stands for the server's URL.

It adds the server's headers itself, so that they never reach the client's config, and logs none.
"""

import re
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from ..wire.events import sse_data
from .loopback import HOST, listen
from .serving import serving
from .tap import ByteTally, TapLog

_PER_HOP = {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "origin"}
# aiohttp decodes bodies, and a challenge would send the client off to log in.
_NOT_FORWARDED = _PER_HOP | {"accept-encoding", "content-encoding", "www-authenticate"}
_END_OF_EVENT = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_MAX_REDIRECTS = 5


class HttpTap:
    """A context manager that serves `url`, passes each request on to the server, and logs both sides."""

    def __init__(self, url: str, headers: Mapping[str, str], log_path: Path) -> None:
        self._target, self._headers = URL(url), headers
        self._log = TapLog(log_path, "http")
        # Other users of this machine can reach the port, but must not borrow the headers.
        self._path = f"/{secrets.token_hex(16)}"

    def __enter__(self) -> Self:
        application = web.Application(client_max_size=0)
        application.router.add_route("*", self._path, self._handle)
        application.cleanup_ctx.append(self._open_session)
        with ExitStack() as stack:
            stack.callback(self._log.end, ByteTally(), ByteTally())
            listener = stack.enter_context(listen(0))
            self.port: int = listener.getsockname()[1]
            self.url = f"http://{HOST}:{self.port}{self._path}"
            stack.enter_context(serving(application, listener, decompress=True))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    async def _open_session(self, application: web.Application) -> AsyncIterator[None]:
        local = self._target.host in ("localhost", "127.0.0.1", "::1")
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), trust_env=not local) as self._session:
            yield

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        body, client, server = await request.read(), ByteTally(), ByteTally()
        client.read(body)
        if body:
            self._log.frame("client", body, len(body))
        try:
            client.written(body)
            async with await self._send(request, body) as upstream:
                if upstream.status >= 300 and request.method == "POST":
                    self._log.write("http_error", cause=f"answered HTTP {upstream.status}")
                return await self._relay(upstream, request, server)
        except (aiohttp.ClientError, ValueError) as error:  # ValueError: a header or a Location that is not valid
            # The exception's own text can hold the URL's query.
            reason = type(error).__name__
            if isinstance(error, aiohttp.ClientConnectorError) and error.os_error.strerror:
                reason = error.os_error.strerror
            self._log.write("http_error", cause=f"could not be reached: {reason}")
            return web.Response(status=502)
        finally:
            self._log.write("exchange", client=client.totals(), server=server.totals())

    async def _send(self, request: web.Request, body: bytes) -> aiohttp.ClientResponse:
        headers = _end_to_end(request.headers)
        headers.update(self._headers)
        url = self._target
        for _ in range(_MAX_REDIRECTS):
            response = await self._session.request(
                request.method, url, headers=headers, data=body or None, allow_redirects=False
            )
            # Many servers redirect /mcp to /mcp/. The headers must not follow to another origin.
            url = url.join(URL(response.headers.get("Location", "")))
            if response.status not in (307, 308) or url.origin() != self._target.origin():
                break
            response.close()
        return response

    async def _relay(
        self, upstream: aiohttp.ClientResponse, request: web.Request, tally: ByteTally
    ) -> web.StreamResponse:
        headers = _end_to_end(upstream.headers)
        headers.popall("Location", None)
        response = web.StreamResponse(status=upstream.status, headers=headers)
        await response.prepare(request)
        streamed, pending = upstream.content_type == "text/event-stream", bytearray()
        try:
            async for chunk in upstream.content.iter_any() if streamed else _whole(upstream):
                tally.read(chunk)
                if streamed:
                    self._log_events(pending, chunk)
                else:
                    is_message = upstream.ok or (upstream.content_type == "application/json" and b'"jsonrpc"' in chunk)
                    self._log.frame("server", chunk if is_message and upstream.status != 202 else None, len(chunk))
                tally.written(chunk)
                await response.write(chunk)
        except ConnectionResetError:
            pass  # the client has left
        finally:
            if pending:
                self._log.frame("server", None, len(pending))
        return response

    def _log_events(self, pending: bytearray, chunk: bytes) -> None:
        """Log each event that `chunk` completes as a frame, and leave the rest in `pending`."""
        start, searched = 0, max(len(pending) - 3, 0)  # an event's end may straddle chunks
        pending += chunk
        for end in _END_OF_EVENT.finditer(pending, searched):
            lines = pending[start : end.start()].splitlines()
            self._log.frame("server", sse_data(b"\n".join(lines)), end.end() - start)
            start = end.end()
        del pending[:start]


async def _whole(upstream: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    if body := await upstream.read():
        yield body


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _NOT_FORWARDED)
