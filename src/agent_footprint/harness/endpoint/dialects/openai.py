"""What Responses and Chat Completions have in common."""

from typing import Any

from ....wire.values import Json, dig

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def error(status: int, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def format_schema(form: Any, *keys: str) -> Any:
    """The schema that an output format demands: empty for any JSON object, and None for free text."""
    if schema := dig(form, *keys):
        return schema
    return {} if dig(form, "type") in ("json_object", "json_schema") else None


def token_count(tokens: int) -> Json:
    return {"object": "response.input_tokens", "input_tokens": tokens}


def model_entry(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "scripted"}


def model_list(names: list[str]) -> Json:
    # Codex reads `models`, and keeps its own catalogue when that is empty.
    return {"object": "list", "data": [model_entry(name) for name in names], "models": []}
