"""The work that a replay prices again, as flat arrays of steps and spans.

Steps lie conversation after conversation, and a step's index is its *place*. An index of -1 means "none".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...model import CATEGORY_INDEX
from ...pricing.caching import CacheRules
from ...pricing.tariff import Tiers
from .piles import Cut, Piles

DEFINITIONS, OUTPUTS = CATEGORY_INDEX["tool_definitions"], CATEGORY_INDEX["tool_outputs"]
# The categories that stand at the start of a context, and that a compaction keeps.
STANDING = (CATEGORY_INDEX["instructions"], DEFINITIONS)
_FULL_TOKENS = 100_000  # no client that we know compacts a smaller context unasked


@dataclass(frozen=True)
class Load:
    """What each step asks of the provider. The cache serves its start, what follows is written, and the rest plain."""

    size: np.ndarray
    cached: np.ndarray
    held: np.ndarray  # served or written
    hour_share: np.ndarray  # of what is written, the share that is kept for an hour
    output: np.ndarray

    def at(self, places: np.ndarray) -> Self:
        return type(self)(*(values[places] for values in vars(self).values()))


@dataclass(frozen=True)
class StepArrays:
    """One entry for each step of every conversation that has a chosen one."""

    row: np.ndarray  # in the `requests` table; -1 if the step was not chosen
    conversation: np.ndarray  # numbered in order
    is_turn: np.ndarray  # an ordinary request that the model read
    is_reported: np.ndarray  # otherwise its load is an estimate
    is_counted: np.ndarray  # it is chosen, and has usage or is in a conversation without any
    is_sized: np.ndarray  # its load is the size of its context, and no sum of passes or estimate among reported ones
    usd: np.ndarray  # NaN if unknown
    other_usd: np.ndarray  # the part of that which its load does not explain, such as searches
    tiers: np.ndarray  # an index into `Workload.tiers`
    rules: np.ndarray  # an index into `Workload.rules`

    preamble: np.ndarray  # the last span of each pile
    history: np.ndarray
    scale: np.ndarray  # the load's tokens for each token of a span
    unseen: np.ndarray  # of the load, what is in no span
    lacks_tools: np.ndarray  # the source omits the definitions, as a log does
    lacks_history: np.ndarray  # the source omits what was said before it began
    tool_prompt: np.ndarray  # what the provider adds as long as any tool is offered

    earlier: np.ndarray  # the step whose prefix the cache should hold
    extends: np.ndarray  # it only adds to that step
    keeps_history: np.ndarray  # the same, but for the preamble
    idle_seconds: np.ndarray
    lifetime: np.ndarray  # of the earlier step's prefix, in seconds
    reusable: np.ndarray  # what the rules would serve of that prefix, whatever the time and the model
    has_expired: np.ndarray  # it missed the cache for that reason
    switched_model: np.ndarray
    drops_reasoning: np.ndarray  # the model no longer reads that of the user's last task
    was_compacted: np.ndarray  # it is the first with a summary in place of that step's history
    writes: np.ndarray  # the provider counts what it writes to the cache


@dataclass(frozen=True)
class SpanArrays:
    """One entry for each span: those of all preambles and then those of all histories, each in order of entry."""

    number: np.ndarray  # the session's
    in_history: np.ndarray
    below: np.ndarray
    start: np.ndarray  # the place of the first step that holds it
    end: np.ndarray  # and of the first one that does not
    shown: np.ndarray  # for an output, the place of the step that first showed it
    tokens: np.ndarray
    category: np.ndarray  # an index into `CATEGORIES`
    key: np.ndarray  # in a preamble, equal for parts that are the same to a cache; 0 for one that it ignores


@dataclass(frozen=True)
class Workload:
    """Steps and spans, and the load that the steps really were."""

    steps: StepArrays
    spans: SpanArrays
    load: Load
    tiers: list[Tiers]
    rules: list[CacheRules | None]

    @cached_property
    def piles(self) -> Piles:
        spans = self.spans
        return Piles(spans.below, spans.start, spans.end, spans.in_history, spans.tokens)

    @cached_property
    def places(self) -> np.ndarray:
        """Of the chosen steps, in the order of the `requests` table."""
        chosen = np.flatnonzero(self.steps.row >= 0)
        return chosen[np.argsort(self.steps.row[chosen])]

    @cached_property
    def precedes_compaction(self) -> np.ndarray:
        """For each step, whether its context was later compacted when full. A smaller one would be compacted later."""
        steps = self.steps
        was_full = np.flatnonzero(steps.was_compacted & (self.load.size[steps.earlier] > _FULL_TOKENS))
        last = np.zeros(len(steps.conversation), np.int64)  # by conversation
        np.maximum.at(last, steps.conversation[was_full], was_full)
        return np.asarray(np.arange(len(last)) < last[steps.conversation])

    def span_indexes(self, numbers: np.ndarray) -> np.ndarray:
        """From the numbers that the session gave them."""
        return np.asarray(self._by_number[np.searchsorted(self.spans.number, numbers, sorter=self._by_number)])

    def whole(self, sums: np.ndarray) -> np.ndarray:
        """For each step, the sum over all of its spans, from `Piles.sums`."""
        return np.asarray(sums[self.steps.preamble] + sums[self.steps.history])

    def rule(self, name: str, unknown: float) -> np.ndarray:
        """For each step, that field of its cache's rules."""
        values = np.array([getattr(rules, name) if rules else unknown for rules in self.rules])
        return np.asarray(values[self.steps.rules])

    @cached_property
    def cached_cut(self) -> Cut:
        return self._cut(self.load.cached)

    @cached_property
    def held_cut(self) -> Cut:
        return self._cut(self.load.held)

    @cached_property
    def _by_number(self) -> np.ndarray:
        return np.argsort(self.spans.number)

    @cached_property
    def _ahead_of_unseen(self) -> np.ndarray:
        """For each step, in its spans' tokens."""
        standing = self.spans.tokens * np.isin(self.spans.category, STANDING)
        return np.where(self.steps.lacks_tools, 0, self.whole(self.piles.sums(standing)))

    def _cut(self, tokens: np.ndarray) -> Cut:
        """Where among each step's spans that many of its leading tokens end.

        What no span holds comes after the tools and instructions, or first where it stands for the tools. Where a step
        only adds to the one before, that one's end is a fixed point, so that an error of the estimate never moves a
        new part into the cache or an old one out of it.
        """
        steps, size = self.steps, self.load.size
        total = self.whole(self.piles.running)
        grows = steps.extends & (size[steps.earlier] <= size) & (steps.is_reported[steps.earlier] == steps.is_reported)
        old = np.where(grows, steps.earlier, np.arange(len(size)))
        old_size, old_total, unseen, head = size[old], total[old], steps.unseen[old], self._ahead_of_unseen[old]
        head_size = (old_size - unseen) * head / np.maximum(old_total, 1)
        position = _share(tokens, 0, head_size) * head
        position += _share(tokens, head_size + unseen, old_size) * (old_total - head)
        position += _share(tokens, old_size, size) * (total - old_total)
        return self.piles.cut(steps.preamble, steps.history, np.where(tokens >= size, total, position))


def _share(tokens: np.ndarray, start: np.ndarray | int, end: np.ndarray) -> np.ndarray:
    return np.asarray(((tokens - start) / np.maximum(end - start, 1)).clip(0, 1))
