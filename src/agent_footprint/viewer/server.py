"""The viewer's routes: the page, its questions, and a WebSocket that says when to ask again. No route names a file."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Self

from aiohttp import WSCloseCode, web

from ..errors import FootprintError
from ..harness.loopback import listen, serving
from ..render.html.page import as_json, page
from .analyst import Analyst
from .guard import Gate, add_protective_headers


class Viewer:
    """Serves in a thread of its own, from when it is entered until it is left."""

    url: str

    def __init__(self, analyst: Analyst, port: int = 0) -> None:
        self._analyst = analyst
        self._port = port
        self._pages: set[web.WebSocketResponse] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(listen(self._port))
            gate = Gate(listener.getsockname()[1])
            self.url = gate.url
            loop = stack.enter_context(serving(self._application(gate), listener))
            stack.enter_context(self._analyst.working(lambda: asyncio.run_coroutine_threadsafe(self._announce(), loop)))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _application(self, gate: Gate) -> web.Application:
        application = web.Application(middlewares=[gate.check])
        application.router.add_get(gate.prefix, self._add_slash)
        application.router.add_get(f"{gate.prefix}/", self._page)
        application.router.add_get(f"{gate.prefix}/changes", self._changes)
        application.router.add_get(f"{gate.prefix}/answers/{{kind}}", self._answer)
        application.on_response_prepare.append(add_protective_headers)
        application.on_shutdown.append(self._say_goodbye)
        return application

    async def _add_slash(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(self.url)

    async def _page(self, request: web.Request) -> web.Response:
        body = page(self._analyst.first_answers, is_served=True)
        return web.Response(body=body, content_type="text/html", charset="utf-8")

    async def _answer(self, request: web.Request) -> web.Response:
        try:
            reply = {"answer": await asyncio.wrap_future(self._analyst.ask(request.match_info["kind"], request.query))}
        except FootprintError as error:
            reply = {"error": str(error)}  # such as an old link; the page says so, and the browser logs no failure
        return web.json_response(reply, dumps=as_json)

    async def _changes(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        self._pages.add(socket)
        self._analyst.is_watched = True
        try:
            await socket.send_json(self._analyst.state)
            async for _ in socket:  # the page says nothing, and this ends when it leaves
                pass
        finally:
            self._pages.discard(socket)
            self._analyst.is_watched = bool(self._pages)
        return socket

    async def _announce(self) -> None:
        for socket in list(self._pages):
            with suppress(ConnectionError):
                await socket.send_json(self._analyst.state)

    async def _say_goodbye(self, application: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in list(self._pages)))
