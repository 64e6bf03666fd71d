"""From a request's body to what a script needs to know about it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...wire.model import Json, Kind
from .dialects import DIALECTS
from .dialects.base import dig
from .model import Asked, Output, Tool, Transport

_ROUTES = {
    "responses": r"/responses(/compact)?$",
    "chat": r"/chat/completions$",
    "anthropic": r"/messages$",
    "gemini": r"[gG]enerateContent$",
}


def read(path: str, headers: dict[str, str], body: Json, *, websocket: bool) -> Asked | None:
    route = path.partition("?")[0]
    dialect = next((name for name, pattern in _ROUTES.items() if re.search(pattern, route)), None)
    if dialect is None:
        return None
    streamed = body.get("stream") or ":stream" in route
    transport: Transport = "websocket" if websocket else "sse" if streamed else "http"
    model = str(body.get("model") or route.rpartition("/")[2].partition(":")[0])
    history = body.get("input") or body.get("messages") or body.get("contents") or []
    items = [{"role": "user", "content": history}] if isinstance(history, str) else history
    tools = list(_tools([body.get("tools"), *(item.get("tools") for item in items)], None))
    asked = Asked(dialect, transport, path, headers, body, model, tools=tuple(tools), outputs=tuple(_outputs(items)))
    asked.instructions = _said(items, "system", "developer")
    asked.user_texts = _said(items, "user")
    asked.assistant_texts = _said(items, "assistant", "model")
    asked.kind = _kind(asked, json.dumps(items[-2:]))
    return asked


def _kind(asked: Asked, tail: str) -> Kind:
    if asked.body.get("generate") is False:
        return "warmup"
    if re.search("compaction_trigger|Respond with TEXT ONLY|CONTEXT CHECKPOINT|context summarization agent", tail):
        return "compaction"
    grok_side = "x-grok-client-version" in asked.headers and "x-grok-turn-idx" not in asked.headers
    titled = DIALECTS[asked.dialect].demand(asked.body).schema or re.search(r"title generator|\[SUGGESTION MODE", tail)
    return "side" if grok_side or titled or "title generator" in "".join(asked.instructions) else "turn"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "".join(_text(dig(block, "text")) for block in value if not dig(block, "thought"))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _said(items: list[Json], *roles: str) -> tuple[str, ...]:
    texts = (_text(item.get("content") or item.get("parts")) for item in items if item.get("role") in roles)
    return tuple(filter(None, texts))


def _tools(value: Any, namespace: str | None) -> Iterator[Tool]:
    for entry in value or ():
        if not isinstance(entry, dict):
            yield from _tools(entry, namespace)
        elif inner := entry.get("tools") or entry.get("functionDeclarations"):
            yield from _tools(inner, entry.get("name"))
        elif entry.get("type") == "tool_search":
            yield Tool("tool_search", form="tool_search")
        elif (tool := entry.get("function", entry)).get("name"):
            schema = tool.get("parameters") or tool.get("input_schema") or tool.get("parametersJsonSchema")
            form: Any = "custom" if entry.get("type") == "custom" else "function"
            yield Tool(tool["name"], namespace, form, tool.get("description") or "", schema)


def _outputs(items: list[Json]) -> Iterator[Output]:
    for item in items:
        if str(item.get("type")).endswith("_output"):
            yield Output(item.get("call_id"), _text(item.get("output")), item.get("output", item.get("tools")))
        elif item.get("role") == "tool":
            yield Output(item.get("tool_call_id"), _text(item.get("content")), item.get("content"))
        for block in item.get("content") or item.get("parts") or ():
            if dig(block, "type") == "tool_result":
                yield Output(block["tool_use_id"], _text(block.get("content")), block.get("content"))
            elif result := dig(block, "functionResponse"):
                value = result.get("response")
                yield Output(result.get("id"), _text(dig(value, "output") or value), value)
