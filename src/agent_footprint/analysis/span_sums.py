"""Sums over the requests that held a span, where a request's share depends on the span's place in it.

A request sends only the end of its context, and its cache holds only the start. So each request notes an amount at one
span, for that span and all below it, and one pass hands the amounts down. The cost is linear in steps and spans.
"""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..session.session import Session
from ..session.spans import Span, length_up_to, totals_up_to
from ..session.tracker import Step
from .charges import Charge


class SpanSums:
    """Amounts that steps have noted at spans."""

    def __init__(self, session: Session) -> None:
        self._below = [-1 if span.below is None else span.below.number for span in session.spans]
        self._notes = array("d")  # step, span and amount, again and again

    def add_up_to(self, step: int, top: Span | None, amount: float) -> None:
        if top is not None:
            self._notes.fromlist([step, top.number, amount])

    def totals(self, step_weights: np.ndarray) -> np.ndarray:
        """For each span of the session, the sum of the amounts, each times its step's weight."""
        steps, spans, amounts = np.array(self._notes).reshape(-1, 3).T
        weighted = amounts * step_weights[steps.astype(np.int64)]
        sums = [*np.bincount(spans.astype(np.int64), weighted, len(self._below)).tolist(), 0.0]
        for number in reversed(range(len(self._below))):
            sums[self._below[number]] += sums[number]  # a first span hands its sum to the spare place at the end
        return np.array(sums[:-1], float)


def times_sent(session: Session, steps: Sequence[Step]) -> np.ndarray:
    """For each span of a history, the requests that sent it. The others left it to the server."""
    sums = SpanSums(session)
    for index, step in enumerate(steps):
        sums.add_up_to(index, step.context.history, 1)
    if any(step.context.inherited for step in steps):
        for index, step, _, history in _with_piles(session, steps):
            if inherited := min(step.context.inherited, len(history)):
                sums.add_up_to(index, history[inherited - 1], -1)
    return sums.totals(np.ones(len(steps))).round().astype(np.int64)


class SpanPrices:
    """What one token of each span cost. A cache holds a prefix, so the reported cached share is the leading share."""

    def __init__(
        self, session: Session, steps: Sequence[Step], charges: Sequence[Charge], unseen_tokens: Sequence[int]
    ) -> None:
        self.priced = np.zeros(len(steps), bool)
        self.scale = np.ones(len(steps))  # reported tokens for each estimated token
        self._sums = SpanSums(session)
        for index, step, preamble, history in _with_piles(session, steps):
            usage, rates, uncached_rate = step.reply.usage, charges[index].rates, charges[index].uncached_rate
            unseen = unseen_tokens[index]  # they belong to no span, and come first in the request
            if step.reply.context_tokens:
                self.scale[index] = (step.reply.context_tokens - unseen) / max(step.estimate or 0, 1)
            if not (usage and usage.input_tokens and rates) or uncached_rate is None:
                continue
            self.priced[index] = True
            preamble_tokens = totals_up_to(step.context.preamble).tokens
            tokens = preamble_tokens + totals_up_to(step.context.history).tokens
            cached = max((usage.cached_tokens or 0) - unseen, 0) / max(usage.input_tokens - unseen, 1) * tokens
            self._price(index, preamble, cached, uncached_rate, rates.cache_read)
            self._price(index, history, cached - preamble_tokens, uncached_rate, rates.cache_read)

    def usd_per_token(self, step_weights: np.ndarray) -> np.ndarray:
        """For each span of the session, summed over the requests that held it, each times its weight."""
        return self._sums.totals(step_weights).clip(min=0)  # rounding may leave a free span just under zero

    def _price(self, step: int, pile: list[Span], cached_tokens: float, uncached: float, cached: float) -> None:
        if not pile:
            return
        self._sums.add_up_to(step, pile[-1], uncached)
        whole = bisect_right(pile, cached_tokens, key=lambda span: span.totals.tokens)
        if whole == len(pile):
            self._sums.add_up_to(step, pile[-1], cached - uncached)
        elif cached_tokens > 0:
            edge = pile[whole]  # the cache ends within this span
            share = (cached_tokens - totals_up_to(edge.below).tokens) / edge.measure.tokens
            self._sums.add_up_to(step, edge, share * (cached - uncached))
            self._sums.add_up_to(step, edge.below, (1 - share) * (cached - uncached))


def _with_piles(session: Session, steps: Sequence[Step]) -> Iterator[tuple[int, Step, list[Span], list[Span]]]:
    """Each readable one of `steps` with its preamble and history as lists, which last until the next is taken."""
    piles: defaultdict[str, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    indexes = {step: index for index, step in enumerate(steps)}
    for step in session.steps:
        if not step.has_context:
            continue
        context, (preamble, history) = step.context, piles[step.conversation]
        preamble[length_up_to(context.preamble) - len(context.entered_preamble) :] = context.entered_preamble
        history[length_up_to(context.history) - len(context.entered_history) :] = context.entered_history
        if step in indexes:
            yield indexes[step], step, preamble, history
