"""A seeded capture of 200-turn Responses conversations, tagged as the addon tags them.

Outputs are Python source, JSON and logs of about 3.5 kB on average. Replies are streams whose lifecycle events echo the
instructions and tools, as the real API's do.
"""

import base64
import json
import random
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mitmproxy import connection, http, io
from mitmproxy.addons.savehar import SaveHar

from agent_footprint.formats import tags
from agent_footprint.wire.sizes import compact
from agent_footprint.wire.values import Json

from .live_traffic import PATH, prose

TURNS = 200


def write_capture(path: Path, size: int, seed: int = 1) -> None:
    with path.open("wb") as file:
        writer = io.FlowWriter(file)
        for flow in _flows(seed):
            writer.add(flow)
            if file.tell() >= size:
                return


def write_har(path: Path, size: int) -> int:
    """The same traffic as mitmproxy exports it. Returns the number of entries."""
    entries = 0
    with path.open("w") as file:
        file.write('{"log": {"version": "1.2", "entries": [\n')
        for flow in _flows(1):
            if entries:
                file.write(",\n")
            file.write(json.dumps(SaveHar().flow_entry(flow, set()), indent=4))
            entries += 1
            if file.tell() >= size:
                break
        file.write("\n]}}\n")
    return entries


def stdlib_source() -> str:
    return "".join(file.read_text(errors="replace") for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def _flows(seed: int) -> Iterator[http.HTTPFlow]:
    rng, at = random.Random(seed), 1.79e9 + seed * 1e5
    source = stdlib_source()
    while True:
        for request, response in _conversation(rng, source):
            at += 5
            yield _flow(request, response, at)


def _conversation(rng: random.Random, source: str) -> Iterator[tuple[bytes, bytes]]:
    def excerpt(length: int) -> str:
        return source[(start := rng.randrange(len(source) - length)) : start + length]

    schema = {
        "type": "object",
        "properties": {f"arg{n}": {"type": "string", "description": excerpt(80)} for n in range(4)},
    }
    tools = [
        {"type": "function", "name": f"tool_{n}", "description": excerpt(350), "parameters": schema} for n in range(24)
    ]
    setup = {"model": "gpt-5", "instructions": excerpt(20_000) + " → fin", "tools": tools}
    history: list[Json] = [{"role": "user", "content": excerpt(500)}]
    for _ in range(TURNS):
        request = compact({**setup, "input": history, "stream": True}).encode()
        call_id, name = rng.randbytes(12).hex(), f"tool_{rng.randrange(12)}"
        items: list[Json] = [
            {"type": "reasoning", "summary": [], "encrypted_content": base64.b64encode(rng.randbytes(750)).decode()},
            {"type": "function_call", "call_id": call_id, "name": name, "arguments": compact({"arg0": excerpt(200)})},
        ]
        yield request, _stream({"id": f"resp_{call_id}", **setup}, items, len(request) // 4)
        length = min(int(rng.lognormvariate(7.5, 1.2)), 40_000)
        result = rng.choices([excerpt, partial(_records, rng), partial(prose, call_id)], [11, 5, 4])[0]
        history += [*items, {"type": "function_call_output", "call_id": call_id, "output": result(length)}]


def _records(rng: random.Random, size: int) -> str:
    rows = [
        {"id": rng.randbytes(8).hex(), "score": rng.random(), "title": "naïve " + prose(rng.random(), 50)}
        for _ in range(size // 130 + 1)
    ]
    return json.dumps(rows, indent=rng.choice([None, 2]), ensure_ascii=False)


def _stream(response: Json, items: list[Json], input_tokens: int) -> bytes:
    arguments, usage = items[-1]["arguments"], {"input_tokens": input_tokens, "output_tokens": 250}
    events: list[Json] = [{"type": f"response.{stage}", "response": response} for stage in ("created", "in_progress")]
    events += [
        {"type": "response.function_call_arguments.delta", "delta": arguments[at : at + 4]}
        for at in range(0, len(arguments), 4)
    ]
    events += [{"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)]
    events.append({"type": "response.completed", "response": {**response, "output": items, "usage": usage}})
    return "".join(f"event: {event['type']}\ndata: {compact(event)}\n\n" for event in events).encode()


def _flow(request: bytes, response: bytes, at: float) -> http.HTTPFlow:
    client = connection.Client(peername=("127.0.0.1", 50000), sockname=("127.0.0.1", 8080), timestamp_start=at)
    flow = http.HTTPFlow(client, connection.Server(address=("127.0.0.1", 8123)))
    flow.request = http.Request.make(
        "POST", f"http://127.0.0.1:8123{PATH}", request, {"content-type": "application/json"}
    )
    flow.response = http.Response.make(200, response, {"content-type": "text/event-stream"})
    flow.request.timestamp_start, flow.response.timestamp_start, flow.response.timestamp_end = at, at + 1, at + 3
    seals = {"request": tags.seal([request], [request]), "response": tags.seal([response], [response])}
    flow.metadata[tags.METADATA_KEY] = {"version": tags.VERSION, "authorization_present": False, **seals}
    return flow
