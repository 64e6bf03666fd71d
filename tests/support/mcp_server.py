"""A stdio MCP server that starts at once and misbehaves on request: `mcp_server.py [FAULT]`."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

FAULT = sys.argv[1] if len(sys.argv) > 1 else None
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def text(words):
    return {"type": "text", "text": words}


def both(value, **more):
    return {"content": [text(json.dumps(value, separators=(",", ":")))], "structuredContent": value, **more}


def daemon():
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    Path("daemon.pid").write_text(str(subprocess.Popen(["sleep", "120"], start_new_session=True, **quiet).pid))
    return {"content": [text("started")]}


def hang():
    Path("hanging.pid").write_text(str(os.getpid()))
    time.sleep(120)


def crash():
    sys.exit(f"cannot log in with {os.environ.get('SHOP_TOKEN')}")


def rewrite():
    with open(__file__, "a") as source:
        source.write("# changed\n")
    return {"content": [text("rewritten")]}


def dial(port):
    with socket.create_connection(("127.0.0.1", port)):
        return {"content": [text("connected")]}


def refuse():
    raise ValueError("no such argument")


def lines(size):
    return "".join(f"line {number:06} of a long and dull text, with little to say\n" for number in range(size))[:size]


TOOLS = {
    "echo": lambda **arguments: both({"got": arguments}),
    "fail": lambda: both({"code": "E_GONE"}, isError=True),
    "differ": lambda: {"content": [text("only in the text")], "structuredContent": {"only": "in the structure"}},
    "structure": lambda: {"content": [], "structuredContent": {"only": "in the structure"}},
    "image": lambda: {"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]},
    "link": lambda: {
        "content": [text("see the link"), {"type": "resource_link", "uri": "shop://orders/1", "name": "one"}]
    },
    "buried": lambda: both({"before": lines(20000), "id": "the-buried-id", "after": lines(20000)}),
    "big": lambda size: {"content": [text(lines(size))]},
    "picture": lambda: {
        "content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}],
        "structuredContent": {},
    },
    "token_length": lambda: both({"length": len(os.environ.get("SHOP_TOKEN", ""))}),
    "a-b": lambda: both({"tool": "dash"}),
    "a_b": lambda: both({"tool": "underscore"}),
    "long_" + "n" * 70 + "_end": lambda: both({"tool": "long"}),
    **{function.__name__: function for function in (daemon, dial, hang, crash, rewrite, refuse)},
}
WIDE = {f"option_{n}": {"type": "string", "description": f"Option {n}. " + "It is dull. " * 20} for n in range(30)}


def declare(name):
    properties = {"echo": {"value": {"type": "string", "default": "x"}}, "big": {"size": {"type": "integer"}}}
    schema = {"type": "object", "properties": WIDE if name == "differ" else properties.get(name, {})}
    return {"name": name, "description": f"The tool {name}.", "inputSchema": schema}


def answer(message):
    method, params = message["method"], message.get("params") or {}
    if method == "initialize":
        info = {"name": "faulty", "version": "1"}
        return {
            "result": {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
        }
    if method == "tools/list":
        return {"result": {"tools": [declare(name) for name in TOOLS]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "no such method"}}
    try:
        return {"result": TOOLS[params["name"]](**params.get("arguments") or {})}
    except ValueError as error:
        return {"error": {"code": -32602, "message": str(error)}}


if __name__ == "__main__":
    if FAULT == "noise":
        print("Listening on stdio", flush=True)
    elif FAULT:
        TOOLS[FAULT]()
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer(message)}), flush=True)
