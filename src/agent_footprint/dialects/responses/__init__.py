"""OpenAI's Responses API, over HTTP and WebSocket."""

import re
from collections.abc import Mapping
from typing import Any

from ...model import Part, Reply, Request, Usage
from ...wire.events import Events
from ...wire.socket_queue import STEER
from ...wire.values import Json, as_name, as_object, as_objects, dig
from .. import billing, parts
from ..base import Dialect
from ..openai_usage import read_usage
from .items import definitions, read_block, read_item
from .replies import add_tool_usage, last_state

_POLL = re.compile(r"/responses/(?!compact$|input_tokens$)([^/]+)(/cancel)?$")
# Gemini's Interactions API has `model`, `input` and `tools` too.
_INTERACTIONS_FIELDS = ("previous_interaction_id", "system_instruction", "generation_config")
_OWN_FIELDS = ("instructions", "previous_response_id", "tools", "max_output_tokens", "store", "reasoning")


class Responses(Dialect):
    """The Responses API."""

    name = "responses"
    path = re.compile(r"/responses(?:/compact)?$")
    history_field = "input"
    instruction_fields = ("instructions",)

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        if re.search(rb'"response(?:\.created)?"', reply_start) or fields.get("type") == "response.create":
            return True
        if any(name in fields for name in _INTERACTIONS_FIELDS):
            return False
        is_history = any("role" in item or "call_id" in item for item in items)
        return "model" in fields and (is_history or any(name in fields for name in _OWN_FIELDS))

    def definitions(self, tool: Json) -> list[Part]:
        return definitions(tool)

    def instructions(self, value: Any) -> list[Part]:
        return parts.message("system", parts.blocks("system", value, read_block))

    def item(self, item: Json) -> list[Part]:
        return read_item(item)

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        request.is_kept = True  # a WebSocket keeps it even where `store` is false
        request.continues = as_name(settings.get("previous_response_id"))
        request.inherits_preamble = settings.get("type") == STEER
        conversation = settings.get("conversation")
        request.thread = request.stored = as_name(conversation) or as_name(dig(conversation, "id"))
        if any(edit.get("type") == "compaction" for edit in as_objects(settings.get("context_management"))):
            request.options = request.options._replace(reads_from_summary=True)
        if settings.get("generate") is False:
            request.kind = "warmup"
        elif path.endswith("/compact"):
            request.kind = "compaction"

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "text", "format", "schema")

    def polled_id(self, method: str, path: str) -> str | None:
        match = _POLL.search(path)
        return as_name(match[1]) if match and method == ("POST" if match[2] else "GET") else None

    def reply(self, events: Events) -> Reply:
        state = last_state(events)
        response = state.response
        reply = Reply(as_name(response.get("id")), as_name(response.get("model")), finished=state.finished)
        reply.cancelled, reply.error = state.cancelled, state.error
        reply.is_pending = not (state.finished or events.streamed)
        for item in state.items:
            reply.parts += [part._replace(item_id=as_name(item.get("id"))) for part in self.item(item)]
        reply.cache_miss_reason = as_name(dig(response, "prompt_cache_diagnostics", "reason"))
        billing.add_terms(reply, response)
        if usage := as_object(response.get("usage")):
            self.add_usage(reply, usage)
            add_tool_usage(reply, state)
        return reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)
