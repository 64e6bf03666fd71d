"""Loads under compaction at a threshold: a request for a summary, and then a context that starts again from it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...model import CATEGORY_INDEX
from .removal import Masking, settled
from .workload import STANDING, Load, Workload

# docs/whatif.md says where these come from.
SUMMARY_TOKENS = 8000
SUMMARY_SHARE = 0.2  # of a history that is too short for that
USUAL_UNSEEN_TOKENS = 35_000

_REPLIES = (CATEGORY_INDEX["assistant"], CATEGORY_INDEX["tool_calls"])


class Summaries(NamedTuple):
    """The requests for a summary that a change adds."""

    places: np.ndarray  # of the step that each comes before
    load: Load


class _Uncompacted(NamedTuple):
    """A step as it is before any compaction."""

    place: int
    size: float
    cached: float
    held: float
    base: float  # what a compaction would leave of it
    can_compact: bool
    threshold: float
    extends: bool
    shrinks_above: float  # what the context loses here, unless the client rewrites it, lay above this size
    freed: float  # this and the next two are its `Masking`
    shown: int
    cached_unmasked: float


class _Changed(NamedTuple):
    """The load of a step from the first compaction on."""

    place: int
    size: float
    cached: float
    held: float


class _Summary(NamedTuple):
    """The load of a request for a summary."""

    place: int
    size: float
    cached: float
    held: float
    output: float


def no_summaries(load: Load) -> Summaries:
    places = np.zeros(0, np.int64)
    return Summaries(places, load.at(places))


def compacted(
    work: Workload, load: Load, removed: np.ndarray, masking: Masking | None, compact_at: int | np.ndarray
) -> tuple[Load, Summaries]:
    """A turn that would be larger than `compact_at` is summarised first."""
    steps, threshold = work.steps, np.broadcast_to(compact_at, len(load.size))
    masking = masking or Masking(np.zeros(len(load.size)), np.zeros(len(load.size), np.int64), load.cached)
    # A conversation's first request has no history to summarise, however large it is.
    can_compact = steps.is_turn & steps.is_sized & (steps.earlier >= 0)
    over = np.flatnonzero(can_compact & (load.size > threshold))
    if not len(over):
        return load, no_summaries(load)
    conversations, first = np.unique(steps.conversation[over], return_index=True)
    ends = np.searchsorted(steps.conversation, conversations, side="right")
    bases = _bases(work, load, removed)
    columns = {
        "place": np.arange(len(load.size)),
        "size": load.size,
        "cached": load.cached,
        "held": load.held,
        "base": bases,
        "can_compact": can_compact,
        "threshold": threshold,
        "extends": steps.extends,
        "shrinks_above": _shrinks_above(work, load, bases),
        "freed": masking.freed,
        "shown": masking.shown,
        "cached_unmasked": masking.cached_before,
    }
    changed: list[_Changed] = []
    summaries: list[_Summary] = []
    for start, end in zip(over[first].tolist(), ends.tolist(), strict=True):
        places = start + np.flatnonzero(steps.is_sized[start:end])
        rows = map(_Uncompacted, *(columns[name][places].tolist() for name in _Uncompacted._fields))
        _replay_conversation(rows, float(load.size[steps.earlier[start]]), changed, summaries)
    return _with_changes(work, load, changed), _as_summaries(work, load, summaries)


def _replay_conversation(
    steps: Iterable[_Uncompacted], last_size: float, changed: list[_Changed], summaries: list[_Summary]
) -> None:
    """From its first turn above the threshold on. Adds to `changed` and `summaries`."""
    dropped = 0.0  # how much smaller the context is than it really was
    floor = 0.0  # what the last compaction left
    compacted_at = -1
    for step in steps:
        cached = step.cached
        if step.freed and step.shown <= compacted_at:  # those outputs are in the summary already, and break nothing
            dropped = max(dropped - step.freed, 0)
            last_size -= step.freed
            cached = step.cached_unmasked
        if step.size < last_size - step.freed:
            dropped = max(dropped - (last_size - step.size) * _share_summarised(step, last_size, dropped + floor), 0)
        dropped = min(dropped, max(step.size - floor, 0))
        last_size = step.size

        size = step.size - dropped
        # What was dropped lay after the base, so the cache keeps what it had of the base.
        cached = min(max(cached - dropped, min(cached, step.base)), size)
        held = min(max(step.held - dropped, min(step.held, step.base)), size)
        plain = size - held
        if step.can_compact and size > step.threshold and size > step.base:
            summary = min(SUMMARY_TOKENS, SUMMARY_SHARE * (size - step.base))
            summaries.append(_Summary(step.place, size, cached, held, summary))
            size = floor = step.base + summary
            cached = min(held, step.base)
            held = min(size - min(plain, summary), held)
            dropped, compacted_at = step.size - size, step.place
        changed.append(_Changed(step.place, size, cached, held))


def _share_summarised(step: _Uncompacted, last_size: float, summarised_up_to: float) -> float:
    """Of what the real context lost at this step, the share that a summary has replaced, which cannot go twice."""
    if not step.extends:
        return 1  # what the client dropped may all have been summarised, so only what it left can be counted on
    share = (summarised_up_to - step.shrinks_above) / max(last_size - step.shrinks_above, 1)
    return min(max(share, 0), 1)


def _shrinks_above(work: Workload, load: Load, bases: np.ndarray) -> np.ndarray:
    """Dropped reasoning came after the last such drop. Any other loss, which a log may not show, can be anywhere."""
    steps, places = work.steps, np.arange(len(load.size))
    latest = np.maximum.accumulate(np.where(steps.drops_reasoning | (steps.earlier < 0), places, 0))
    return np.where(steps.drops_reasoning, load.size[latest[steps.earlier]], bases)


def _with_changes(work: Workload, load: Load, changed: list[_Changed]) -> Load:
    after = replace(load, size=load.size.copy(), cached=load.cached.copy(), held=load.held.copy())
    places = [step.place for step in changed]
    after.size[places] = [step.size for step in changed]
    after.cached[places] = [step.cached for step in changed]
    after.held[places] = [step.held for step in changed]
    return settled(work, load, after)


def _as_summaries(work: Workload, load: Load, summaries: list[_Summary]) -> Summaries:
    places, size, cached, held, output = np.rint(np.array(summaries, float).reshape(-1, len(_Summary._fields)).T)
    places = places.astype(np.int64)
    held = np.where(work.steps.writes[places], held, cached)
    return Summaries(places, Load(size, cached, held, load.hour_share[places], output))


def _bases(work: Workload, load: Load, removed: np.ndarray) -> np.ndarray:
    """What a compaction leaves: the preamble, and the instructions and the unseen input of the first turn."""
    steps, spans = work.steps, work.spans
    tokens = spans.tokens - removed
    preamble = work.piles.sums(tokens)[steps.preamble] * steps.scale
    talk = work.piles.sums(tokens * ~np.isin(spans.category, STANDING))[steps.history] * steps.scale
    opening = _of_first_turn(work, (load.size - preamble - talk).clip(min=0))
    return np.asarray(preamble + (opening - unseen_history(work)).clip(min=0))


def unseen_history(work: Workload) -> np.ndarray:
    """For each step, the unseen input of its conversation's first turn that is taken for history.

    That is only so where the turn goes on from earlier work, as in a fork.
    """
    steps, spans = work.steps, work.spans
    has_replies = work.piles.sums(spans.tokens * np.isin(spans.category, _REPLIES))[steps.history] > 0
    return _of_first_turn(work, (steps.unseen - USUAL_UNSEEN_TOKENS).clip(min=0) * (steps.lacks_history | has_replies))


def _of_first_turn(work: Workload, values: np.ndarray) -> np.ndarray:
    """For each step, the value at its conversation's first turn."""
    steps = work.steps
    turns = np.flatnonzero(steps.is_turn & steps.is_sized)
    conversations, first = np.unique(steps.conversation[turns], return_index=True)
    by_conversation = np.zeros(steps.conversation[-1] + 1)
    by_conversation[conversations] = values[turns[first]]
    return np.asarray(by_conversation[steps.conversation])
