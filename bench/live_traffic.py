"""The two ends of the live benchmark: a client's conversations, and an upstream that paces its events.

The upstream is not the scripted endpoint, which would parse each megabyte on one of the cores being measured.
"""

import asyncio
import http.client
import itertools
import json
import multiprocessing
import random
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp import web

PATH = "/v1/responses"
_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("etaoinshrdlucmfw", k=_LETTERS.randint(2, 9))) for _ in range(2000)]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def prose(seed: object, size: int) -> str:
    words = random.Random(str(seed)).choices(_WORDS, k=size // 6)
    return "\n".join(" ".join(words[at : at + 10]) for at in range(0, len(words), 10))[:size]


class Conversation:
    """A Responses conversation that resends its history, one call longer each time."""

    def __init__(self, name: str, calls: int = 0, output_bytes: int = 4700) -> None:
        self.name, self.calls, self._output_bytes = name, 0, output_bytes
        self._items = [_compact({"role": "user", "content": f"Fix the failing test in {name}."})]
        schema = {"type": "object", "properties": {"path": {"type": "string"}}}
        tools = [
            {"type": "function", "name": f"tool_{n}", "description": prose(n, output_bytes // 6), "parameters": schema}
            for n in range(20)
        ]
        self._rest = _compact({"instructions": prose("system", 2 * output_bytes), "tools": tools, "stream": True})
        for _ in range(calls):
            self._call()

    def next_body(self) -> bytes:
        self._call()
        return f'{{"model":"gpt-5","input":[{",".join(self._items)}],{self._rest[1:]}'.encode()

    def _call(self) -> None:
        self.calls += 1
        call_id = f"{self.name}-{self.calls}"
        call = {"type": "function_call", "call_id": call_id, "name": f"tool_{self.calls % 20}", "arguments": "{}"}
        output = {"type": "function_call_output", "call_id": call_id, "output": prose(call_id, self._output_bytes)}
        self._items += [_compact(call), _compact(output)]


@dataclass(frozen=True)
class Timing:
    first_byte: float
    total: float
    stall: float  # the longest wait after the first byte, the wait for the end of the body included


def exchange(port: int, body: bytes, *, events: int = 500, gap_ms: float = 1, target: str = PATH) -> Timing:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    headers = {"Content-Type": "application/json", "x-events": str(events), "x-gap-ms": str(gap_ms)}
    start, times, received = time.perf_counter(), [], bytearray()
    connection.request("POST", target, body, headers)
    response = connection.getresponse()
    while chunk := response.read1(1 << 16):
        times.append(time.perf_counter())
        received += chunk
    times.append(time.perf_counter())
    connection.close()
    if received.count(b"\n\n") != events or response.getheader("x-received") != str(len(body)):
        raise RuntimeError(f"the proxy on port {port} did not pass an exchange whole")
    return Timing(times[0] - start, times[-1] - start, max(b - a for a, b in itertools.pairwise(times)))


def _events(count: int) -> Iterator[dict[str, object]]:
    name = uuid.uuid4().hex
    response = {"id": f"resp_{name}", "object": "response", "model": "gpt-5", "output": []}
    yield {"type": "response.created", "response": response}
    words = [f"{word} " for word in random.choices(_WORDS, k=count - 3)]
    for word in words:
        yield {"type": "response.output_text.delta", "item_id": f"msg_{name}", "output_index": 0, "delta": word}
    text = {"type": "output_text", "text": "".join(words)}
    item = {"id": f"msg_{name}", "type": "message", "role": "assistant", "content": [text]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": 250_000, "output_tokens": count, "total_tokens": 250_000 + count}
    yield {"type": "response.completed", "response": response | {"output": [item], "usage": usage}}


async def _stream(request: web.Request) -> web.StreamResponse:
    size = len(await request.read())
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "x-received": str(size)})
    await response.prepare(request)
    start, gap = time.perf_counter(), float(request.headers["x-gap-ms"]) / 1000
    for number, event in enumerate(_events(int(request.headers["x-events"]))):
        if (wait := start + number * gap - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
        await response.write(f"event: {event['type']}\ndata: {_compact(event)}\n\n".encode())
    return response


async def _socket(request: web.Request) -> web.WebSocketResponse:
    websocket = web.WebSocketResponse(max_msg_size=0)
    await websocket.prepare(request)
    async for _ in websocket:
        for event in _events(20):
            await websocket.send_str(_compact(event))
    return websocket


def _serve(listener: socket.socket) -> None:
    application = web.Application(client_max_size=1 << 26)
    application.add_routes([web.post(PATH, _stream), web.get(PATH, _socket)])
    web.run_app(application, sock=listener, print=None, access_log=None, backlog=256)


@contextmanager
def upstream() -> Iterator[str]:
    """Its URL. It runs in a process of its own, so that it never waits for the client's threads."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=[listener], daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()
            process.join()
