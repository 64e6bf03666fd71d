"""The reference study's MCP server: sessions and turns of an imaginary coding agent.

Each result goes out twice, as text and as `structuredContent`. The payloads have the published sizes and the published
numbers of quotes, since escaping adds a byte for each. It runs as a script and imports nothing of the package.
"""

# ruff: noqa: E402

import gc
import json
import secrets
from collections.abc import Callable
from typing import Any

# The SDK builds thousands of objects as it loads. Searching them for garbage takes a third of this process's life.
gc.disable()

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

MARKER = "FOOTPRINT_MARK"
TURN_CAP = 65_536

Json = dict[str, Any]
_sessions: dict[str, str] = {}  # the workspace of each open session
_turns: dict[str, str] = {}  # the session of each turn


def _compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def _padded(size: int, payload: Json, key: str = "note") -> Json:
    payload[key] = payload.get(key, "")
    payload[key] += "." * (size - len(_compact(payload)))
    return payload


def _failure(code: str) -> Json:
    return _padded(79, {"ok": False, "retry": False, "code": code, "message": "Not known"}, "message")


def capabilities_get() -> Json:
    """Describe what this server can do, and its limits."""
    limits = {"sessions": 4, "turnsPerSession": 64, "turnTextBytes": TURN_CAP, "promptBytes": 16_384}
    payload = {
        "ok": True,
        "server": MARKER,
        "version": "1.0.0",
        "workspaces": ["demo"],
        "states": ["queued", "running", "waiting", "completed", "failed", "cancelled"],
        "features": {"streaming": False, "cancel": True, "resume": False, "images": False},
        "limits": limits,
        "transport": "stdio",
    }
    return _padded(435, payload)


def session_list() -> Json:
    """List the open sessions."""
    return {"ok": True, "sessions": list(_sessions)}


def session_start(workspace: str) -> Json:
    """Open a session in a named workspace."""
    if workspace != "demo":
        return _failure("unknown_workspace")
    session = secrets.token_hex(16)
    _sessions[session] = workspace
    return _padded(338, {"ok": True, "sessionId": session, "workspace": workspace, "server": MARKER})


def session_prompt(session: str, text: str) -> Json:
    """Send a prompt to a session, which starts a turn."""
    if session not in _sessions:
        return _failure("unknown_session")
    turn = secrets.token_hex(16)
    _turns[turn] = session
    return _padded(565, {"ok": True, "sessionId": session, "turnId": turn, "bytes": len(text), "server": MARKER})


def turn_get(turn: str) -> Json:
    """Fetch a turn's state and the assistant's text."""
    if turn not in _turns:
        return _failure("unknown_turn")
    # Numbered sentences, so that a cut shows its own offset.
    sentences = "".join(f" Sentence {number:04} of the answer says little." for number in range(TURN_CAP // 32))
    payload = {"ok": True, "sessionId": _turns[turn], "turnId": turn, "state": "completed", "capped": True}
    payload |= {"index": 1, "toolCalls": 0, "retries": 0, "seconds": 1, "bytes": TURN_CAP}
    return _padded(65_830, {**payload, "note": "", "text": (MARKER + sentences)[:TURN_CAP]})


def session_close(session: str) -> Json:
    """Close a session."""
    if _sessions.pop(session, None) is None:
        return _failure("unknown_session")
    return _padded(340, {"ok": True, "sessionId": session, "state": "closed", "server": MARKER})


_PARAMETERS = {
    "workspace": "The name of a workspace that capabilities_get lists.",
    "session": "The sessionId that session_start returned.",
    "turn": "The turnId that session_prompt returned.",
    "text": "What to ask.",
}
_FUNCTIONS: list[Callable[..., Json]] = [
    capabilities_get,
    session_list,
    session_start,
    session_prompt,
    turn_get,
    session_close,
]


def _declare(function: Callable[..., Json]) -> types.Tool:
    names = [name for name in function.__annotations__ if name != "return"]
    properties = {name: {"type": "string", "description": _PARAMETERS[name]} for name in names}
    schema = {"type": "object", "properties": properties, "required": names}
    return types.Tool(name=function.__name__, description=function.__doc__, input_schema=schema)


async def _list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_declare(function) for function in _FUNCTIONS])


async def _call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    payload = {function.__name__: function for function in _FUNCTIONS}[params.name](**params.arguments or {})
    text = types.TextContent(type="text", text=_compact(payload))
    result = types.CallToolResult(content=[text], structured_content=payload, is_error=True)
    # The study's server left `isError` out of a success, where this SDK would write `false`.
    return result.model_copy(update={"is_error": None}) if payload["ok"] else result


async def _serve() -> None:
    server: Server[Any] = Server("footprint-fixture", on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    gc.freeze()
    gc.enable()
    anyio.run(_serve)
