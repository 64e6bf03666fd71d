"""What a cell's capture shows."""

import math
from pathlib import Path

from ..analysis.profile import Profile
from ..formats.lifecycle_matrix import TextChange, WireEvidence
from ..model import Usage
from ..pricing.prices import Prices
from ..session.difference import Difference
from ..session.readable import first_difference
from ..session.session import Session, session_of
from ..session.spans import Span
from ..session.tracker import Step
from ..wire.values import complete_total, total
from .attempt import Trial
from .meter import TrafficMeter

# A stream that reaches its end this soon after the cancel says nothing about the agent.
_RACE_SECONDS = 0.5


class Evidence:
    """The model calls of one cell, and what they say about its trials."""

    def __init__(self, capture: Path) -> None:
        self._profile = Profile(session_of(capture) if capture.is_file() else Session([]), Prices())
        self._steps = self._profile.steps

    def during(self, trial: Trial) -> list[Step]:
        start, end = trial.prompted_at or math.inf, trial.answered_at or math.inf
        return [step for step in self._steps if start <= (step.call.started_at or 0) <= end]

    def turn_of(self, trial: Trial) -> Step | None:
        """The request that put the prompt to the model.

        An unknown agent's title request counts as a turn and quotes the prompt too. It is seldom the larger, and it
        does not give the prompt as the user's own words.
        """
        prompt = trial.prompt.text

        def rank(step: Step) -> tuple[bool, bool, int]:
            return step.call.outcome != "error", prompt in self._texts(step.context.spans()), step.request.size or 0

        turns = [step for step in self.during(trial) if step.kind == "turn" and self._holds(step, prompt)]
        return max(turns, key=rank, default=None)

    def inference(self, trial: Trial) -> bool:
        """Whether a real model answered."""
        exchanges = (step.call.http for step in self.during(trial) if step.call.http)
        return any(http.status in (101, 200) and not http.scripted for http in exchanges)

    def wire(self, first: Trial, second: Trial | None, token: str | None, meter: TrafficMeter) -> WireEvidence:
        before, after = self.turn_of(first), self.turn_of(second) if second else None
        verdicts = {step.call.integrity[0] for step in self._steps} - {None}
        wire = WireEvidence(model_requests=len(self._steps), proxy_integrity=all(verdicts) if verdicts else None)
        self._note_side_requests(wire, {step.conversation for step in (before, after) if step})
        if after:
            self._note_resume(wire, before, after)
            wire.token_on_wire = self._holds(after, token) if token else None
        if before and first.cancelled_at:
            _note_cancel(wire, before, first.cancelled_at, first.watched_until or math.inf, meter)
        return wire

    def _note_side_requests(self, wire: WireEvidence, main: set[str]) -> None:
        side = {
            step: charge
            for step, charge in zip(self._steps, self._profile.charges, strict=True)
            if step.kind == "side" or (main and step.conversation not in main)
        }
        wire.side_requests = len(side)
        wire.side_bytes = sum(step.request.size or 0 for step in side)
        wire.side_estimated_tokens = complete_total(*(step.estimate for step in side))
        # One request without a price leaves the sum unknown.
        if not any(charge.unpriced for charge in side.values()):
            wire.side_cost_usd = total(*(charge.usd for charge in side.values()))

    def _note_resume(self, wire: WireEvidence, before: Step | None, after: Step) -> None:
        usage = after.reply.usage or Usage()
        wire.resumed_bytes, wire.resumed_estimated_tokens = after.request.size, after.estimate
        wire.resumed_reported_tokens, wire.resumed_cached_tokens = usage.input_tokens, usage.cached_tokens
        if before is None:
            return
        use = self._profile.caches[self._steps.index(after)]
        if before.conversation == after.conversation and after.baseline and use.prefix_share is not None:
            wire.prefix_survived = use.prefix_share == 1
            wire.prefix_change = use.cause.words if use.cause and not wire.prefix_survived else None
            wire.prefix_first_change = self._first_change(Difference(after.baseline.context, after.context))
        elif not after.context.gap and not any(span.part.category == "assistant" for span in after.context.spans()):
            wire.prefix_survived, wire.prefix_change = False, "the history is gone"

    def _first_change(self, difference: Difference) -> TextChange | None:
        """The words around the first difference, in the part where the prefix broke."""
        dropped, added = difference.first_change
        if not (dropped and added):
            return None
        excerpts = first_difference(*self._texts([dropped[0], added[0]]))
        return TextChange(before=excerpts.before, after=excerpts.after) if excerpts else None

    def _holds(self, step: Step, text: str) -> bool:
        """Whether `text` is in its context, with what it inherits from the server."""
        return any(text in each for each in self._texts(step.context.spans()))

    def _texts(self, spans: list[Span]) -> list[str]:
        return [content.text for content in self._profile.session.texts.contents([span.part for span in spans])]


def _note_cancel(
    wire: WireEvidence, step: Step, cancelled_at: float, watched_until: float, meter: TrafficMeter
) -> None:
    call, ended_at = step.call, step.call.ended_at or math.inf
    ran_to_its_end = call.outcome == "completed"
    if ran_to_its_end and ended_at < cancelled_at + _RACE_SECONDS:
        return
    if call.http and call.http.client_port:
        wire.bytes_after_cancel = meter.bytes_received(
            call.http.client_port, cancelled_at, min(ended_at, watched_until)
        )
    if ran_to_its_end or ended_at > watched_until:
        wire.upstream_closed = False
    elif call.outcome == "cancelled":
        wire.upstream_closed, wire.upstream_closed_after_ms = True, round((ended_at - cancelled_at) * 1000, 1)
