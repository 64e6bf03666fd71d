"""Anthropic's Messages API, also as Bedrock and Vertex AI serve it."""

import re
from collections.abc import Mapping
from typing import Any

from ...model import Options, Part, Reply, Request, Usage
from ...wire.events import Events
from ...wire.limits import check_parts
from ...wire.values import Json, as_count, as_list, as_name, as_object, as_objects, as_text, dig
from .. import parts
from ..base import Dialect, error_text
from . import blocks
from .stream import assemble
from .usage import add_iterations, read_usage, waive_refusals

_OWN_BLOCKS = ("tool_use", "tool_result", "redacted_thinking", "image", "document")
# Docs: the default trigger for compaction on the server.
_DEFAULT_COMPACTION_TOKENS = 150_000


class Anthropic(Dialect):
    """The Messages API."""

    name = "anthropic"
    path = re.compile(r"/v1/messages$|/anthropic/models/[^/]+$|anthropic\.[^/]+/invoke[\w-]*$")
    history_field = "messages"
    instruction_fields = ("system",)

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        # Bedrock's Converse API has `messages` and `system` too, in another format.
        if b'"choices"' in reply_start or "inferenceConfig" in fields or "toolConfig" in fields:
            return False
        return (
            "anthropic-version" in headers
            or "anthropic_version" in fields
            or ("system" in fields and "model" in fields)
            or bool(re.search(rb'"type":\s*"message(?:_start)?"', reply_start) and "model" in fields)
            or any("input_schema" in tool for tool in as_objects(fields.get("tools")))
            or any(block.get("type") in _OWN_BLOCKS for item in items for block in as_objects(item.get("content")))
        )

    def definitions(self, tool: Json) -> list[Part]:
        return blocks.definitions(tool)

    def instructions(self, value: Any) -> list[Part]:
        return blocks.system_prompt(value)

    def item(self, item: Json) -> list[Part]:
        return blocks.read_message(item)

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        if settings.get("max_tokens") == 0:
            request.kind = "warmup"
        elif as_object(settings.get("compaction")):
            request.kind = "compaction"
        thread = as_object(settings.get("thread"))
        request.is_kept = bool(thread)
        if thread.get("type") == "continue":
            request.continues, request.inherits_preamble = as_name(thread.get("previous_message_id")), True
        request.options = _with_edits(request.options, as_objects(dig(settings, "context_management", "edits")))

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "output_config", "format", "schema") or dig(settings, "output_format", "schema")

    def reply(self, events: Events) -> Reply:
        message, finished = assemble(events) if events.streamed else (events.last(), True)
        reply = Reply(as_name(message.get("id")), as_name(message.get("model")), finished=finished)
        content = as_objects(message.get("content"))
        check_parts(len(content))
        reply.parts = [part for block in content for part in blocks.read_block("assistant", block)]
        if reply.parts:  # as the next request's history will hold it
            reply.parts = parts.message("assistant", reply.parts)
        reply.error = error_text(message.get("error"))
        for edit in as_objects(dig(message, "context_management", "applied_edits")):
            reply.cleared_outputs += as_count(edit.get("cleared_tool_uses")) or 0
            reply.cleared_reasoning_turns += as_count(edit.get("cleared_thinking_turns")) or 0
        diagnosis = as_object(message.get("diagnostics")).get("cache_miss_reason")
        reply.cache_miss_reason = as_name(diagnosis) or as_name(as_object(diagnosis).get("type"))
        if usage := as_object(message.get("usage")):
            self.add_usage(reply, usage)
            waive_refusals(reply, message)
        return reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)

    def add_usage(self, reply: Reply, usage: Json) -> None:
        super().add_usage(reply, usage)
        add_iterations(reply, usage)


def _with_edits(options: Options, edits: list[Json]) -> Options:
    """Adds what `context_management` asks the server to do to the history."""
    options = options._replace(reads_from_summary=True, keeps_reasoning=options.keeps_reasoning or bool(edits))
    for edit in edits:
        kind = as_text(edit.get("type"))
        if kind.startswith("compact"):
            trigger = as_count(dig(edit, "trigger", "value"))
            options = options._replace(compact_at=trigger or _DEFAULT_COMPACTION_TOKENS)
        elif kind.startswith("clear_tool_uses"):
            inputs = edit.get("clear_tool_inputs")
            options = options._replace(
                spared_tools=tuple(map(as_text, as_list(edit.get("exclude_tools")))),
                clears_arguments=inputs is True or tuple(map(as_text, as_list(inputs))),
            )
    return options
