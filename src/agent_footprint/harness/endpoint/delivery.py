"""Putting an answer on the wire as JSON, SSE or WebSocket messages, at its pace and with its ending."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from aiohttp import web

from ...formats.tags import ENDPOINT_DIGEST_FIELD
from ...wire.values import Json
from .dialects import REPLY_WRITERS
from .dialects.base import ReplyFacts, compact
from .model import Answer, IncomingRequest, ServedExchange


def json_response(served: ServedExchange, body: Json, status: int = 200) -> web.Response:
    data = compact(body).encode()
    served.status, served.sent = status, [data]
    return web.Response(body=data, status=status, content_type="application/json")


async def over_http(
    request: web.Request, served: ServedExchange, incoming: IncomingRequest, answer: Answer, facts: ReplyFacts
) -> web.StreamResponse:
    dialect = REPLY_WRITERS[incoming.dialect]
    await asyncio.sleep(answer.delay)
    if answer.status != 200:
        return json_response(served, _error(incoming, answer), answer.status)
    response = web.StreamResponse()
    served.status = 200
    if incoming.transport == "sse":
        response.content_type = "text/event-stream"
        chunks = [_frame(event) for event in _events(incoming, answer, facts)]
    else:
        body = dialect.whole(incoming, answer, facts)
        # Without `alt=sse`, Gemini streams one JSON array.
        data = compact([body] if ":streamGenerateContent" in incoming.path else body).encode()
        response.content_type, response.content_length = "application/json", len(data)
        chunks = [data if answer.end == "complete" else data[: len(data) // 2]]
    await response.prepare(request)
    await _play(chunks, answer, served, response.write)
    if answer.end == "drop" or (answer.end == "cut" and incoming.transport == "http"):
        _drop(request)
    else:
        await response.write_eof()
    return response


async def over_websocket(
    request: web.Request,
    socket: web.WebSocketResponse,
    served: ServedExchange,
    incoming: IncomingRequest,
    answer: Answer,
    facts: ReplyFacts,
) -> None:
    await asyncio.sleep(answer.delay)
    served.status = answer.status
    if answer.status == 200:
        events = [event for event in _events(incoming, answer, facts) if isinstance(event, dict)]
    else:
        events = [{"type": "error", "status": answer.status, **_error(incoming, answer)}]
    if answer.end == "complete":
        events[-1][ENDPOINT_DIGEST_FIELD] = served.sha256
    messages = [compact(event).encode() for event in events]
    await _play(messages, answer, served, lambda data: socket.send_str(data.decode()))
    if answer.end == "drop":
        _drop(request)
    elif answer.end == "cut":
        await socket.close()


def _error(incoming: IncomingRequest, answer: Answer) -> Json:
    message = answer.whole_text or f"scripted error {answer.status}"
    body = REPLY_WRITERS[incoming.dialect].error(answer.status, message)
    if answer.error_details:
        body["error"]["details"] = answer.error_details
    return body


def _events(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> list[Json | str]:
    stream = REPLY_WRITERS[incoming.dialect].stream(incoming, answer, facts)
    if answer.end == "complete":
        return [*stream.events, *stream.closing]
    return list(stream.events)


def _frame(event: Json | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {compact(event)}\n\n".encode()


async def _play(
    chunks: Iterable[bytes], answer: Answer, served: ServedExchange, send: Callable[[bytes], Awaitable[None]]
) -> None:
    for chunk in chunks:
        if answer.pace and served.sent:
            await asyncio.sleep(answer.pace)
        served.sent.append(chunk)
        await send(chunk)
    if answer.end == "stall":
        await asyncio.Event().wait()  # until the client leaves or the endpoint stops


def _drop(request: web.Request) -> None:
    if request.transport:
        request.transport.close()
