"""OpenAI's Chat Completions API, and the many services that copy it. Ollama's own /api/chat is close enough."""

import re
from collections.abc import Mapping
from typing import Any

from ...model import Part, Reply, Usage
from ...wire.events import Events
from ...wire.values import Json, as_object, as_text, dig
from .. import parts
from ..base import Dialect
from ..openai_usage import read_usage
from .messages import read_message
from .replies import Completion


class Chat(Dialect):
    """The Chat Completions API."""

    name = "chat"
    path = re.compile(r"/chat/completions$")
    history_field = "messages"
    tool_fields = ("tools", "functions")

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        if "inferenceConfig" in fields or "toolConfig" in fields:  # Bedrock's Converse
            return False
        return any("role" in item for item in items) and ("model" in fields or b'"choices"' in reply_start)

    def definitions(self, tool: Json) -> list[Part]:
        form = as_text(tool.get("type")) or "function"
        if form not in ("function", "custom"):
            return [parts.hosted_definition(form, tool)]
        spec = as_object(tool.get(form)) or tool
        return [parts.definition_part(form, tool, spec, spec.get("parameters"))]

    def item(self, item: Json) -> list[Part]:
        return read_message(item)

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "response_format", "json_schema", "schema")

    def reply(self, events: Events) -> Reply:
        completion = Completion(events)
        if completion.usage:
            self.add_usage(completion.reply, completion.usage)
        if completion.used_hosted_tool:
            completion.reply.context_tokens = None
        return completion.reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)
