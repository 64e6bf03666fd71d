"""What a dialect has to say about its wire format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ..model import Options, Part, Reply, Request
from ..wire.events import Events
from ..wire.values import Json, as_name, as_object, dig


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
        )

    def response_schema(self, settings: Json) -> Any:
        """The JSON schema that the answer must follow, if the model is shown one."""
        return None

    @abstractmethod
    def reply(self, events: Events) -> Reply: ...


def error_text(error: Any) -> str | None:
    if not error:
        return None
    details = as_object(error)
    return as_name(error) or as_name(details.get("message")) or as_name(details.get("type")) or "error"
