"""A stdio MCP server for a lending library, with the quirks that its arguments name: `library_server.py [QUIRK...]`.

With none it is healthy, and loses nothing that its author could help.
"""

import json
import sys
import time

QUIRKS = set(sys.argv[1:])
COUNT_SCHEMA = {"type": "object", "properties": {"loans": {"type": "integer"}}, "required": ["loans"]}


def tool(name, description=None, properties=None, **fields):
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": description or f"Does {name}.", "inputSchema": schema, **fields}


def text(words):
    return {"type": "text", "text": words}


def sentences(noun, count):
    return " ".join(f"{noun} {number} says that a borrowed book must come back dry." for number in range(count))


def branch(depth):
    """A schema too large and too deep for a client that compacts schemas."""
    if not depth:
        return {"type": "string"}
    return {"type": "object", "properties": {f"subject_{depth}_{n}": branch(depth - 1) for n in range(4)}}


DAYS = {"days": {"type": "integer", "description": "For how long.", "minimum": 1, "default": 14}}
TOOLS = [tool("lend", properties=DAYS, title="Lend a book", annotations={"readOnlyHint": False}), tool("overdue")]
MORE_TOOLS = {
    "many": [tool(f"shelf_{number:03}") for number in range(300)],
    "pages": [tool(f"stack_{number}") for number in range(6)],
    "bad-key": [tool("find", properties={"by[author]": {"type": "string"}})],
    "twins": [tool("card.renew"), tool("card_renew")],
    "untyped": [tool("weed") | {"inputSchema": {"properties": {}}}],
    "wordy": [tool("policy", sentences("Clause", 120))],
    "deep": [tool("classify", properties={"tree": branch(4)})],
    "wrong-type": [tool("count", outputSchema=COUNT_SCHEMA)],
    "grows": [tool("sign_in")],
    "asks": [tool("waive")],
    "links": [tool("locate")],
    "large": [tool("catalogue")],
}
TOOLS += [each for quirk, tools in MORE_TOOLS.items() if quirk in QUIRKS for each in tools]
RESULTS = {
    "overdue": {"content": [text("That card is unknown.")], "isError": True},
    "count": {"content": [text('{"loans":"a few"}')], "structuredContent": {"loans": "a few"}},
    "locate": {"content": [text("It is upstairs."), {"type": "resource_link", "uri": "lib://b/7", "name": "Emma"}]},
    "catalogue": {"content": [text(json.dumps([{"book": n, "title": f"Volume {n}"} for n in range(4000)]))]},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def handshake(params):
    capabilities = {"tools": {"listChanged": True}}
    if "reading-room" in QUIRKS:
        capabilities |= {"resources": {}, "prompts": {}}
    result = {"protocolVersion": params["protocolVersion"], "capabilities": capabilities}
    if "rules" in QUIRKS:
        result["instructions"] = sentences("Rule", 200)
    if "one-rule" in QUIRKS:
        result["instructions"] = 'Be quiet.\n\n  - Ask for the reader\'s <card> & "name" first.\n'
    return result | {"serverInfo": {"name": "library", "version": "1"}}


def list_tools(params):
    start = int(params.get("cursor") or 0)
    end = start + 3 if "pages" in QUIRKS else len(TOOLS)
    return {"tools": TOOLS[start:end]} | ({"nextCursor": str(end)} if end < len(TOOLS) else {})


def call_tool(params):
    if params["name"] == "sign_in":
        TOOLS.append(tool("my_loans"))
        send(method="notifications/tools/list_changed")
    if params["name"] == "waive":
        question = {"message": "Waive the fine?", "requestedSchema": {"type": "object", "properties": {}}}
        send(id="question", method="elicitation/create", params=question)
        while json.loads(next(sys.stdin)).get("id") != "question":
            pass
    return RESULTS.get(params["name"], {"content": [text(f"The library did {params['name']}.")]})


METHODS = {
    "initialize": handshake,
    "tools/list": list_tools,
    "tools/call": call_tool,
    "resources/list": lambda _: {
        "resources": [{"uri": f"lib://leaflet/{n}", "name": f"leaflet-{n}"} for n in range(5)]
    },
    "resources/templates/list": lambda _: {"resourceTemplates": []},
    "prompts/list": lambda _: {"prompts": [{"name": "recommend", "description": "Recommends a book for a rainy day."}]},
}

if __name__ == "__main__":
    if "crashes" in QUIRKS:
        sys.exit("the library is closed")
    if "slow" in QUIRKS:
        time.sleep(6)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message or "method" not in message:
            continue
        if method := METHODS.get(message["method"]):
            send(id=message["id"], result=method(message.get("params") or {}))
        else:
            send(id=message["id"], error={"code": -32601, "message": "no such method"})
