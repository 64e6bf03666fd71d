"""The endpoint's request handler."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from aiohttp import WSMsgType, web

from ...formats.tags import ENDPOINT_DIGEST_HEADER
from ...wire.exchange import SCRIPTED_HEADER
from .delivery import json_response, over_http, over_websocket
from .dialects import REPLY_WRITERS
from .dialects.base import ReplyWriter, compact
from .director import Director
from .model import ServedExchange
from .reading import BadRequest, decoded, plausible_tokens, read

_MAX_RECEIVED_BYTES = 256 << 20  # above the reader's limit, whose refusal is in the dialect's own format

_COUNT_ROUTES = {"/responses/input_tokens": "responses", "/count_tokens": "anthropic", ":countTokens": "gemini"}
_MODELS_ROUTE = re.compile(r"/models(?:/([^:]+))?/?$")
_SERVED = web.RequestKey("served", ServedExchange)


class Routes:
    """Serves every path: model requests, token counts and model lists, over HTTP or a WebSocket."""

    def __init__(
        self,
        director: Director,
        *,
        models: Sequence[str],
        websocket: bool,
        on_start: Callable[[ServedExchange], None],
        on_end: Callable[[ServedExchange], None],
    ) -> None:
        self._director = director
        self._models = list(models)
        self._websocket = websocket
        self._on_start = on_start
        self._on_end = on_end

    def application(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_RECEIVED_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        app.on_response_prepare.append(_mark)
        return app

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        upgrade = request.headers.get("Upgrade", "").lower() == "websocket"
        if upgrade and self._websocket:
            return await self._serve_websocket(request)
        with self._logged(request, await request.read()) as served:
            request[_SERVED] = served
            dialect = _speaker(served)
            if upgrade:  # on a 426, and on no other status, Codex falls back to HTTP at once
                return json_response(served, dialect.error(426, "this endpoint takes no WebSocket"), 426)
            try:
                response = await self._post(request, served) if request.method == "POST" else self._get(request, served)
            except BadRequest as error:
                return json_response(served, dialect.error(400, str(error)), 400)
            if response is not None:
                return response
            return json_response(served, dialect.error(404, f"no scripted route: {request.method} {request.path}"), 404)
        return web.Response()  # the client has left

    def _get(self, request: web.Request, served: ServedExchange) -> web.Response | None:
        if not (match := _MODELS_ROUTE.search(request.path)):
            return None
        dialect = _speaker(served)
        return json_response(served, dialect.model_entry(match[1]) if match[1] else dialect.model_list(self._models))

    async def _post(self, request: web.Request, served: ServedExchange) -> web.StreamResponse | None:
        for route, name in _COUNT_ROUTES.items():
            if request.path.endswith(route):
                return json_response(served, REPLY_WRITERS[name].token_count(plausible_tokens(decoded(served))))
        incoming = served.incoming = read(served, websocket=False)
        if incoming is None:
            return None
        served.answer, facts = self._director.answer(incoming)
        return await over_http(request, served, incoming, served.answer, facts)

    async def _serve_websocket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=_MAX_RECEIVED_BYTES)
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
            with self._logged(request, await inbox.get()) as served:
                try:
                    incoming = read(served, websocket=True)
                    if incoming is None or incoming.body.get("type") != "response.create":
                        raise BadRequest("expected a response.create message on a Responses route")
                except BadRequest as error:
                    served.status = 400
                    problem = REPLY_WRITERS["responses"].error(400, str(error))
                    await socket.send_str(compact({"type": "error", "status": 400, **problem}))
                    continue
                served.incoming = incoming
                served.answer, facts = self._director.answer(incoming)
                await over_websocket(request, socket, served, incoming, served.answer, facts)

    @contextmanager
    def _logged(self, request: web.Request, raw: bytes) -> Iterator[ServedExchange]:
        headers = {name.lower(): value for name, value in request.headers.items()}
        served = ServedExchange(
            request.method, request.raw_path, headers, raw, hashlib.sha256(raw).hexdigest(), time.time()
        )
        self._on_start(served)
        try:
            yield served
        except ConnectionError:
            served.hung_up = True
        except asyncio.CancelledError:
            served.hung_up = True
            raise
        finally:
            served.ended_at = time.time()
            self._on_end(served)


async def _mark(request: web.Request, response: web.StreamResponse) -> None:
    response.headers[SCRIPTED_HEADER] = "1"
    if served := request.get(_SERVED):
        response.headers[ENDPOINT_DIGEST_HEADER] = served.sha256


def _speaker(served: ServedExchange) -> ReplyWriter:
    """The dialect of a request that has no body to tell it by."""
    if "anthropic-version" in served.headers or "/messages" in served.path:
        return REPLY_WRITERS["anthropic"]
    if "x-goog-api-key" in served.headers or "/v1beta/" in served.path:
        return REPLY_WRITERS["gemini"]
    return REPLY_WRITERS["responses"]
