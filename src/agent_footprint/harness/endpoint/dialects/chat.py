"""OpenAI Chat Completions."""

from ....wire.values import Json, dig
from ..model import Answer, IncomingRequest, ScriptedCall
from .base import DemandedShape, EventStream, ReplyFacts, arguments_text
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
REPLY_PREFIX = "chatcmpl-"


def demand(body: Json) -> DemandedShape:
    schema = format_schema(body.get("response_format"), "json_schema", "schema")
    return DemandedShape(schema, dig(body, "tool_choice", "function", "name"))


def whole(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> Json:
    message: Json = {"role": "assistant", "content": answer.whole_text or None}
    if answer.reasoning is not None:
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        message["tool_calls"] = [_call(call) for call in answer.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
    return _envelope(incoming, facts, "chat.completion") | {"choices": [choice], "usage": _usage(facts)}


def stream(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> EventStream:
    envelope = _envelope(incoming, facts, "chat.completion.chunk")

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    deltas: list[Json] = [{"role": "assistant"}]
    if answer.reasoning is not None:
        deltas.append({"reasoning_content": answer.reasoning})
    deltas += [{"content": piece} for piece in answer.pieces]
    deltas += [{"tool_calls": [{"index": index, **_call(call)}]} for index, call in enumerate(answer.calls)]
    closing: list[Json | str] = [chunk({}, _finish_reason(answer))]
    if dig(incoming.body, "stream_options", "include_usage"):
        closing.append(envelope | {"choices": [], "usage": _usage(facts)})
    return EventStream([chunk(delta) for delta in deltas], [*closing, "[DONE]"])


def _envelope(incoming: IncomingRequest, facts: ReplyFacts, kind: str) -> Json:
    return {"id": REPLY_PREFIX + facts.id, "object": kind, "created": facts.created, "model": incoming.model}


def _call(call: ScriptedCall) -> Json:
    if call.form == "custom":
        return {"id": call.call_id, "type": "custom", "custom": {"name": call.name, "input": arguments_text(call)}}
    return {"id": call.call_id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call)}}


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else "stop"


def _usage(facts: ReplyFacts) -> Json:
    return {
        "prompt_tokens": facts.input_tokens,
        "completion_tokens": facts.output_tokens,
        "total_tokens": facts.total_tokens,
    }
