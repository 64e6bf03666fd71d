"""OpenAI Responses."""

from collections.abc import Iterator

from ....wire.values import Json, dig
from ..model import Answer, IncomingRequest, ScriptedCall
from .base import OPAQUE, DemandedShape, EventStream, ReplyFacts, arguments_object, arguments_text
from .openai import error, format_schema, model_entry, model_list, token_count

__all__ = [
    "CALL_PREFIX",
    "REPLY_PREFIX",
    "demand",
    "error",
    "model_entry",
    "model_list",
    "stream",
    "token_count",
    "whole",
]

CALL_PREFIX = "call_"
REPLY_PREFIX = "resp_"
_ITEM_PREFIXES = {
    "reasoning": "rs",
    "message": "msg",
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "tool_search_call": "tsc",
    "compaction": "cmp",
}
# The field that a call streams, and the name of its events.
_STREAMED_FIELDS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}


def demand(body: Json) -> DemandedShape:
    return DemandedShape(format_schema(dig(body, "text", "format"), "schema"), dig(body, "tool_choice", "name"))


def whole(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> Json:
    return {
        "id": REPLY_PREFIX + facts.id,
        "object": "response.compaction" if _is_compact_route(incoming) else "response",
        "created_at": facts.created,
        "status": "completed",
        "model": incoming.model,
        "previous_response_id": incoming.body.get("previous_response_id"),
        "output": [
            {"id": f"{_ITEM_PREFIXES[item['type']]}_{facts.id}_{index}", **item}
            for index, item in enumerate(_items(incoming, answer))
        ],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": facts.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": facts.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": facts.total_tokens,
        },
    }


def stream(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> EventStream:
    response = whole(incoming, answer, facts)
    events: list[Json] = [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    ]
    for index, item in enumerate(response["output"]):
        events.append({"type": "response.output_item.added", "output_index": index, "item": _unfilled(item)})
        events += [event | {"item_id": item["id"], "output_index": index} for event in _filling(item, answer)]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": response})
    numbered = [event | {"sequence_number": number} for number, event in enumerate(events)]
    return EventStream(numbered[:-1], [numbered[-1]])


def _is_compact_route(incoming: IncomingRequest) -> bool:
    return incoming.path.partition("?")[0].endswith("/compact")


def _items(incoming: IncomingRequest, answer: Answer) -> Iterator[Json]:
    if _is_compact_route(incoming) or dig(incoming.body, "input", -1, "type") == "compaction_trigger":
        yield {"type": "compaction", "encrypted_content": OPAQUE}
        return
    if answer.reasoning is not None:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        yield {"type": "reasoning", "summary": summary, "encrypted_content": OPAQUE}
    if answer.pieces:
        content = [{"type": "output_text", "text": answer.whole_text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "status": "completed", "content": content}
    for call in answer.calls:
        yield _call(call) | {"call_id": call.call_id, "status": "completed"}


def _call(call: ScriptedCall) -> Json:
    if call.form == "tool_search":
        return {"type": "tool_search_call", "execution": "client", "arguments": arguments_object(call)}
    name = {"name": call.name}
    if call.namespace:
        name["namespace"] = call.namespace
    if call.form == "custom":
        return {"type": "custom_tool_call", **name, "input": arguments_text(call)}
    return {"type": "function_call", **name, "arguments": arguments_text(call)}


def _unfilled(item: Json) -> Json:
    if item["type"] == "message":
        return item | {"status": "in_progress", "content": []}
    if item["type"] in _STREAMED_FIELDS:
        return item | {"status": "in_progress", _STREAMED_FIELDS[item["type"]][0]: ""}
    return item


def _filling(item: Json, answer: Answer) -> Iterator[Json]:
    if item["type"] == "message":
        part = item["content"][0]
        yield {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
        for piece in answer.pieces:
            yield {"type": "response.output_text.delta", "content_index": 0, "delta": piece, "logprobs": []}
        yield {"type": "response.output_text.done", "content_index": 0, "text": part["text"], "logprobs": []}
        yield {"type": "response.content_part.done", "content_index": 0, "part": part}
    elif item["type"] in _STREAMED_FIELDS:
        key, event = _STREAMED_FIELDS[item["type"]]
        yield {"type": f"{event}.delta", "delta": item[key]}
        yield {"type": f"{event}.done", "name": item["name"], key: item[key]}
