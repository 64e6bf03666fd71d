"""Spreads the provider's reported context size over the categories, by its growth where it can."""

import numpy as np

from ..model import CATEGORIES
from .carriage import Carriage

_OTHER = CATEGORIES.index("other")
UNKNOWN = -1


def attribute(carriage: Carriage, extends: list[bool]) -> np.ndarray:
    """Tokens by request and category, UNKNOWN without a report. `extends`: the request only added to the last."""
    result = np.full_like(carriage.tokens, UNKNOWN)
    last: dict[str, int] = {}
    for index, step in enumerate(carriage.steps):
        conversation, reported = step.turn.conversation, step.record.reply.context_tokens
        if not extends[index]:
            last.pop(conversation, None)
        if reported is None or step.record.request.problem:
            continue
        estimate, before = carriage.tokens[index], last.get(conversation)
        grown = None if before is None else _grown(result[before], estimate - carriage.tokens[before], reported)
        if grown is not None:
            result[index] = grown
        elif step.turn.partial and reported > estimate.sum():
            result[index] = estimate
            result[index, _OTHER] += reported - estimate.sum()  # what the server holds and we never saw
        else:
            result[index] = _apportion(reported, estimate)
        if step.record.request.kind != "compaction":
            last[conversation] = index
    return result


def _grown(before: np.ndarray, added: np.ndarray, reported: int) -> np.ndarray | None:
    """What was there keeps its share, and what was added gets the growth."""
    growth = reported - int(before.sum())
    if growth < 0 or added.min() < 0 or (growth and not added.any()):
        return None
    return np.asarray(before + _apportion(growth, added))


def _apportion(total: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to `weights` that sum to `total` exactly."""
    if not weights.any():
        weights = np.arange(len(weights)) == _OTHER
    running = weights.cumsum()
    ends: np.ndarray = (running / running[-1] * total).round().astype(np.int64)
    return np.diff(ends, prepend=0)
