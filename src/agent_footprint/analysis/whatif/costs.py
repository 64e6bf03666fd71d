"""What loads cost, each at the tier of its own size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...pricing.rates import Rates
from ...pricing.tariff import Tiers
from .workload import Load

# For ranking where no price is known: what tokens usually cost beside a plain one of input.
_USUAL = Rates(input=1, cache_read=0.1, cache_write=1.25, cache_write_1h=2, output=5)
READ_WEIGHT = _USUAL.cache_read
BREAK_WEIGHT = _USUAL.input - _USUAL.cache_read  # of a token that the cache lost


class Saving(NamedTuple):
    """What a change saves. Each figure is negative where it costs more, and None where it is unknown."""

    tokens: int | None = None  # of input
    usd: float | None = None
    weight: float = 0.0  # in plain input tokens of the same cost
    unpriced: int = 0  # the requests whose tokens it counts, and whose dollars it cannot


def usd_of(load: Load, indexes: np.ndarray, tiers: Sequence[Tiers]) -> np.ndarray:
    """`indexes` says which of `tiers` each load is priced by. NaN where that is -1."""
    widest = max((len(each.rates) for each in tiers), default=1)
    starts = np.full((len(tiers) + 1, widest - 1), np.inf)
    table = np.full((len(tiers) + 1, widest, 6), np.nan)
    for index, each in enumerate(tiers):
        starts[index, : len(each.starts)] = each.starts
        table[index, : len(each.rates)] = [(*_per_token(rates), rates.request) for rates in each.rates]
    tier = (load.size[:, None] > starts[indexes]).sum(axis=1)
    *per_token, fee = table[indexes, tier].T
    return np.asarray(_cost(load, *per_token) + fee)


def weight_of(load: Load) -> np.ndarray:
    return _cost(load, *_per_token(_USUAL))


def _per_token(rates: Rates) -> tuple[float, float, float, float, float]:
    return rates.input, rates.cache_read, rates.cache_write, rates.cache_write_1h, rates.output


def _cost[T: (float, np.ndarray)](load: Load, plain: T, read: T, write: T, write_1h: T, output: T) -> np.ndarray:
    written = (load.held - load.cached) * (write + load.hour_share * (write_1h - write))
    return np.asarray(load.cached * read + written + (load.size - load.held) * plain + load.output * output)
