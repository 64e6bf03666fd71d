"""What a dialect has to say about its wire format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ..model import Options, Part, Reply, Request, Usage
from ..wire.events import Events
from ..wire.values import Json, as_name, as_object, dig
from . import billing, caching


class Dialect(ABC):
    """One model API: how its JSON becomes parts, settings and usage."""

    name: str
    path: re.Pattern[str]
    history_field: str
    tool_fields: tuple[str, ...] = ("tools",)
    instruction_fields: tuple[str, ...] = ()
    envelope_fields: tuple[str, ...] = ()  # fields that wrap the whole request

    @abstractmethod
    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        """Whether a body that has the history field, sent to an unknown path, is in this dialect."""

    @abstractmethod
    def definitions(self, tool: Json) -> list[Part]:
        """The parts of one entry in a tool field."""

    def instructions(self, value: Any) -> list[Part]:
        """The parts of an instruction field."""
        return []

    @abstractmethod
    def item(self, item: Json) -> list[Part]:
        """The parts of one history item. The parser gives the first part the bytes that the others leave."""

    def describe(self, request: Request, settings: Json, path: str) -> None:
        """Fill in what the path and the body's other fields say. Gateways take these ones in every dialect."""
        request.model = as_name(settings.get("model"))
        request.streamed = settings.get("stream") is True
        choice = settings.get("tool_choice")
        request.options = Options(
            forces_call=choice == "required" or dig(choice, "type") in ("any", "tool", "function"),
            thinking=as_name(dig(settings, "thinking", "type")),
            pro_mode=dig(settings, "reasoning", "mode") == "pro",
            response_schema=self.response_schema(settings),
            keeps_reasoning=dig(settings, "reasoning", "context") == "all_turns",
            cache_key=as_name(settings.get("prompt_cache_key")),
            cache_seconds=caching.request_seconds(settings),
            cache_settings=caching.cache_settings(settings),
        )
        if dig(settings, "prompt_cache_options", "prewarm") is True:
            request.kind = "warmup"

    def response_schema(self, settings: Json) -> Any:
        """The JSON schema that the answer must follow, if the model is shown one."""
        return None

    @abstractmethod
    def reply(self, events: Events) -> Reply: ...

    @abstractmethod
    def usage(self, usage: Json) -> Usage:
        """The figures in the API's usage object."""

    def add_usage(self, reply: Reply, usage: Json) -> None:
        """Put all that a usage object says on `reply`, which must have its parts already."""
        reply.usage = self.usage(usage)
        # The usage of a reply that ran a hosted tool sums several passes over the context.
        ran_hosted_tool = reply.usage.web_searches or any(part.origin == "provider" for part in reply.parts)
        reply.context_tokens = None if ran_hosted_tool else reply.usage.input_tokens
        billing.add_terms(reply, usage)
        billing.add_stated_cost(reply, usage)


def error_text(error: Any) -> str | None:
    if not error:
        return None
    details = as_object(error)
    return as_name(error) or as_name(details.get("message")) or as_name(details.get("type")) or "error"
