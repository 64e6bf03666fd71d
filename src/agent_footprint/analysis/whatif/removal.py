"""Loads without some tokens of some spans: in every request that held them, or only once they are old."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .workload import DEFINITIONS, OUTPUTS, Load, Workload

PLACEHOLDER_TOKENS = 30  # of a masked output, with its frame


class Masking(NamedTuple):
    """For each step, what the outputs that are masked there for the first time did to it."""

    freed: np.ndarray  # tokens
    shown: np.ndarray  # the place at which the model first saw them
    cached_before: np.ndarray  # what the cache would have served without this break


def capped(work: Workload, cap: int) -> np.ndarray:
    """For each span, the tokens above a cap on outputs."""
    return np.asarray(np.where(work.spans.category == OUTPUTS, np.maximum(work.spans.tokens - cap, 0), 0))


def without(work: Workload, removed: np.ndarray) -> Load:
    """`removed` has tokens for each span. They were never there, so the cache hits and misses where it did."""
    steps, spans, load = work.steps, work.spans, work.load
    sums = work.piles.sums(removed)
    gone = [
        work.whole(sums),
        work.cached_cut.before(sums, removed),
        work.held_cut.before(sums, removed),
    ]
    is_definition = spans.category == DEFINITIONS
    if removed[is_definition].any():
        no_tool_left = work.whole(work.piles.sums((spans.tokens - removed) * is_definition)) == 0
        gone = [tokens + steps.tool_prompt * no_tool_left * (tokens > 0) for tokens in gone]
    after = _less(work, load, *gone)
    is_gone = (removed >= spans.tokens) & (removed > 0) & ~spans.in_history
    return _mended(work, after, is_gone) if is_gone.any() else after


def masked(work: Workload, load: Load, removed: np.ndarray, after_requests: int) -> tuple[Load, Masking]:
    """Each output gives way to a placeholder once that many turns have shown it. `load` already lacks `removed`."""
    steps, spans, count = work.steps, work.spans, len(load.size)
    # When each output is masked, and how many tokens that frees.
    turns = steps.is_turn.cumsum()
    masked_at = np.searchsorted(turns, turns[spans.shown] + min(after_requests, count))
    is_masked = (spans.category == OUTPUTS) & (masked_at < spans.end)
    amounts = np.maximum(spans.tokens - removed - PLACEHOLDER_TOKENS, 0) * is_masked
    chosen = np.flatnonzero(amounts)
    # Each step lacks the tokens of the outputs that were masked by then and have not left the context.
    begins = np.bincount(np.maximum(masked_at, spans.start)[chosen], amounts[chosen], count + 1)
    ends = np.bincount(spans.end[chosen], amounts[chosen], count + 1)
    gone = np.where(steps.history >= 0, (begins - ends).cumsum()[:count], 0)
    # The masked outputs are the lowest ones, so a prefix holds as many of them as fit.
    sums = work.piles.sums(amounts)
    in_prefix = (np.minimum(gone, cut.before(sums, amounts)) for cut in (work.cached_cut, work.held_cut))
    after = _less(work, load, gone, *in_prefix)

    # Where outputs are newly masked, the cache breaks at the first of them.
    fresh = chosen[masked_at[chosen] >= spans.start[chosen]]
    places, first = np.unique(masked_at[fresh], return_index=True)
    served = _tokens_before(work, after, places, fresh[first], removed, gone, sums)
    cached = after.cached.copy()
    cached[places] = np.minimum(cached[places], served)
    shown = np.zeros(count, np.int64)
    shown[places] = spans.shown[fresh[first]]
    freed = np.bincount(masked_at[fresh], amounts[fresh], count) * steps.scale
    return settled(work, load, replace(after, cached=cached)), Masking(freed, shown, after.cached)


def settled(work: Workload, before: Load, after: Load) -> Load:
    """`after` in whole tokens, with its prefixes in order, and without those that have become too short to cache."""
    minimum = work.rule("minimum_tokens", 0)
    size = np.rint(after.size).clip(min=0)
    cached, held = (np.rint(tokens).clip(0, size) for tokens in (after.cached, after.held))
    cached = np.where((cached < minimum) & (cached < before.cached) & (before.cached >= minimum), 0, cached)
    held = np.where((held < minimum) & (held < before.held) & (before.held >= minimum), 0, held)
    return replace(after, size=size, cached=cached, held=np.where(work.steps.writes, np.maximum(held, cached), cached))


def _less(work: Workload, load: Load, size: np.ndarray, cached: np.ndarray, held: np.ndarray) -> Load:
    scale = work.steps.scale
    after = replace(
        load, size=load.size - size * scale, cached=load.cached - cached * scale, held=load.held - held * scale
    )
    return settled(work, load, after)


def _mended(work: Workload, load: Load, is_gone: np.ndarray) -> Load:
    """A break that only the parts which are now gone had caused does not happen."""
    steps = work.steps
    before, after = (work.piles.sums(keys)[steps.preamble] for keys in (work.spans.key, work.spans.key * ~is_gone))
    mended = (before != before[steps.earlier]) & (after == after[steps.earlier])
    mended &= steps.keeps_history & (steps.idle_seconds <= steps.lifetime)
    left = np.where(steps.writes, load.held, load.size)[steps.earlier]
    served = np.minimum(left, load.size)
    served -= served % work.rule("granularity", 1)
    has_cache = work.load.held[steps.earlier] + work.load.held > 0
    cached = np.where(mended & has_cache & (served >= work.rule("minimum_tokens", 0)), served, 0)
    return settled(work, load, replace(load, cached=np.maximum(load.cached, cached)))


def _tokens_before(
    work: Workload,
    load: Load,
    places: np.ndarray,
    changed: np.ndarray,
    removed: np.ndarray,
    gone: np.ndarray,
    masked_sums: np.ndarray,
) -> np.ndarray:
    """What the cache serves at those places, where the history differs from the spans `changed` on."""
    steps, spans, piles = work.steps, work.spans, work.piles
    # Where a cache needs marks, it holds a prefix only up to where an earlier request ended.
    first_of_request = piles.lowest_reaching(changed, spans.start, spans.start[changed])
    kept = spans.below[np.where(work.rule("needs_marks", False)[places], first_of_request, changed)]
    running = piles.running - piles.sums(removed)
    rest = running[steps.history[places]] - running[kept] - (gone[places] - masked_sums[kept])
    unseen_since = np.maximum(steps.unseen[places] - steps.unseen[spans.start[changed]], 0)
    served = np.rint(load.size[places] - rest * steps.scale[places] - unseen_since).clip(min=0)
    return np.asarray(served - served % work.rule("granularity", 1)[places])
