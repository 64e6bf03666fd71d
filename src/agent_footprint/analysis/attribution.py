"""The provider's reported size of each context, shared out over the categories and what the source does not show."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..model import CATEGORIES, NOTHING, ByCategory
from ..session.session import family_for
from ..session.tracker import Step
from .cache.use import CacheUse

# Beside a family's known error: what a provider may change about its framing, in tokens.
_FRAMING_ERROR = 300
# What one request adds is little text, so its estimate errs by more than that of a whole context.
_GROWTH_ERROR = 0.25
_GROWTH_FRAMING_ERROR = 50


class Attribution(NamedTuple):
    """A row for each step. Where it is known, `seen` and `unseen` sum to the reported size."""

    is_known: np.ndarray  # the request could be read, and its size was reported
    seen: np.ndarray  # a column for each category
    unseen: np.ndarray


def attribute(steps: Sequence[Step], caches: Sequence[CacheUse]) -> Attribution:
    """Where a request only adds to the last, what was there keeps its share and what was added gets the growth."""
    is_known = np.array([step.tokens is not None and step.reply.context_tokens is not None for step in steps], bool)
    estimates = as_matrix([step.tokens for step in steps])
    reported = np.array([step.reply.context_tokens or 0 for step in steps], np.int64) * is_known
    estimated = estimates.sum(axis=1)
    # Elsewhere a difference is the estimate's own error, which the categories share.
    allowed = estimated * np.array([family_for(step).error for step in steps]) + _FRAMING_ERROR
    lacks = ~np.array([step.is_whole for step in steps], bool) | (reported - estimated > allowed) | (estimated == 0)

    earlier = _extended_steps(steps, caches, is_known.tolist())
    added, growth = estimates - estimates[earlier], reported - reported[earlier]
    added_total = added.sum(axis=1)
    grows = (earlier >= 0) & (growth >= 0) & (added >= 0).all(axis=1) & (lacks[earlier] | ~lacks)
    margin = added_total * _GROWTH_ERROR + _GROWTH_FRAMING_ERROR
    # Growth far below what was added shows that something unseen has left, so the shares start afresh.
    grows &= np.where(lacks, growth >= added_total - margin, (added_total > 0) | (growth == 0))
    is_explained = (added_total > 0) & (growth <= added_total + margin)

    unseen_growth = np.where(is_explained, 0, growth - added_total)
    unseen = np.where(grows, unseen_growth, reported - estimated).clip(min=0) * lacks
    seen = _apportioned(np.where(grows, growth, reported) - unseen, np.where(grows[:, None], added, estimates))
    rows = _summed_along(np.column_stack([seen, unseen]), np.where(grows, earlier, -1))
    return Attribution(is_known, rows[:, :-1], rows[:, -1])


def as_matrix(rows: Sequence[ByCategory | None]) -> np.ndarray:
    """A column for each category, with zeros for a row that is unknown."""
    return np.fromiter(chain.from_iterable(row or NOTHING for row in rows), np.int64).reshape(-1, len(CATEGORIES))


def _extended_steps(steps: Sequence[Step], caches: Sequence[CacheUse], is_known: list[bool]) -> np.ndarray:
    """For each step, the last one of known size whose context it only adds to, or -1."""
    earlier = []
    last: dict[str, int] = {}  # by conversation
    for index, (step, use) in enumerate(zip(steps, caches, strict=True)):
        if not use.extends:
            last.pop(step.conversation, None)
        earlier.append(last.get(step.conversation, -1))
        if is_known[index] and step.kind != "compaction":
            last[step.conversation] = index
    return np.array(earlier, np.int64)


def _apportioned(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, whole numbers in proportion to its weights that sum to its total exactly."""
    running = weights.cumsum(axis=1)
    ends = np.rint(running / running[:, -1:].clip(min=1) * totals[:, None])
    shares: np.ndarray = np.diff(ends, axis=1, prepend=0).astype(np.int64)
    return shares


def _summed_along(rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Each row plus all those before it in its chain. Each pass doubles how far back the sums reach."""
    while (linked := earlier >= 0).any():
        rows = rows + rows[earlier] * linked[:, None]
        earlier = np.where(linked, earlier[earlier], -1)
    return rows
