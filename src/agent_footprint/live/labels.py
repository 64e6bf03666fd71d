"""Names the outputs of an exchange, for its tag, its comment and its log line."""

import asyncio
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..escaping import printable
from ..model import Request
from ..session.tracker import Tracker, Turn
from ..sources.parser import Reader
from ..wire.exchange import Exchange
from .parse_job import ParseJob

_CONVERSATIONS_KEPT = 256
_NAMED_IN_LOG = 3
_NAME_LENGTH = 64


@dataclass(frozen=True, slots=True)
class Label:
    fields: dict[str, Any]  # for the tag
    headline: str
    lines: list[str]  # one for each output


class Labeller:
    def __init__(self) -> None:
        self._reader = Reader()
        self._tracker = Tracker(keep=_CONVERSATIONS_KEPT)
        self._queue = asyncio.Lock()

    def read(self, exchange: Exchange) -> ParseJob:
        return ParseJob(self._reader.request_in_steps(exchange), self._queue)

    def label(self, exchange: Exchange, request: Request) -> Label:
        turn = self._tracker.add(request, self._reader.reply(exchange, request))
        outputs = _sent_outputs(turn)
        fields = {
            "conversation": printable(turn.conversation),
            "request_ordinal": turn.ordinal,
            # One string: mitmproxy would take milliseconds to write, and to read, hundreds of small dicts.
            "outputs": f"[{','.join(output.entry for output in outputs)}]",
        }
        lines = [output.title + " (new)" * output.is_new for output in outputs]
        return Label(fields, printable(_headline(turn, exchange, outputs)), lines)


class _Output(NamedTuple):
    entry: str  # JSON, for the tag
    title: str
    is_new: bool


def _sent_outputs(turn: Turn) -> list[_Output]:
    new, history = {placed.position for placed in turn.new_outputs}, turn.history
    return [
        _output(call.call_id, call.tool, call.server, call.ordinal, at in new, history[at].value_size)
        for call, at in ((placed.call, placed.position) for placed in turn.outputs)
        if at >= turn.inherited
    ]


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


def _headline(turn: Turn, exchange: Exchange, outputs: list[_Output]) -> str:
    request = turn.request
    kind = "request" if request.kind == "turn" else request.kind
    parts = [f"{turn.conversation[:_NAME_LENGTH]} {kind} {turn.ordinal}"]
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
