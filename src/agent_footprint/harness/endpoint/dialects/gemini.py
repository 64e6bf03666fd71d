"""Gemini generateContent."""

from ....wire.values import Json, dig
from ..model import Answer, IncomingRequest
from .base import DemandedShape, EventStream, ReplyFacts, arguments_object

CALL_PREFIX = "call_"
REPLY_PREFIX = ""
_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def demand(body: Json) -> DemandedShape:
    config = body.get("generationConfig")
    any_json: Json | None = {} if dig(config, "responseMimeType") == "application/json" else None
    schema = dig(config, "responseJsonSchema") or dig(config, "responseSchema") or any_json
    return DemandedShape(schema, dig(body, "toolConfig", "functionCallingConfig", "allowedFunctionNames", 0))


def whole(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> Json:
    return _last_chunk(incoming, facts, _parts(answer, [answer.whole_text] if answer.pieces else []))


def stream(incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> EventStream:
    events = [_chunk(incoming, facts, [part]) for part in _parts(answer, answer.pieces)]
    return EventStream(events, [_last_chunk(incoming, facts, [{"text": ""}])])


def error(status: int, message: str) -> Json:
    name = _STATUS_NAMES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": message, "status": name}}


def token_count(tokens: int) -> Json:
    return {"totalTokens": tokens}


def model_entry(name: str) -> Json:
    methods = ["generateContent", "countTokens"]
    return {"name": f"models/{name}", "displayName": name, "supportedGenerationMethods": methods}


def model_list(names: list[str]) -> Json:
    return {"models": [model_entry(name) for name in names]}


def _parts(answer: Answer, texts: list[str]) -> list[Json]:
    parts: list[Json] = [] if answer.reasoning is None else [{"text": answer.reasoning, "thought": True}]
    parts += [{"text": text} for text in texts]
    return parts + [
        {"functionCall": {"id": call.call_id, "name": call.name, "args": arguments_object(call)}}
        for call in answer.calls
    ]


def _chunk(incoming: IncomingRequest, facts: ReplyFacts, parts: list[Json], **candidate: str) -> Json:
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}],
        "modelVersion": incoming.model,
        "responseId": facts.id,
    }


def _last_chunk(incoming: IncomingRequest, facts: ReplyFacts, parts: list[Json]) -> Json:
    usage = {
        "promptTokenCount": facts.input_tokens,
        "candidatesTokenCount": facts.output_tokens,
        "totalTokenCount": facts.total_tokens,
    }
    return _chunk(incoming, facts, parts, finishReason="STOP") | {"usageMetadata": usage}
