"""Small captures written by hand, in each dialect."""

import json
from itertools import count

from mitmproxy import connection, http, io, websocket
from mitmproxy import flow as flow_module
from wsproto.frame_protocol import Opcode

from agent_footprint import Run
from agent_footprint.analysis.query import read_profile

PATHS = {
    "responses": "/v1/responses",
    "chat": "/v1/chat/completions",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/gemini-2.5-flash:generateContent",
}
_clock = count(1_790_000_000)


def size(value):
    """The contract's size rule, written apart from the product's."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return sum(6 if 0xD800 <= ord(char) <= 0xDFFF else len(char.encode()) for char in text)


def prose(words, seed=0):
    return " ".join(
        f"{('alpha', 'river', 'stone', 'window', 'quiet')[(n * n + seed) % 5]}{n % 7 + seed}" for n in range(words)
    )


def sse(*events):
    return "".join(
        f"data: {e if isinstance(e, str) else json.dumps(e, ensure_ascii=False)}\n\n" for e in events
    ).encode()


def _bytes(body):
    return body if body is None or isinstance(body, bytes) else json.dumps(body).encode()


def flow(
    request, response=None, *, path="/v1/responses", status=200, headers=(), response_headers=(), at=None, error=None
):
    at = next(_clock) if at is None else at
    client = connection.Client(peername=("127.0.0.1", 50000), sockname=("127.0.0.1", 8080), timestamp_start=at)
    made = http.HTTPFlow(client, connection.Server(address=("127.0.0.1", 8123)))
    made.request = http.Request.make("POST", f"http://127.0.0.1:8123{path}")
    made.request.headers.update(dict(headers))
    made.request.raw_content = _bytes(request)
    made.request.timestamp_start = made.request.timestamp_end = at
    if response is not None:
        made.response = http.Response.make(status)
        made.response.headers.update(dict(response_headers))
        made.response.raw_content = _bytes(response)
        made.response.timestamp_start, made.response.timestamp_end = at + 0.25, at + 0.5
    if error:
        made.error = flow_module.Error(error, at + 0.5)
    return made


def socket_flow(*messages, closed_by_client=True):
    """Each message is (from_client, value)."""
    made = flow(b"", b"", status=101)
    made.request.method = "GET"
    made.websocket = websocket.WebSocketData(closed_by_client=closed_by_client, close_code=1006)
    for from_client, value in messages:
        made.websocket.messages.append(
            websocket.WebSocketMessage(Opcode.TEXT, from_client, _bytes(value), next(_clock))
        )
    return made


def write(path, flows):
    with open(path, "wb") as file:
        for each in flows:
            io.FlowWriter(file).add(each)
    return path


def run_of(folder, *flows):
    return Run(profile_of(folder, *flows))


def profile_of(folder, *flows):
    return read_profile([write(folder / f"run-{next(_clock)}.flow", flows)])


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def call(call_id, name="search", arguments="{}", **more):
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments, **more}


def output(call_id, value):
    return {"type": "function_call_output", "call_id": call_id, "output": value}


def tool(name, description="A tool."):
    return {"type": "function", "name": name, "description": description, "parameters": {"type": "object"}}


def ask(*items, model="gpt-5", **more):
    return {"model": model, "input": list(items), **more}


def answer(*items, id=None, usage=None, cached=0):
    reply = {"id": id or f"resp_{next(_clock)}", "object": "response", "output": list(items)}
    if usage:
        reply["usage"] = {"input_tokens": usage, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": 10}
    return reply


def session(results, *, tools=(), idle_turns=0, prompt="go", headers=(), **more):
    """A Responses conversation: one call for each (name, result), then some turns of talk."""
    history, flows = [user(prompt)], []
    steps = [
        (call(f"c{n}", name, json.dumps({"n": n})), output(f"c{n}", result))
        for n, (name, result) in enumerate(results, 1)
    ]
    steps += [(said(f"reply {n}"), user(f"more {n}")) for n in range(idle_turns + 1)]
    for reply, then in steps:
        flows.append(flow(ask(*history, tools=list(tools), **more), answer(reply), headers=headers))
        history += [reply, then]
    return flows


def column(table, name):
    """A column as a list, with None for unknown."""
    return [None if missing else value for value, missing in zip(table[name].tolist(), table[name].isna(), strict=True)]
