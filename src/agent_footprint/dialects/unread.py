"""The model APIs that no dialect reads yet. Their calls are recorded, and counted in a warning."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..wire.decoding import decode_start
from ..wire.exchange import Body, Exchange
from ..wire.limits import Unreadable
from . import by_path, route

_BYTES_SEARCHED = 8 << 20
_REPLY_BYTES_SEARCHED = 1024


@dataclass(frozen=True)
class _Api:
    name: str
    path: str  # a pattern for the end of the path
    fields: tuple[str, ...]  # patterns for field names, all of which the request must have


_BEDROCK_INVOKE = r"/model/(?![^/]*embed).+/invoke(?:-with-response-stream)?"
_MODEL_OR_LIMIT = "model|max_tokens|n_predict"
_APIS = (
    _Api("Bedrock Converse", r"/model/.+/converse(?:-stream)?", ("messages|promptVariables",)),
    _Api("Bedrock InvokeModel", _BEDROCK_INVOKE, ("inferenceConfig|inputText|textGenerationConfig",)),
    _Api("Bedrock Agents", r"/agents/[^/]+/agentAliases/.+/text", ("inputText|sessionState",)),
    _Api("Gemini Interactions", r"/v1\w*/(?:.+/)?interactions(?::create\w*)?", ("model|agent", "input")),
    _Api("legacy completions", r"(?<!/chat)/(?:completions?|v1/complete)", ("prompt", _MODEL_OR_LIMIT)),
    _Api("legacy completions", r"/(?:deployments|engines)/[^/]+/completions|:generate(?:Text|Message)", ("prompt",)),
    _Api("legacy completions", _BEDROCK_INVOKE, ("prompt",)),
    _Api("Cohere", r"/v1/chat", ("message", "model|chat_history|preamble")),
    _Api("Cohere", r"/v2/chat", ("messages", "model")),
    _Api("Cohere", r"/v1/generate", ("prompt", _MODEL_OR_LIMIT)),
    _Api("Ollama generate", r"/api/generate", ("prompt", "model")),
    _Api("OpenAI Assistants", r"/threads/(?:[^/]+/)?runs", ("assistant_id",)),
    _Api("OpenAI Assistants", r"/runs/[^/]+/submit_tool_outputs", ("tool_outputs",)),
    _Api("Mistral Conversations", r"/v1/conversations(?:/conv_[^/]+)?", ("inputs", "model|agent_id|stream|store")),
    _Api("Text Generation Inference", r"/generate(?:_stream)?", ("inputs", "parameters")),
)
# At a gateway's own path, where a request could pass for a dialect's, the start of the reply tells.
_REPLIES = (
    ("Gemini Interactions", re.compile(rb'"(?:object"\s*:\s*"interaction"|event_type"\s*:\s*"interaction\.)')),
    ("Bedrock Converse", re.compile(rb'"output"\s*:\s*\{\s*"message"\s*:|:event-type.{3}messageStart', re.DOTALL)),
    ("Cohere", re.compile(rb'"billed_units"\s*:|"type"\s*:\s*"message-start"|"finish_reason"\s*:\s*"COMPLETE"')),
    ("legacy completions", re.compile(rb'"type"\s*:\s*"completion"|"choices"\s*:\s*\[\s*\{[^{}]*?"text"\s*:')),
)
_SOCKETS = (
    ("OpenAI Realtime", re.compile(r"/(?:v1|openai)/realtime/?(?:\?|$)")),
    ("Gemini Live", re.compile(r"[./]BidiGenerate\w+(?:\?|$)")),
)


def api_of(exchange: Exchange) -> str | None:
    """The name of the API that `exchange` calls, or None if it is a dialect's or no model's."""
    if exchange.events is not None or exchange.status == 101:
        return socket_api(exchange.path)
    if exchange.method != "POST" or (by_path(exchange.path) and not has_path(exchange.path)):
        return None
    reply = _start(exchange, exchange.response_body, exchange.response_headers, _REPLY_BYTES_SEARCHED)
    if b'"chat.completion' in reply:
        return None  # a gateway that serves Chat Completions at a path of its own
    if not has_path(exchange.path):
        return next((name for name, pattern in _REPLIES if pattern.search(reply)), None)
    return request_api(
        exchange.path, _start(exchange, exchange.request_body, exchange.request_headers, _BYTES_SEARCHED)
    )


def request_api(path: str, body: bytes) -> str | None:
    """The API of a POST with this path and this body, or the start of one. The path alone is never enough."""
    for api in _apis_at(path):
        if api.path == _BEDROCK_INVOKE and _is_for_a_dialect(body):
            continue
        if all(re.search(rf'"(?:{names})"\s*:'.encode(), body) for names in api.fields):
            return api.name
    return None


def has_path(path: str) -> bool:
    return bool(_apis_at(path))


def socket_api(path: str) -> str | None:
    return next((name for name, pattern in _SOCKETS if pattern.search(path)), None)


@lru_cache(maxsize=256)
def _apis_at(path: str) -> tuple[_Api, ...]:
    return tuple(api for api in _APIS if re.search(f"(?:{api.path})$", route(path)))


def _is_for_a_dialect(body: bytes) -> bool:
    """Bedrock takes Anthropic's and OpenAI's messages at the same path, and a tool in them may have a `prompt`."""
    return b'"messages"' in body and b'"inferenceConfig"' not in body


def _start(exchange: Exchange, body: Body | None, headers: dict[str, str], size: int) -> bytes:
    try:
        return decode_start(body or b"", None if exchange.decoded else headers.get("content-encoding"), size)
    except Unreadable:
        return b""
