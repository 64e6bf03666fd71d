"""The endpoint's request handler."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from aiohttp import WSMsgType, web

from ...formats.tags import ENDPOINT_DIGEST_HEADER
from ...sources.parser import Reader
from ...wire.exchange import SCRIPTED_HEADER
from .delivery import json_response, over_http, over_websocket
from .dialects import DIALECTS
from .dialects.base import Dialect, compact
from .director import Director
from .model import Seen
from .reading import BadRequest, decoded, plausible_tokens, read

MAX_BODY_BYTES = 256 << 20

_COUNT_ROUTES = {"/responses/input_tokens": "responses", "/count_tokens": "anthropic", ":countTokens": "gemini"}
_MODELS_ROUTE = re.compile(r"/models(?:/([^:]+))?/?$")
_SEEN = web.RequestKey("seen", Seen)


class Routes:
    def __init__(
        self,
        director: Director,
        *,
        models: Sequence[str],
        websocket: bool,
        on_start: Callable[[Seen], None],
        on_end: Callable[[Seen], None],
    ) -> None:
        self._director = director
        self._reader = Reader(keep_content=True)
        self._models = list(models)
        self._websocket = websocket
        self._on_start = on_start
        self._on_end = on_end

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        app.on_response_prepare.append(_mark)
        return app

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        upgrade = request.headers.get("Upgrade", "").lower() == "websocket"
        if upgrade and self._websocket:
            return await self._serve_websocket(request)
        with self._logged(request, await request.read()) as seen:
            request[_SEEN] = seen
            dialect = _speaker(seen)
            if upgrade:  # on a 426, and on no other status, Codex falls back to HTTP at once
                return json_response(seen, dialect.error(426, "this endpoint takes no WebSocket"), 426)
            try:
                response = await self._post(request, seen) if request.method == "POST" else self._get(request, seen)
            except BadRequest as error:
                return json_response(seen, dialect.error(400, str(error)), 400)
            if response is not None:
                return response
            return json_response(seen, dialect.error(404, f"no scripted route: {request.method} {request.path}"), 404)
        return web.Response()  # the client has left

    def _get(self, request: web.Request, seen: Seen) -> web.Response | None:
        if not (match := _MODELS_ROUTE.search(request.path)):
            return None
        dialect = _speaker(seen)
        return json_response(seen, dialect.model_entry(match[1]) if match[1] else dialect.model_list(self._models))

    async def _post(self, request: web.Request, seen: Seen) -> web.StreamResponse | None:
        for route, name in _COUNT_ROUTES.items():
            if request.path.endswith(route):
                return json_response(seen, DIALECTS[name].token_count(plausible_tokens(decoded(seen))))
        asked = seen.asked = read(self._reader, seen, websocket=False)
        if asked is None:
            return None
        seen.answer, stamp = self._director.answer(asked)
        return await over_http(request, seen, asked, seen.answer, stamp)

    async def _serve_websocket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_BODY_BYTES)
        await socket.prepare(request)
        # Answers go out from a task of their own, so that a close is seen in the middle of one.
        inbox: asyncio.Queue[bytes] = asyncio.Queue()
        answering = asyncio.create_task(self._answer_messages(request, socket, inbox))
        try:
            async for message in socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    inbox.put_nowait(message.data.encode() if message.type == WSMsgType.TEXT else message.data)
        finally:
            answering.cancel()
        return socket

    async def _answer_messages(
        self, request: web.Request, socket: web.WebSocketResponse, inbox: asyncio.Queue[bytes]
    ) -> None:
        while True:
            with self._logged(request, await inbox.get()) as seen:
                try:
                    asked = read(self._reader, seen, websocket=True)
                    if asked is None or asked.body.get("type") != "response.create":
                        raise BadRequest("expected a response.create message on a Responses route")
                except BadRequest as error:
                    seen.status = 400
                    problem = DIALECTS["responses"].error(400, str(error))
                    await socket.send_str(compact({"type": "error", "status": 400, **problem}))
                    continue
                seen.asked = asked
                seen.answer, stamp = self._director.answer(asked)
                await over_websocket(request, socket, seen, asked, seen.answer, stamp)

    @contextmanager
    def _logged(self, request: web.Request, raw: bytes) -> Iterator[Seen]:
        headers = {name.lower(): value for name, value in request.headers.items()}
        seen = Seen(request.method, request.raw_path, headers, raw, hashlib.sha256(raw).hexdigest(), time.time())
        self._on_start(seen)
        try:
            yield seen
        except ConnectionError:
            seen.hung_up = True
        except asyncio.CancelledError:
            seen.hung_up = True
            raise
        finally:
            seen.ended_at = time.time()
            self._on_end(seen)


async def _mark(request: web.Request, response: web.StreamResponse) -> None:
    response.headers[SCRIPTED_HEADER] = "1"
    if seen := request.get(_SEEN):
        response.headers[ENDPOINT_DIGEST_HEADER] = seen.sha256


def _speaker(seen: Seen) -> Dialect:
    """The dialect of a request that has no body to tell it by."""
    if "anthropic-version" in seen.headers or "/messages" in seen.path:
        return DIALECTS["anthropic"]
    return DIALECTS["gemini" if "x-goog-api-key" in seen.headers or "/v1beta/" in seen.path else "responses"]
