"""Putting an answer on the wire as JSON, SSE or WebSocket messages, at its pace and with its ending."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from aiohttp import web

from ...formats.tags import ENDPOINT_DIGEST_FIELD
from ...wire.values import Json
from .dialects import DIALECTS
from .dialects.base import Stamp, compact
from .model import Answer, Asked, Seen


def json_response(seen: Seen, body: Json, status: int = 200) -> web.Response:
    data = compact(body).encode()
    seen.status, seen.sent = status, [data]
    return web.Response(body=data, status=status, content_type="application/json")


async def over_http(request: web.Request, seen: Seen, asked: Asked, answer: Answer, stamp: Stamp) -> web.StreamResponse:
    dialect = DIALECTS[asked.dialect]
    await asyncio.sleep(answer.delay)
    if answer.status != 200:
        return json_response(seen, _error(asked, answer), answer.status)
    response = web.StreamResponse()
    seen.status = 200
    if asked.transport == "sse":
        response.content_type = "text/event-stream"
        chunks = [_frame(event) for event in _events(asked, answer, stamp)]
    else:
        body = dialect.whole(asked, answer, stamp)
        # Without `alt=sse`, Gemini streams one JSON array.
        data = compact([body] if ":streamGenerateContent" in asked.path else body).encode()
        response.content_type, response.content_length = "application/json", len(data)
        chunks = [data if answer.end == "complete" else data[: len(data) // 2]]
    await response.prepare(request)
    await _play(chunks, answer, seen, response.write)
    if answer.end == "drop" or (answer.end == "cut" and asked.transport == "http"):
        _drop(request)
    else:
        await response.write_eof()
    return response


async def over_websocket(
    request: web.Request, socket: web.WebSocketResponse, seen: Seen, asked: Asked, answer: Answer, stamp: Stamp
) -> None:
    await asyncio.sleep(answer.delay)
    seen.status = answer.status
    if answer.status == 200:
        events = [event for event in _events(asked, answer, stamp) if isinstance(event, dict)]
    else:
        events = [{"type": "error", "status": answer.status, **_error(asked, answer)}]
    if answer.end == "complete":
        events[-1][ENDPOINT_DIGEST_FIELD] = seen.sha256
    messages = [compact(event).encode() for event in events]
    await _play(messages, answer, seen, lambda data: socket.send_str(data.decode()))
    if answer.end == "drop":
        _drop(request)
    elif answer.end == "cut":
        await socket.close()


def _error(asked: Asked, answer: Answer) -> Json:
    return DIALECTS[asked.dialect].error(answer.status, answer.whole_text or f"scripted error {answer.status}")


def _events(asked: Asked, answer: Answer, stamp: Stamp) -> list[Json | str]:
    stream = DIALECTS[asked.dialect].stream(asked, answer, stamp)
    return [*stream.events, *(stream.closing if answer.end == "complete" else ())]


def _frame(event: Json | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {compact(event)}\n\n".encode()


async def _play(chunks: Iterable[bytes], answer: Answer, seen: Seen, send: Callable[[bytes], Awaitable[None]]) -> None:
    for chunk in chunks:
        if answer.pace and seen.sent:
            await asyncio.sleep(answer.pace)
        seen.sent.append(chunk)
        await send(chunk)
    if answer.end == "stall":
        await asyncio.Event().wait()  # until the client leaves or the endpoint stops


def _drop(request: web.Request) -> None:
    if request.transport:
        request.transport.close()
