"""Names the outputs of an exchange, for its tag, its comment and its log line."""

import json
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..escaping import printable
from ..wire.exchange import Exchange
from ..wire.model import Request
from ..wire.reader import Reader
from ..wire.tracker import Tracker, Turn

_CONVERSATIONS_KEPT = 256
_NAMED_IN_LOG = 3
_NAME_LENGTH = 64
# The event loop must win back the interpreter after each system call. By default it would wait 5 ms each time.
_SWITCH_SECONDS = 0.0001


@dataclass(frozen=True, slots=True)
class Label:
    fields: dict[str, Any]  # for the tag
    headline: str
    lines: list[str]  # one for each output


class Labeller:
    def __init__(self) -> None:
        self._reader = Reader()
        self._tracker = Tracker(keep=_CONVERSATIONS_KEPT)
        self._worker = ThreadPoolExecutor(1, "footprint")
        sys.setswitchinterval(_SWITCH_SECONDS)

    def read(self, exchange: Exchange) -> Future[Request | None]:
        """On a thread, since a history that is new takes long enough to stall every stream. Only that thread
        touches the reader's caches: reading a reply uses none."""
        return self._worker.submit(self._reader.request, exchange)

    def label(self, exchange: Exchange, request: Request) -> Label:
        turn = self._tracker.add(request, self._reader.reply(exchange, request))
        outputs = _sent_outputs(turn)
        fields = {
            "conversation": printable(turn.conversation),
            "request_ordinal": turn.ordinal,
            # One string: mitmproxy would take milliseconds to write, and to read, hundreds of small dicts.
            "outputs": json.dumps(outputs, separators=(",", ":")),
        }
        lines = [printable(_title(output) + " (new)" * output["new_in_request"]) for output in outputs]
        return Label(fields, printable(_headline(turn, exchange, outputs)), lines)


def _sent_outputs(turn: Turn) -> list[dict[str, Any]]:
    new = {placed.position for placed in turn.new_outputs}
    return [
        {
            "call_id": placed.call.call_id,
            "tool": placed.call.tool,
            "server": placed.call.server,
            "call_ordinal": placed.call.ordinal,
            "new_in_request": placed.position in new,
            "serialized_bytes": turn.history[placed.position].value_size,
        }
        for placed in turn.outputs
        if placed.position >= turn.inherited
    ]


def _title(output: dict[str, Any]) -> str:
    name = (output["tool"] or "unknown tool")[:_NAME_LENGTH]
    return f"#{output['call_ordinal'] or '?'} {name} {output['serialized_bytes']:,} B"


def _headline(turn: Turn, exchange: Exchange, outputs: list[dict[str, Any]]) -> str:
    request = turn.request
    kind = "request" if request.kind == "turn" else request.kind
    parts = [f"{turn.conversation[:_NAME_LENGTH]} {kind} {turn.ordinal}"]
    if request.size is not None:
        parts.append(f"{request.size:,} B")
    if request.problem:
        parts.append(f"the body is {request.problem}")
    if exchange.status not in (101, 200):
        parts.append(f"status {exchange.status}" if exchange.status else "no reply")
    new = [_title(output) for output in outputs if output["new_in_request"]]
    if len(new) > _NAMED_IN_LOG:
        new[_NAMED_IN_LOG:] = [f"{len(new) - _NAMED_IN_LOG} more"]
    return ", ".join(parts) + (f"; new: {', '.join(new)}" if new else "")
