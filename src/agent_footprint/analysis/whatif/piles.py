"""Sums and searches in the piles of all steps at once, without a row for each span in each step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np


class Edge(NamedTuple):
    """For each step, a place in one of its piles: a span, and the share of it that lies before that place."""

    span: np.ndarray
    share: np.ndarray

    def before(self, sums: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return np.asarray(sums[self.span] - (1 - self.share) * amounts[self.span])


class Cut(NamedTuple):
    """For each step, the end of a prefix of its context."""

    preamble: Edge
    history: Edge

    def before(self, sums: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """How much of the spans' `amounts` lies in that prefix. `sums` are theirs, from `Piles.sums`."""
        amounts = np.append(amounts, 0)
        return np.asarray(self.preamble.before(sums, amounts) + self.history.before(sums, amounts))


class Piles:
    """A pile only grows and shrinks at its top, so the spans that ever lay on a span follow it without a gap."""

    def __init__(
        self, below: np.ndarray, start: np.ndarray, end: np.ndarray, in_history: np.ndarray, tokens: np.ndarray
    ) -> None:
        self._below = np.append(below, -1).astype(np.int32)
        self._tokens = np.append(tokens, 0)
        shift = in_history * (end.max(initial=0) + 1)
        self._first_not_above = np.searchsorted(start + shift, end + shift)
        self.running = self.sums(tokens)

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        """For each span, its amount plus those of all below it. A last zero stands for an empty pile."""
        spans = np.flatnonzero(amounts)
        changes = np.append(amounts, 0) - np.bincount(self._first_not_above[spans], amounts[spans], len(amounts) + 1)
        sums = changes.cumsum()
        sums[-1] = 0
        return np.asarray(sums)

    def lowest_reaching(self, tops: np.ndarray, values: np.ndarray, least: np.ndarray) -> np.ndarray:
        """In each pile, the lowest span whose value is at least `least`, or else the top. Values grow upwards."""
        spans = tops
        for jump in reversed(self._jumps):
            lower = jump[spans]
            spans = np.where((lower >= 0) & (values[lower] >= least), lower, spans)
        return spans

    def cut(self, preambles: np.ndarray, histories: np.ndarray, tokens: np.ndarray) -> Cut:
        """After that many tokens of the spans."""
        return Cut(self._edge(preambles, tokens), self._edge(histories, tokens - self.running[preambles]))

    def _edge(self, tops: np.ndarray, tokens: np.ndarray) -> Edge:
        spans = self.lowest_reaching(tops, self.running, tokens)
        beyond = (self.running[spans] - tokens) / np.maximum(self._tokens[spans], 1)
        return Edge(spans, (1 - beyond).clip(0, 1))

    @cached_property
    def _jumps(self) -> list[np.ndarray]:
        """The span that lies 1, 2, 4, ... below each."""
        jumps = [self._below]
        while (further := jumps[-1][jumps[-1]]).max() >= 0:
            jumps.append(further)
        return jumps
