"""Loads under compaction at a threshold: a request for a summary, and then a context that starts again from it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...model import CATEGORY_INDEX
from .removal import Masking, settled
from .workload import Load, Workload

# docs/whatif.md says where these come from.
SUMMARY_TOKENS = 8000
SUMMARY_SHARE = 0.2  # of a history that is too short for that

_KEPT = (CATEGORY_INDEX["instructions"], CATEGORY_INDEX["tool_definitions"])


class Summaries(NamedTuple):
    """The requests for a summary that a change adds."""

    places: np.ndarray  # of the step that each comes before
    load: Load


def no_summaries(load: Load) -> Summaries:
    places = np.zeros(0, np.int64)
    return Summaries(places, load.at(places))


def compacted(
    work: Workload,
    load: Load,
    removed: np.ndarray,
    masking: Masking | None,
    compact_at: int | None,
    clear_at: np.ndarray | None,
) -> tuple[Load, Summaries]:
    """A turn that would be larger than `compact_at` is summarised first. At the places `clear_at`, nothing is kept."""
    steps, threshold = work.steps, compact_at or math.inf
    clears = np.zeros(len(load.size), bool)
    if clear_at is not None:
        clears[clear_at] = True
    masking = masking or Masking(np.zeros(len(load.size)), np.zeros(len(load.size), np.int64), load.cached)
    # A conversation's first request has no history to summarise, however large it is.
    can_compact = steps.is_turn & steps.is_sized & (steps.earlier >= 0)
    over = np.flatnonzero(can_compact & ((load.size > threshold) | clears))
    if not len(over):
        return load, no_summaries(load)
    conversations, first = np.unique(steps.conversation[over], return_index=True)
    ends = np.searchsorted(steps.conversation, conversations, side="right")
    columns = (
        np.arange(len(load.size)),
        *(load.size, load.cached, load.held, _bases(work, load, removed)),
        *(can_compact, clears, steps.is_sized, steps.extends),
        *masking,
    )
    changed: list[tuple[float, ...]] = []
    summaries: list[tuple[float, ...]] = []
    for start, end in zip(over[first].tolist(), ends.tolist(), strict=True):
        rows = zip(*(values[start:end].tolist() for values in columns), strict=True)
        _replay_conversation(rows, float(load.size[steps.earlier[start]]), threshold, changed, summaries)

    places, *figures = np.array(changed, float).reshape(-1, 4).T
    size, cached, held = load.size.copy(), load.cached.copy(), load.held.copy()
    for values, new in zip((size, cached, held), figures, strict=True):
        values[places.astype(np.int64)] = new
    at, *asked, output = np.rint(np.array(summaries, float).reshape(-1, 5).T)
    at = at.astype(np.int64)
    held_asked = np.where(steps.writes[at], asked[2], asked[1])
    after = settled(work, load, replace(load, size=size, cached=cached, held=held))
    return after, Summaries(at, Load(asked[0], asked[1], held_asked, load.hour_share[at], output))


def _replay_conversation(
    rows: Iterable[tuple[Any, ...]],
    last_size: float,
    threshold: float,
    changed: list[tuple[float, ...]],
    summaries: list[tuple[float, ...]],
) -> None:
    """From its first turn above the threshold on. `dropped` is how much smaller the context is than it really was."""
    dropped, floor, compacted_at = 0.0, 0.0, -1
    for place, size, cached, held, base, can_compact, clears, is_sized, extends, freed, shown, cached_unmasked in rows:
        if not is_sized:
            continue
        if freed and shown <= compacted_at:  # those outputs are in the summary already, and break nothing
            dropped, last_size, cached = max(dropped - freed, 0), last_size - freed, cached_unmasked
        if size < last_size - freed and not extends:
            # What the client dropped may be what was summarised, so only what it left can be counted on.
            dropped = max(dropped - (last_size - size), 0)
        dropped = min(dropped, max(size - floor, 0))
        now, added, last_size = size - dropped, max(size - last_size, 0), size
        served = min(max(cached - dropped, min(cached, base)), now)
        stored = min(max(held - dropped, min(held, base)), now)
        if clears:
            floor = min(base + added, now)
            now, served, stored = floor, min(served, base), floor - min(now - stored, floor)
            dropped, compacted_at = size - now, place
        elif can_compact and now > threshold and now > base:
            summary = min(SUMMARY_TOKENS, SUMMARY_SHARE * (now - base))
            summaries.append((place, now, served, stored, summary))
            plain = min(now - stored, summary)
            now = floor = base + summary
            dropped, compacted_at = size - now, place
            served, stored = min(stored, base), min(now - plain, stored)
        changed.append((place, now, served, stored))


def _bases(work: Workload, load: Load, removed: np.ndarray) -> np.ndarray:
    """What a compaction leaves: the preamble, and the instructions and the unseen input of the first turn."""
    steps, spans = work.steps, work.spans
    tokens = spans.tokens - removed
    preamble = work.piles.sums(tokens)[steps.preamble] * steps.scale
    talk = work.piles.sums(tokens * ~np.isin(spans.category, _KEPT))[steps.history] * steps.scale
    turns = np.flatnonzero(steps.is_turn & steps.is_sized)
    conversations, first = np.unique(steps.conversation[turns], return_index=True)
    opening = np.zeros(steps.conversation[-1] + 1)
    opening[conversations] = (load.size - preamble - talk)[turns[first]].clip(min=0)
    return np.asarray(preamble + opening[steps.conversation])
