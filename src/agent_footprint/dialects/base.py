"""What a dialect has to say about its wire format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from ..model import Options, Part, Reply, Request, Usage
from ..wire.events import Events
from ..wire.values import Json, as_name, as_object, dig
from . import billing, caching

_MODEL_IN_PATH = re.compile(r"/models?/([^/]+?)(?::(?:stream)?rawPredict|/invoke[\w-]*)$", re.IGNORECASE)
_OVERFLOW = re.compile(r"too (?:long|large)|context[ _](?:window|length|limit)|too many tokens", re.IGNORECASE)
_NO_FIGURES = Usage()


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
        if not request.model and (match := _MODEL_IN_PATH.search(path)):
            request.model = as_name(unquote(match[1]))
        request.streamed = settings.get("stream") is True
        choice = settings.get("tool_choice")
        request.options = Options(
            forces_call=choice == "required" or dig(choice, "type") in ("any", "tool", "function"),
            thinking=as_name(dig(settings, "thinking", "type")),
            pro_mode=dig(settings, "reasoning", "mode") == "pro",
            response_schema=self.response_schema(settings),
            keeps_reasoning=dig(settings, "reasoning", "context") == "all_turns",
            drops_reasoning=dig(settings, "reasoning", "context") == "current_turn",
            cache_key=as_name(settings.get("prompt_cache_key")),
            cache_seconds=caching.request_seconds(settings),
            cache_settings=caching.cache_settings(settings),
        )
        if dig(settings, "prompt_cache_options", "prewarm") is True:
            request.kind = "warmup"

    def polled_id(self, method: str, path: str) -> str | None:
        """The id of the earlier reply that this request fetches, streams or cancels, if that is what it does."""
        return None

    def response_schema(self, settings: Json) -> Any:
        """The JSON schema that the answer must follow, if the model is shown one."""
        return None

    @abstractmethod
    def reply(self, events: Events) -> Reply: ...

    def refuses_to_continue(self, error: str, status: int | None) -> bool:
        """For a request that continues an earlier reply: whether this error says that the server lacks that one."""
        return not _OVERFLOW.search(error) and ("not found" in error or status in (400, 404))

    @abstractmethod
    def usage(self, usage: Json) -> Usage:
        """The figures in the API's usage object."""

    def add_usage(self, reply: Reply, usage: Json) -> None:
        """Put all that a usage object says on `reply`, which must have its parts already."""
        figures = self.usage(usage)
        if figures.input_tokens == 0:  # no request is empty, so the server did not count
            figures = Usage(
                output_tokens=figures.output_tokens or None, reasoning_tokens=figures.reasoning_tokens or None
            )
        reply.usage = figures if figures != _NO_FIGURES else None
        # The usage of a reply that ran a hosted tool sums several passes over the context.
        origins = [part.origin for part in reply.parts if part.category == "tool_calls"]
        ran_hosted_tool = figures.web_searches or "provider" in origins
        reply.context_tokens = None if ran_hosted_tool else figures.input_tokens
        billing.add_terms(reply, usage)
        billing.add_stated_cost(reply, usage)


def error_text(error: Any) -> str | None:
    if not error:
        return None
    details = as_object(error)
    return as_name(error) or as_name(details.get("message")) or as_name(details.get("type")) or "error"
