"""The `context` table: one row for each request and category."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...model import CATEGORIES, CATEGORY_INDEX, UNSEEN, ByCategory
from ...session.tracker import Step
from ..attribution import Attribution, as_matrix
from .schema import from_columns, spread, step_columns, unknown_where

_OTHER = CATEGORY_INDEX["other"]
_NAMES = (*CATEGORIES, UNSEEN)


def context_table(steps: Sequence[Step], attribution: Attribution) -> pd.DataFrame:
    step, category, figures = _rows(steps, attribution)
    return from_columns("context", step_columns(steps, step) | {"category": spread(_NAMES, category)} | figures)


def category_totals(steps: Sequence[Step], attribution: Attribution) -> pd.DataFrame:
    """The table's sums by category, without its columns of text, which are most of its memory."""
    _, category, figures = _rows(steps, attribution)
    sums = pd.DataFrame(figures, copy=False).groupby(category).sum(min_count=1)
    return sums.set_axis(pd.Index(spread(_NAMES, sums.index.to_numpy()), name="category")).reset_index()


def _rows(steps: Sequence[Step], attribution: Attribution) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Each row's step and category, and the columns of figures."""
    has_row = np.ones((len(steps), len(_NAMES)), bool)
    has_row[[index for index, each in enumerate(steps) if each.request.problem]] = False
    has_row[:, _OTHER] = True  # of a body that could not be read, only the size is known
    has_row[:, -1] = attribution.unseen > 0
    step, category = np.nonzero(has_row)

    def column(rows: list[ByCategory | None]) -> pd.api.extensions.ExtensionArray:
        values = np.zeros(has_row.shape, np.int64)
        values[:, :-1] = as_matrix(rows)
        return unknown_where(np.array([row is None for row in rows], bool)[step], values[has_row])

    attributed = np.column_stack([attribution.seen, attribution.unseen])
    figures = {
        "bytes": column([_bytes(each) for each in steps]),
        "tokens": column([each.tokens for each in steps]),
        "attributed_tokens": unknown_where(~attribution.is_known[step], attributed[has_row]),
    }
    return step, category, figures


def _bytes(step: Step) -> ByCategory | None:
    """The envelope goes to `other`. A body can be the shorter one, where it spells 1000000000.0 as 1e9."""
    if step.request.size is None:
        return None
    sizes = list(step.request.part_bytes)
    rest = step.request.size - sum(sizes)
    sizes[_OTHER if rest >= 0 else sizes.index(max(sizes))] += rest
    return tuple(sizes)
