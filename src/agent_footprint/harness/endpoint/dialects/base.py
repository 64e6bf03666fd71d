"""What each dialect's module provides."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from ....wire.values import Json
from ..model import Answer, IncomingRequest, ScriptedCall

# Stands where a provider puts encrypted reasoning or a signature. It is base64, which the Gemini SDK checks.
OPAQUE = "c2NyaXB0ZWQ="


@dataclass(slots=True, frozen=True)
class ReplyFacts:
    """The made-up facts of one response."""

    id: str
    created: int
    input_tokens: int
    output_tokens: int

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(slots=True, frozen=True)
class EventStream:
    """A streamed reply's events, in order."""

    events: list[Json]
    closing: list[Json | str]  # what a cut stream lacks


@dataclass(slots=True, frozen=True)
class DemandedShape:
    """The shape that a request demands of its answer."""

    schema: Any = None  # of the JSON text; empty where any JSON object will do
    tool: str | None = None


class ReplyWriter(Protocol):
    """A module that writes answers, errors and model lists in one dialect."""

    CALL_PREFIX: str  # of the ids that it makes up
    REPLY_PREFIX: str

    def whole(self, incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> Json: ...
    def stream(self, incoming: IncomingRequest, answer: Answer, facts: ReplyFacts) -> EventStream: ...
    def error(self, status: int, message: str) -> Json: ...
    def demand(self, body: Json) -> DemandedShape: ...
    def token_count(self, tokens: int) -> Json: ...
    def model_entry(self, name: str) -> Json: ...
    def model_list(self, names: list[str]) -> Json: ...


def compact(value: Any) -> str:
    """In ASCII, unlike `wire.sizes.compact`, so that even half a surrogate pair can be sent."""
    return json.dumps(value, separators=(",", ":"))


def arguments_text(call: ScriptedCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else compact(call.arguments)


def arguments_object(call: ScriptedCall) -> Json:
    return {"input": call.arguments} if isinstance(call.arguments, str) else call.arguments
