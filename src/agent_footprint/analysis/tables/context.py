"""The `context` table: one row for each request and category."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import add, sub

import numpy as np
import pandas as pd

from ...model import CATEGORIES, CATEGORY_INDEX, NOTHING, ByCategory
from ...session.tracker import Step
from ..cache.use import CacheUse
from .schema import from_columns, spread, step_columns, unknown_where

_OTHER = CATEGORY_INDEX["other"]


def context_table(steps: Sequence[Step], caches: Sequence[CacheUse]) -> pd.DataFrame:
    step = np.repeat(np.arange(len(steps)), len(CATEGORIES))
    category = np.tile(np.arange(len(CATEGORIES)), len(steps))
    columns = {
        "category": spread(CATEGORIES, category),
        "bytes": _column([_bytes(each) for each in steps]),
        "tokens": _column([each.tokens for each in steps]),
        "attributed_tokens": _column(_attributed(steps, caches)),
    }
    table = from_columns("context", step_columns(steps, step) | columns)
    # Of a body that could not be read, only the size is known.
    readable = np.array([not each.request.problem for each in steps], bool)
    known: pd.DataFrame = table[readable[step] | (category == _OTHER)]
    return known.reset_index(drop=True)


def _column(rows: list[ByCategory | None]) -> pd.api.extensions.ExtensionArray:
    unknown = np.repeat(np.array([row is None for row in rows], bool), len(CATEGORIES))
    return unknown_where(unknown, np.array([row or NOTHING for row in rows], np.int64).ravel())


def _bytes(step: Step) -> ByCategory | None:
    """The envelope goes to `other`. A body can be the shorter one, where it spells 1000000000.0 as 1e9."""
    if step.request.size is None:
        return None
    sizes = list(step.request.part_bytes)
    rest = step.request.size - sum(sizes)
    sizes[_OTHER if rest >= 0 else sizes.index(max(sizes))] += rest
    return tuple(sizes)


def _attributed(steps: Sequence[Step], caches: Sequence[CacheUse]) -> list[ByCategory | None]:
    """The provider's reported context size, spread over the categories: by its growth, where that can be done."""
    rows: list[ByCategory | None] = []
    last: dict[str, tuple[ByCategory, ByCategory]] = {}  # by conversation: an estimate and its attribution
    for step, use in zip(steps, caches, strict=True):
        reported, estimate = step.reply.context_tokens, step.tokens
        if not use.extends:
            last.pop(step.conversation, None)
        if reported is None or estimate is None:
            rows.append(None)
            continue
        row = _grown(*last[step.conversation], estimate, reported) if step.conversation in last else None
        if row is None and step.context.gap and reported > sum(estimate):
            row = (*estimate[:_OTHER], estimate[_OTHER] + reported - sum(estimate))  # what we never saw
        rows.append(row := row or _apportioned(reported, estimate))
        if step.kind != "compaction":
            last[step.conversation] = (estimate, row)
    return rows


def _grown(earlier: ByCategory, attributed: ByCategory, estimate: ByCategory, reported: int) -> ByCategory | None:
    """What was there keeps its share, and what was added gets the growth."""
    added, growth = tuple(map(sub, estimate, earlier)), reported - sum(attributed)
    if growth < 0 or min(added) < 0 or (growth and not any(added)):
        return None
    return tuple(map(add, attributed, _apportioned(growth, added)))


def _apportioned(total: int, weights: ByCategory) -> ByCategory:
    """Whole numbers in proportion to `weights` that sum to `total` exactly."""
    if not any(weights):
        return tuple(total if index == _OTHER else 0 for index in range(len(weights)))
    whole = sum(weights)
    ends = [round(running / whole * total) for running in accumulate(weights, initial=0)]
    return tuple(end - start for start, end in pairwise(ends))
