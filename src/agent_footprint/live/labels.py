"""Names the outputs of an exchange, for its tag, its comment and its log line."""

import asyncio
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..escaping import printable
from ..model import ModelCall, Request
from ..session.tracker import Step, Tracker
from ..sources.parser import Parser
from ..wire.exchange import Exchange
from .parse_job import ParseJob

_CONVERSATIONS_KEPT = 256
_NAMED_IN_LOG = 3
_NAME_LENGTH = 64


@dataclass(frozen=True, slots=True)
class Label:
    """What the addon says about one model call."""

    fields: dict[str, Any]  # for the tag
    headline: str
    lines: list[str]  # one for each output


class Labeller:
    """Places each model call in its conversation, with the same tracker as the tables."""

    def __init__(self) -> None:
        self._parser = Parser()
        self._tracker = Tracker(keep=_CONVERSATIONS_KEPT)
        self._queue = asyncio.Lock()

    def read(self, exchange: Exchange) -> ParseJob:
        return ParseJob(self._parser.request_with_pauses(exchange), self._queue)

    def label(self, exchange: Exchange, request: Request) -> Label:
        step = self._tracker.add(ModelCall(request, self._parser.reply(exchange, request)))
        outputs = _sent_outputs(step)
        fields = {
            "conversation": printable(step.conversation),
            "request_ordinal": step.ordinal,
            # One string: mitmproxy would take milliseconds to write, and to read, hundreds of small dicts.
            "outputs": f"[{','.join(output.entry for output in outputs)}]",
        }
        lines = [f"{output.title} (new)" if output.is_new else output.title for output in outputs]
        return Label(fields, printable(_headline(step, exchange, outputs)), lines)


class _Output(NamedTuple):
    entry: str  # JSON, for the tag
    title: str
    is_new: bool


def _sent_outputs(step: Step) -> list[_Output]:
    outputs, span = [], step.context.history
    while span and span.position >= step.context.inherited:
        if span.is_output:
            call = span.answers
            is_new = span.new_in == step.ordinal
            outputs.append(_output(call.call_id, call.tool, call.server, call.ordinal, is_new, span.part.value_size))
        span = span.below
    return outputs[::-1]


@lru_cache(maxsize=4096)  # each request repeats nearly all of them, and the end of its reply waits for this
def _output(
    call_id: str | None, tool: str | None, server: str | None, ordinal: int | None, is_new: bool, size: int
) -> _Output:
    entry = {
        "call_id": call_id,
        "tool": tool,
        "server": server,
        "call_ordinal": ordinal,
        "new_in_request": is_new,
        "serialized_bytes": size,
    }
    title = f"#{ordinal or '?'} {(tool or 'unknown tool')[:_NAME_LENGTH]} {size:,} B"
    return _Output(json.dumps(entry, separators=(",", ":")), printable(title), is_new)


def _headline(step: Step, exchange: Exchange, outputs: list[_Output]) -> str:
    request = step.request
    kind = "request" if step.kind == "turn" else step.kind
    parts = [f"{step.conversation[:_NAME_LENGTH]} {kind} {step.ordinal}"]
    if request.size is not None:
        parts.append(f"{request.size:,} B")
    if request.problem:
        parts.append(f"the body is {request.problem}")
    if exchange.status not in (101, 200):
        parts.append(f"status {exchange.status}" if exchange.status else "no reply")
    new = [output.title for output in outputs if output.is_new]
    if len(new) > _NAMED_IN_LOG:
        new[_NAMED_IN_LOG:] = [f"{len(new) - _NAMED_IN_LOG} more"]
    return ", ".join(parts) + (f"; new: {', '.join(new)}" if new else "")
