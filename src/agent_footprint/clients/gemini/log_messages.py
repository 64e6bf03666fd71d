"""The messages of a Gemini CLI log, as the wire has them."""

from typing import Any

from ...wire.sizes import json_size, text_size
from ...wire.values import Json, as_list, as_object, as_objects, as_text

_USAGE_NAMES = {
    "input": "promptTokenCount",
    "cached": "cachedContentTokenCount",
    "output": "candidatesTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
}


def said(message: Json) -> Json | None:
    """The user's or the model's turn. Thoughts are not sent back."""
    parts = [part for part in _parts(message.get("content")) if not part.get("thought")]
    if not any("functionCall" in part for part in parts):
        for call in as_objects(message.get("toolCalls")):
            parts.append(
                {"functionCall": {"id": wire_id(call), "args": call.get("args", {}), "name": call.get("name")}}
            )
    return {"parts": parts, "role": "user" if message.get("type") == "user" else "model"} if parts else None


def results(message: Json) -> Json | None:
    """The results of a reply's calls. Older versions keep them only with the calls."""
    parts = [part for call in as_objects(message.get("toolCalls")) for part in _parts(call.get("result"))]
    return {"parts": parts, "role": "user"} if parts else None


def holds_results(message: Json) -> bool:
    return any("functionResponse" in part for part in as_objects(message.get("content")))


def usage(message: Json) -> Json | None:
    tokens = as_object(message.get("tokens"))
    return {_USAGE_NAMES.get(name, name): count for name, count in tokens.items()} or None


def uncut_bytes(call: Json) -> int | None:
    """The size of the result as the screen showed it, where the model got less."""
    shown = text_size(as_text(call.get("resultDisplay")))
    return shown if shown and shown > json_size(call.get("result")) else None


def wire_id(call: Json) -> str:
    """The log puts the tool's name before the id that the model gave."""
    return as_text(call.get("id")).removeprefix(f"{as_text(call.get('name'))}__")


def _parts(content: Any) -> list[Json]:
    parts = []
    for part in as_list(content) or [content]:
        if isinstance(part, dict):
            parts.append({name: _with_wire_id(name, value) for name, value in part.items()})
        elif isinstance(part, str) and part:
            parts.append({"text": part})
    return parts


def _with_wire_id(name: str, value: Any) -> Any:
    if name in ("functionCall", "functionResponse") and "id" in as_object(value):
        return value | {"id": wire_id(value)}
    return value
