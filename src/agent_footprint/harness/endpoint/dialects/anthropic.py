"""Anthropic Messages."""

from collections.abc import Iterator

from ....wire.values import Json, dig
from ..model import Answer, IncomingRequest
from .base import OPAQUE, DemandedShape, EventStream, ReplyFacts, arguments_object, compact

CALL_PREFIX = "toolu_"
REPLY_PREFIX = "msg_"
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def demand(body: Json) -> DemandedShape:
    schema = dig(body, "output_config", "format", "schema") or dig(body, "output_format", "schema")
    return DemandedShape(schema, dig(body, "tool_choice", "name"))


def whole(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> Json:
    return {
        "id": REPLY_PREFIX + facts.id,
        "type": "message",
        "role": "assistant",
        "model": incoming.model,
        "content": list(_blocks(answer)),
        "stop_reason": "tool_use" if answer.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": facts.input_tokens, "output_tokens": facts.output_tokens},
    }


def stream(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> EventStream:
    message = whole(incoming, answer, facts)
    opening: Json = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(message["content"]):
        unfilled, deltas = _in_pieces(block, answer)
        events.append({"type": "content_block_start", "index": index, "content_block": block | unfilled})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    return EventStream(
        events, [{"type": "message_delta", "delta": stop, "usage": message["usage"]}, {"type": "message_stop"}]
    )


def error(status: int, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def token_count(tokens: int) -> Json:
    return {"input_tokens": tokens}


def model_entry(name: str) -> Json:
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "lifecycle": "active",
        "created_at": "1970-01-01T00:00:00Z",
    }


def model_list(names: list[str]) -> Json:
    entries = [model_entry(name) for name in names]
    return {"data": entries, "has_more": False, "first_id": dig(names, 0), "last_id": dig(names, -1)}


def _blocks(answer: Answer) -> Iterator[Json]:
    if answer.reasoning is not None:
        yield {"type": "thinking", "thinking": answer.reasoning, "signature": OPAQUE}
    if answer.pieces:
        yield {"type": "text", "text": answer.whole_text}
    for call in answer.calls:
        yield {"type": "tool_use", "id": call.call_id, "name": call.name, "input": arguments_object(call)}


def _in_pieces(block: Json, answer: Answer) -> tuple[Json, list[Json]]:
    """The fields with which a block starts, and the deltas that fill them."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": piece} for piece in answer.pieces]
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": compact(block["input"])}]
    return {"thinking": "", "signature": ""}, [
        {"type": "thinking_delta", "thinking": block["thinking"]},
        {"type": "signature_delta", "signature": block["signature"]},
    ]
