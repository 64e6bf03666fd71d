"""Google's generateContent API, also as Vertex AI and Code Assist serve it."""

import re
from collections.abc import Mapping
from typing import Any

from ...model import Part, Reply, Request, Usage
from ...wire.events import Events
from ...wire.limits import check_parts
from ...wire.values import Json, as_list, as_name, as_object, as_objects, as_text, dig
from .. import billing, caching, parts
from ..base import Dialect, error_text
from .contents import camel, definitions, read_content, read_part, resolution
from .streamed_calls import joined
from .usage import billed_searches, read_usage, tool_prompt_tokens

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):")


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
        return definitions(tool)

    def instructions(self, value: Any) -> list[Part]:
        return parts.message("system", parts.blocks("system", as_object(value).get("parts", value), read_part))

    def item(self, item: Json) -> list[Part]:
        return read_content(item)

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        if match := _MODEL_IN_PATH.search(path):
            request.model = as_name(match[1])
        if "/publishers/google/" in path:
            request.platform = "vertex"
        request.streamed = path.endswith(":streamGenerateContent")
        settings = camel(settings)
        request.stored = as_name(settings.get("cachedContent"))
        request.names_its_cache = bool(request.stored)
        config = camel(settings.get("generationConfig"))
        named = {
            "tool_choice": settings.get("toolConfig"),
            "thinking": config.get("thinkingConfig"),
            "response_format": config.get("responseJsonSchema") or config.get("responseSchema"),
            "service_tier": settings.get("serviceTier"),
        }
        request.options = request.options._replace(
            cache_settings=caching.cache_settings(named), media_detail=resolution(config.get("mediaResolution"))
        )

    def reply(self, events: Events) -> Reply:
        reply = Reply(finished=not events.streamed)
        said: list[Json] = []
        usage: Json = {}
        queries: set[str] = set()
        for event in events:
            event = camel(event.get("response") or event)
            reply.id = reply.id or as_name(event.get("responseId"))
            reply.model = reply.model or as_name(event.get("modelVersion"))
            reply.error = reply.error or error_text(event.get("error"))
            reply.finished |= bool(reply.error or dig(event, "promptFeedback", "blockReason"))
            # The last figures replace the others whole: those before may be of one pass of a hosted tool.
            if (figures := camel(event.get("usageMetadata"))).get("promptTokenCount"):
                usage = figures
            elif figures:
                billing.add_terms(reply, figures)
            for candidate in map(camel, as_objects(event.get("candidates"))[:1]):
                reply.finished |= bool(candidate.get("finishReason"))
                said += as_objects(dig(candidate, "content", "parts"))
                grounding = camel(candidate.get("groundingMetadata"))
                for field in ("webSearchQueries", "imageSearchQueries"):
                    queries.update(map(as_text, as_list(grounding.get(field))))
        reply.parts = _reply_parts(said)
        if usage:
            self.add_usage(reply, usage)
        if reply.usage and (searches := billed_searches(queries, reply.model)):
            reply.usage = reply.usage._replace(web_searches=searches)
            if reply.passes:
                reply.passes = (reply.usage, *reply.passes[1:])
        return reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)

    def add_usage(self, reply: Reply, usage: Json) -> None:
        super().add_usage(reply, usage)
        if reply.usage is None:
            return
        reply.context_tokens = reply.usage.input_tokens  # what hosted tools added is counted apart
        if tool_prompt := tool_prompt_tokens(usage):
            reply.passes = (reply.usage, Usage(input_tokens=tool_prompt))


def _reply_parts(said: list[Json]) -> list[Part]:
    """The pieces of text make one part, which comes first."""
    text = "".join(as_text(piece.get("text")) for piece in said if not piece.get("thought"))
    others = joined([camel(piece) for piece in said if piece.get("text") is None])
    check_parts(len(others))
    found = [parts.text_part("model", text)] if text else []
    return found + [part for piece in others for part in read_part("model", piece)]
