"""What a dialect has to say about its wire format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ..model import Part, Reply, Request
from ..wire.events import Events
from ..wire.values import Json, as_name, as_object


class Dialect(ABC):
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
        """The parts of one history item. The reader gives the first part the bytes that the others leave."""

    def describe(self, request: Request, path: str) -> None:
        """Fill in what `request.settings` and the path say."""
        request.model = as_name(request.settings.get("model"))
        request.streamed = request.settings.get("stream") is True

    @abstractmethod
    def reply(self, events: Events) -> Reply: ...


def error_text(error: Any) -> str | None:
    if not error:
        return None
    details = as_object(error)
    return as_name(error) or as_name(details.get("message")) or as_name(details.get("type")) or "error"
