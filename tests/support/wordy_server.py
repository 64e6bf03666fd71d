"""A stdio MCP server with long definitions: `wordy_server.py [INSTRUCTIONS_FILE]`. Only `look-up` is ever useful."""

import json
import sys
from pathlib import Path

TOOLS = ("look-up", "list-orders", "cancel_order")
DESCRIPTION = "It works on the shop's orders, and says what it did with each of them in plain words. " * 20


def result_of(method, params):
    if method == "initialize":
        greeting = {"instructions": Path(sys.argv[1]).read_text()} if len(sys.argv) > 1 else {}
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "wordy", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **server, **greeting}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
        return {"tools": [{"name": name, "description": DESCRIPTION, "inputSchema": schema} for name in TOOLS]}
    if method == "tools/call":
        order = params["arguments"]["order"]
        lines = 1200 if order == 0 else 1  # long, and within what every client but Codex leaves whole
        return {"content": [{"type": "text", "text": f"Order {order} is on its way to you.\n" * lines}]}
    return None


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = result_of(message["method"], message.get("params"))
        answer = {"error": {"code": -32601, "message": "unknown"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
