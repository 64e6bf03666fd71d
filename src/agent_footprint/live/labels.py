"""Names the outputs of a finished exchange: in its tag, in its comment and in one log line."""

import json
import logging
from typing import Any

from mitmproxy import http

from ..render.text import printable
from ..wire import flows, tags
from ..wire.exchange import Exchange
from ..wire.reader import Reader
from ..wire.tracker import Tracker, Turn

_CONVERSATIONS_KEPT = 256
_NAMED_IN_LOG = 3
_NAME_LENGTH = 64

logger = logging.getLogger(__name__)


class Labeller:
    def __init__(self) -> None:
        self._reader = Reader()
        self._tracker = Tracker(keep=_CONVERSATIONS_KEPT)

    def label(self, flow: http.HTTPFlow, tag: dict[str, Any]) -> bool:
        """Completes `tag` and the comment if `flow` is a model request, and says whether it is one."""
        exchange = next(flows.exchanges(flow.get_state()), None)
        if exchange is None or (request := self._reader.request(exchange)) is None:
            return False
        turn = self._tracker.add(request, self._reader.reply(exchange, request))
        outputs = _sent_outputs(turn)
        tag["conversation"], tag["request_ordinal"] = printable(turn.conversation), turn.ordinal
        # One string: mitmproxy would take milliseconds to write, and to read, hundreds of small dicts.
        tag["outputs"] = json.dumps(outputs, separators=(",", ":"))
        faults = _faults(tag)
        headline = "; ".join([_headline(turn, exchange, outputs), *faults])
        lines = [f"{_title(output)}{' (new)' if output['new_in_request'] else ''}" for output in outputs]
        flow.comment = "\n".join(filter(None, [flow.comment, printable(headline), *map(printable, lines)]))
        logger.log(logging.WARNING if faults else logging.INFO, "footprint: %s", printable(headline))
        return True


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


def _faults(tag: dict[str, Any]) -> list[str]:
    faults = list(filter(None, [tags.rewrite(tag)]))
    if tag["authorization_present"] and not tag["made_up_key"] and tag["auth_mode"] != "allow":
        action = "blocked" if tag["blocked"] else "forwarded"
        faults.append(f"credential {action} ({', '.join(tag['carriers'])})")
    return faults
