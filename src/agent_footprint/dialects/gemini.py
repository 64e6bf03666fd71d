"""Google's generateContent API, also as Vertex AI and Code Assist serve it. Keys come in camel or snake case."""

import re
from collections.abc import Mapping
from typing import Any

from ..model import Part, Reply, Request, Usage
from ..wire.events import Events
from ..wire.limits import check_parts
from ..wire.sizes import compact
from ..wire.values import Json, as_count, as_name, as_object, as_objects, as_text, total
from . import billing, caching, parts
from .base import Dialect, error_text

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):")
_SNAKE = re.compile(r"_([a-z])")


class Gemini(Dialect):
    """The generateContent API."""

    name = "gemini"
    path = re.compile(r":(?:streamG|g)enerateContent$")
    history_field = "contents"
    instruction_fields = ("systemInstruction", "system_instruction")
    envelope_fields = ("request",)

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        return any("parts" in item for item in items)

    def definitions(self, tool: Json) -> list[Part]:
        found = []
        for key, value in _camel(tool).items():
            if key != "functionDeclarations":
                found.append(parts.hosted_definition(key, {key: value}))
                continue
            for declaration in as_objects(value):
                spec = _camel(declaration)
                schema = spec.get("parametersJsonSchema", spec.get("parameters"))
                found.append(parts.definition_part("function", declaration, spec, schema))
        return found

    def instructions(self, value: Any) -> list[Part]:
        return parts.message("system", parts.blocks("system", as_object(value).get("parts", value), _part))

    def item(self, item: Json) -> list[Part]:
        if "parts" not in item:
            return [parts.other_part(item)]
        role = as_text(item.get("role")) or "user"
        return parts.message(role, _with_sibling_media(parts.blocks(role, item["parts"], _part)))

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        if match := _MODEL_IN_PATH.search(path):
            request.model = as_name(match[1])
        if "/publishers/google/" in path:
            request.platform = "vertex"
        request.streamed = path.endswith(":streamGenerateContent")
        request.stored = as_name(_camel(settings).get("cachedContent"))
        config = _camel(_camel(settings).get("generationConfig"))
        named = {
            "tool_choice": _camel(settings).get("toolConfig"),
            "thinking": config.get("thinkingConfig"),
            "response_format": config.get("responseJsonSchema") or config.get("responseSchema"),
            "service_tier": _camel(settings).get("serviceTier"),
        }
        request.options = request.options._replace(cache_settings=caching.cache_settings(named))

    def reply(self, events: Events) -> Reply:
        reply, said = Reply(finished=not events.streamed), list[Json]()
        for event in events:
            event = as_object(event.get("response")) or event
            reply.id = reply.id or as_name(event.get("responseId"))
            reply.model = reply.model or as_name(event.get("modelVersion"))
            reply.error = reply.error or error_text(event.get("error"))
            reply.finished |= bool(reply.error or as_object(event.get("promptFeedback")).get("blockReason"))
            if "promptTokenCount" in (usage := as_object(event.get("usageMetadata"))):
                self.add_usage(reply, usage)
            for candidate in as_objects(event.get("candidates"))[:1]:
                reply.finished |= bool(candidate.get("finishReason"))
                said += as_objects(as_object(candidate.get("content")).get("parts"))
        check_parts(sum("text" not in piece for piece in said))
        text = "".join(as_text(piece.get("text")) for piece in said if not piece.get("thought"))
        reply.parts = [parts.text_part("model", text)] if text else []
        reply.parts += [part for piece in said if "text" not in piece for part in _part("model", piece)]
        return reply

    def usage(self, usage: Json) -> Usage:
        thoughts = as_count(usage.get("thoughtsTokenCount"))
        return Usage(
            input_tokens=as_count(usage.get("promptTokenCount")),
            cached_tokens=as_count(usage.get("cachedContentTokenCount")),
            output_tokens=total(as_count(usage.get("candidatesTokenCount")), thoughts),
            reasoning_tokens=thoughts,
            input_audio_tokens=_of_modality(usage.get("promptTokensDetails"), "AUDIO"),
            cached_audio_tokens=_of_modality(usage.get("cacheTokensDetails"), "AUDIO"),
            output_audio_tokens=_of_modality(usage.get("candidatesTokensDetails"), "AUDIO"),
            output_image_tokens=_of_modality(usage.get("candidatesTokensDetails"), "IMAGE"),
        )

    def add_usage(self, reply: Reply, usage: Json) -> None:
        reply.usage = self.usage(usage)
        reply.context_tokens = reply.usage.input_tokens  # what hosted tools added is counted apart
        if tool_prompt := as_count(usage.get("toolUsePromptTokenCount")):
            reply.passes = (reply.usage, Usage(input_tokens=tool_prompt))
        billing.add_terms(reply, usage)
        billing.add_stated_cost(reply, usage)


def _camel(value: Any) -> Json:
    return {
        _SNAKE.sub(lambda match: match[1].upper(), key) if "_" in key else key: item
        for key, item in as_object(value).items()
    }


def _part(role: str, block: Json) -> list[Part]:
    block = _camel(block)
    part = _content(role, block)
    signature = as_text(block.get("thoughtSignature"))
    if signature and part.content:
        part = part._replace(content=part.content._replace(opaque_bytes=len(signature)))
    return [part]


def _content(role: str, block: Json) -> Part:
    if "functionCall" in block:
        call = as_object(block["functionCall"])
        return parts.call_part("functionCall", call.get("id"), call.get("name"), call.get("args", {}))
    if "functionResponse" in block:
        return _output(as_object(block["functionResponse"]))
    if "executableCode" in block:
        code = as_object(block["executableCode"])
        return parts.call_part("executableCode", code.get("id"), "codeExecution", code.get("code"), origin="provider")
    if "codeExecutionResult" in block:
        result = as_object(block["codeExecutionResult"])
        inner = [parts.text_part("tool", as_text(result.get("output")))]
        return parts.output_part("codeExecutionResult", result.get("id"), result, inner, "codeExecution")
    if media := _camel(block.get("inlineData") or block.get("fileData")):
        mime = as_text(media.get("mimeType"))
        kind = next((kind for kind in ("image", "audio", "video") if mime.startswith(kind)), "document")
        return parts.media_part(kind, media.get("data") or media.get("fileUri"), mime, inline="data" in media)
    if block.get("thought"):
        return parts.reasoning_part(as_text(block.get("text")), as_text(block.get("thoughtSignature")), "thought")
    if "text" in block or set(block) == {"thoughtSignature"}:
        return parts.text_part(role, as_text(block.get("text")))
    return parts.other_part(block)


def _output(result: Json) -> Part:
    value = result.get("response")
    members = list(as_object(value).values())
    # The usual response wraps one string, and the model reads that string unescaped.
    text = members[0] if len(members) == 1 and isinstance(members[0], str) else compact(value)
    inner = [parts.text_part("tool", text), *parts.blocks("tool", result.get("parts"), _part)]
    is_error = "error" in as_object(value)
    return parts.output_part("functionResponse", result.get("id"), value, inner, result.get("name"), is_error=is_error)


def _with_sibling_media(found: list[Part]) -> list[Part]:
    """Older models take a result's image beside the response, not within it."""
    kept: list[Part] = []
    for part in found:
        if part.category == "media" and kept and kept[-1].category == "tool_outputs":
            kept[-1] = kept[-1]._replace(nested=(*kept[-1].nested, part))
        else:
            kept.append(part)
    return kept


def _of_modality(details: Any, modality: str) -> int | None:
    counts = (as_count(share.get("tokenCount")) for share in as_objects(details) if share.get("modality") == modality)
    return total(*counts) or None
