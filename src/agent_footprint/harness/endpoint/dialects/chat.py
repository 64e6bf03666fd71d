"""OpenAI Chat Completions."""

from ....wire.values import Json
from ..model import Answer, Asked, Call
from .base import Demand, Stamp, Stream, arguments_text, dig
from .openai import error, format_schema, model_entry, model_list, token_count

__all__ = ["CALL_PREFIX", "demand", "error", "model_entry", "model_list", "stream", "token_count", "whole"]

CALL_PREFIX = "call_"


def demand(body: Json) -> Demand:
    schema = format_schema(body.get("response_format"), "json_schema", "schema")
    return Demand(schema, dig(body, "tool_choice", "function", "name"))


def whole(asked: Asked, answer: Answer, stamp: Stamp) -> Json:
    message: Json = {"role": "assistant", "content": answer.whole_text or None}
    if answer.reasoning is not None:
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        message["tool_calls"] = [_call(call) for call in answer.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
    return _envelope(asked, stamp, "chat.completion") | {"choices": [choice], "usage": _usage(stamp)}


def stream(asked: Asked, answer: Answer, stamp: Stamp) -> Stream:
    envelope = _envelope(asked, stamp, "chat.completion.chunk")

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    deltas: list[Json] = [{"role": "assistant"}]
    if answer.reasoning is not None:
        deltas.append({"reasoning_content": answer.reasoning})
    deltas += [{"content": piece} for piece in answer.pieces]
    deltas += [{"tool_calls": [{"index": index, **_call(call)}]} for index, call in enumerate(answer.calls)]
    closing: list[Json | str] = [chunk({}, _finish_reason(answer))]
    if dig(asked.body, "stream_options", "include_usage"):
        closing.append(envelope | {"choices": [], "usage": _usage(stamp)})
    return Stream([chunk(delta) for delta in deltas], [*closing, "[DONE]"])


def _envelope(asked: Asked, stamp: Stamp, kind: str) -> Json:
    return {"id": f"chatcmpl-{stamp.id}", "object": kind, "created": stamp.created, "model": asked.model}


def _call(call: Call) -> Json:
    if call.form == "custom":
        return {"id": call.call_id, "type": "custom", "custom": {"name": call.name, "input": arguments_text(call)}}
    return {"id": call.call_id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call)}}


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else "stop"


def _usage(stamp: Stamp) -> Json:
    return {
        "prompt_tokens": stamp.input_tokens,
        "completion_tokens": stamp.output_tokens,
        "total_tokens": stamp.total_tokens,
    }
