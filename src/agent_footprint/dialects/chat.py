"""OpenAI's Chat Completions API, and the many services that copy it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model import Part, Reply, Usage
from ..wire.events import Events
from ..wire.sizes import compact, json_size
from ..wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig
from . import billing, parts
from .base import Dialect, error_text
from .openai_usage import read_usage

_MEDIA_KINDS = {"image_url": "image", "document_url": "document", "video_url": "video", "audio_url": "audio"}


class Chat(Dialect):
    """The Chat Completions API."""

    name = "chat"
    path = re.compile(r"/chat/completions$")
    history_field = "messages"
    tool_fields = ("tools", "functions")

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        return any("role" in item for item in items) and ("model" in fields or b'"choices"' in reply_start)

    def definitions(self, tool: Json) -> list[Part]:
        form = as_text(tool.get("type")) or "function"
        if form not in ("function", "custom"):
            return [parts.hosted_definition(form, tool)]
        spec = as_object(tool.get(form)) or tool
        return [parts.definition_part(form, tool, spec, spec.get("parameters"))]

    def item(self, item: Json) -> list[Part]:
        role, content = as_text(item.get("role")), item.get("content")
        if role in ("tool", "function"):
            inner = parts.blocks("tool", content, _block)
            output = parts.output_part(role, item.get("tool_call_id"), content, inner, item.get("name"))
            return parts.with_cache_mark(parts.message(role, [output]), item)
        if not role:
            return [parts.other_part(item)]
        calls = as_objects(item.get("tool_calls"))
        if isinstance(item.get("function_call"), dict):
            calls = [{"function": item["function_call"]}]
        said = parts.blocks(role, content or None, _block)
        return parts.with_cache_mark(parts.message(role, [*_reasoning(item), *said, *map(_call, calls)]), item)

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "response_format", "json_schema", "schema")

    def reply(self, events: Events) -> Reply:
        reply, message = Reply(finished=not events.streamed or events.says_done()), _Message()
        usage: Json = {}
        for event in events:
            reply.id = reply.id or as_name(event.get("id"))
            reply.model = reply.model or as_name(event.get("model"))
            if error := error_text(event.get("error")):
                reply.error, reply.finished = error, True
            usage = as_object(event.get("usage") or dig(event, "x_groq", "usage")) or usage
            if "service_tier" in event:
                billing.add_terms(reply, event)
            for choice in as_objects(event.get("choices")):
                reply.finished |= bool(choice.get("finish_reason"))
                if not choice.get("index"):
                    message.add(as_object(choice.get("delta") or choice.get("message")))
        reply.parts = message.parts()
        if usage:
            self.add_usage(reply, usage)
        if message.used_hosted_tool:
            reply.context_tokens = None
        return reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class _Message:
    """The assistant's message, put together from deltas."""

    def __init__(self) -> None:
        self.used_hosted_tool = False
        self._text: list[str] = []
        self._calls: list[_PartialCall] = []
        self._by_index: dict[int | None, _PartialCall] = {}

    def add(self, delta: Json) -> None:
        self._text.append(as_text(delta.get("content")))
        self.used_hosted_tool |= bool(delta.get("executed_tools"))
        legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for position, piece in enumerate(as_objects(delta.get("tool_calls")) or legacy):
            index, call_id = as_count(piece.get("index")), as_text(piece.get("id"))
            spec = as_object(piece.get("function") or piece.get("custom"))
            call = self._by_index.get(index)
            # Some services give every call the same index, or none.
            if call is None or (spec.get("name") and call.name and (call_id != call.id or position)):
                call = self._by_index[index] = _PartialCall(call_id)
                self._calls.append(call)
            call.id, call.name = call.id or call_id, call.name or as_text(spec.get("name"))
            arguments = spec.get("arguments") or spec.get("input") or ""
            call.arguments.append(arguments if isinstance(arguments, str) else compact(arguments))

    def parts(self) -> list[Part]:
        said = [parts.text_part("assistant", text)] if (text := "".join(self._text)) else []
        return said + [parts.call_part("function", call.id, call.name, "".join(call.arguments)) for call in self._calls]


def _block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    source = block.get(form)
    details = as_object(source)
    if form in _MEDIA_KINDS:
        return [parts.media_part(_MEDIA_KINDS[form], details.get("url", source), detail=details.get("detail"))]
    if form == "input_audio":
        return [parts.media_part("audio", details.get("data"), f"audio/{details.get('format')}", inline=True)]
    if form == "file":
        data = details.get("file_data")
        return [parts.media_part("document", data or details.get("file_id"), inline=bool(data))]
    if isinstance(text := block.get("text", block.get("refusal")), str):
        return [parts.text_part(role, text)]
    return [parts.other_part(block, form)]


def _reasoning(item: Json) -> list[Part]:
    details = as_objects(item.get("reasoning_details"))
    text = as_text(item.get("reasoning_content") or item.get("reasoning"))
    text = text or "\n".join(as_text(detail.get("text") or detail.get("summary")) for detail in details)
    opaque = "".join(as_text(detail.get("data") or detail.get("signature")) for detail in details)
    if not (text or opaque):
        return []
    size = sum(json_size(item[key]) for key in ("reasoning_content", "reasoning", "reasoning_details") if key in item)
    return parts.fit([parts.reasoning_part(text, opaque, "reasoning")], size)


def _call(call: Json) -> Part:
    form = "custom" if "custom" in call else "function"
    spec = as_object(call.get(form))
    part = parts.call_part(form, call.get("id"), spec.get("name"), spec.get("arguments", spec.get("input")))
    return part._replace(size=json_size(call))
