"""What a cell's capture shows. Sizes, tokens and the prefix come from the `requests` table."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitmproxy.io import FlowReader

from ..analysis.run import read_run
from ..analysis.summary import rows
from ..formats.lifecycle_matrix import TextChange, WireEvidence
from ..model import Part
from ..session.tracker import Prefix, Tracker, Turn
from ..sources.parser import Reader
from ..wire import flows
from ..wire.exchange import Exchange
from ..wire.sizes import shared_start
from ..wire.values import total
from .attempt import Trial
from .meter import TrafficMeter

# A stream that reaches its end this soon after the cancel says nothing about the agent.
_RACE_SECONDS = 0.5
_CONTEXT_CHARACTERS = 30
_EXCERPT_CHARACTERS = 120


@dataclass(eq=False)
class Sent:
    """One model request."""

    exchange: Exchange
    turn: Turn
    client_port: int
    row: dict[str, Any]  # of the `requests` table

    def holds(self, text: str) -> bool:
        """Whether `text` is in its context, with what it inherits from the server."""
        return any(text in _text(part) for part in (*self.turn.request.preamble, *self.turn.history))


class Evidence:
    def __init__(self, capture: Path) -> None:
        self.sent = _read(capture)

    def during(self, trial: Trial) -> list[Sent]:
        start, end = trial.prompted_at or math.inf, trial.answered_at or math.inf
        return [sent for sent in self.sent if start <= (sent.exchange.started_at or 0) <= end]

    def turn_of(self, trial: Trial) -> Sent | None:
        """The request that put the prompt to the model.

        An unknown agent's title request counts as a turn and quotes the prompt too. It is seldom the larger, and it
        does not give the prompt as the user's own words.
        """
        prompt = trial.prompt.text
        return max(
            (sent for sent in self.during(trial) if sent.row["kind"] == "turn" and sent.holds(prompt)),
            key=lambda sent: (
                sent.row["outcome"] != "error",
                any(_text(part) == prompt for part in sent.turn.history),
                sent.row["bytes"],
            ),
            default=None,
        )

    def inference(self, trial: Trial) -> bool:
        return any(sent.row["status"] in (101, 200) and not sent.row["scripted"] for sent in self.during(trial))

    def wire(self, first: Trial, second: Trial | None, token: str | None, meter: TrafficMeter) -> WireEvidence:
        before, after = self.turn_of(first), self.turn_of(second) if second else None
        verdicts = {sent.row["proxy_integrity"] for sent in self.sent} - {None}
        wire = WireEvidence(model_requests=len(self.sent), proxy_integrity=all(verdicts) if verdicts else None)
        self._note_side_requests(wire, {turn.row["conversation"] for turn in (before, after) if turn})
        if after:
            _note_resume(wire, before, after)
            wire.token_on_wire = after.holds(token) if token else None
        if before and first.cancelled_at:
            _note_cancel(wire, before, first.cancelled_at, first.watched_until or math.inf, meter)
        return wire

    def _note_side_requests(self, wire: WireEvidence, main: set[str]) -> None:
        every = [sent.row for sent in self.sent]
        side = [row for row in every if row["kind"] == "side" or (main and row["conversation"] not in main)]
        wire.side_requests = len(side)
        wire.side_bytes = sum(row["bytes"] or 0 for row in side)
        wire.side_estimated_tokens = total(*(row["estimated_input_tokens"] for row in side)) if side else 0
        wire.side_cost_usd = total(*(row["cost_usd"] for row in side))


def _note_resume(wire: WireEvidence, before: Sent | None, after: Sent) -> None:
    row = after.row
    wire.resumed_bytes, wire.resumed_estimated_tokens = row["bytes"], row["estimated_input_tokens"]
    wire.resumed_reported_tokens, wire.resumed_cached_tokens = row["reported_input_tokens"], row["cached_input_tokens"]
    if before is None:
        return
    if before.row["conversation"] == row["conversation"] and row["prefix_share"] is not None:
        wire.prefix_survived = row["prefix_share"] == 1
        wire.prefix_change = None if wire.prefix_survived else row["cache_break_detail"]
        wire.prefix_first_change = _first_change(after.turn.prefix())
    elif not after.turn.partial and not any(part.category == "assistant" for part in after.turn.history):
        wire.prefix_survived, wire.prefix_change = False, "the history is gone"


def _first_change(prefix: Prefix | None) -> TextChange | None:
    """The words around the first difference, in the part where the tracker found the break."""
    if prefix is None or prefix.survived >= min(len(prefix.before), len(prefix.after)):
        return None
    old, new = (_text(parts[prefix.survived]) for parts in (prefix.before, prefix.after))
    if old == new:
        return None
    same_start = shared_start(old, new)
    same_end = shared_start(old[same_start:][::-1], new[same_start:][::-1])
    start = max(same_start - _CONTEXT_CHARACTERS, 0)
    before, after = (
        text[start : len(text) - same_end + _CONTEXT_CHARACTERS][:_EXCERPT_CHARACTERS] for text in (old, new)
    )
    return TextChange(before=before, after=after)


def _note_cancel(
    wire: WireEvidence, turn: Sent, cancelled_at: float, watched_until: float, meter: TrafficMeter
) -> None:
    ended_at = turn.exchange.ended_at or math.inf
    ran_to_its_end = turn.row["outcome"] == "completed"
    if ran_to_its_end and ended_at < cancelled_at + _RACE_SECONDS:
        return
    wire.bytes_after_cancel = meter.bytes_received(turn.client_port, cancelled_at, min(ended_at, watched_until))
    if ran_to_its_end or ended_at > watched_until:
        wire.upstream_closed = False
    elif turn.row["outcome"] == "cancelled":
        wire.upstream_closed, wire.upstream_closed_after_ms = True, round((ended_at - cancelled_at) * 1000, 1)


def _read(capture: Path) -> list[Sent]:
    if not capture.is_file() or not capture.stat().st_size:
        return []
    by_flow = defaultdict(list)
    for row in rows(read_run([capture]).requests):
        by_flow[row["flow_id"]].append(row)
    with capture.open("rb") as file:
        exchanges = [
            (exchange, flow.client_conn.peername[1])
            for flow in FlowReader(file).stream()
            for exchange in flows.exchanges(flow.get_state())
        ]
    # The tables keep no text, so the capture is read once more for it.
    reader, tracker, found = Reader(keep_content=True), Tracker(), []
    for exchange, port in sorted(exchanges, key=lambda pair: pair[0].started_at or 0):
        if (request := reader.request(exchange)) and by_flow[exchange.flow_id]:
            turn = tracker.add(request, reader.reply(exchange, request))
            found.append(Sent(exchange, turn, port, by_flow[exchange.flow_id].pop(0)))
    return found


def _text(part: Part) -> str:
    return part.content.text if part.content else ""
