"""A workload under changes, with what each step then takes and costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .compaction import Summaries, compacted, no_summaries
from .costs import Saving, usd_of, weight_of
from .removal import masked, without
from .workload import Load, Workload


class Bill(NamedTuple):
    """For each step. A summary that a change adds counts with the step that it comes before."""

    tokens: np.ndarray  # of input
    usd: np.ndarray  # NaN if unknown
    weight: np.ndarray


@dataclass(frozen=True)
class Replay:
    """The real work, and its loads after the changes."""

    real: Workload
    changed: Workload  # on the model and with the lifetime that the changes ask for
    load: Load
    summaries: Summaries

    @cached_property
    def before(self) -> Bill:
        return Bill(self.real.load.size, self.real.steps.usd, weight_of(self.real.load))

    @cached_property
    def after(self) -> Bill:
        steps, tiers, (places, asked) = self.changed.steps, self.changed.tiers, self.summaries
        if self.changed.steps.tiers is self.real.steps.tiers:
            # Only the steps that differ are priced again, so that the others save exactly nothing.
            usd, differing = steps.usd.copy(), np.flatnonzero(self._differs)
            usd[differing] = usd_of(self.load.at(differing), steps.tiers[differing], tiers) + steps.other_usd[differing]
        else:
            usd = usd_of(self.load, steps.tiers, tiers) + steps.other_usd
            usd = np.where(np.isclose(usd, self.before.usd, rtol=1e-12, atol=0), self.before.usd, usd)
        tokens, weight = self.load.size.copy(), weight_of(self.load)
        tokens[places] += asked.size
        usd[places] += usd_of(asked, steps.tiers[places], tiers)
        weight[places] += weight_of(asked)
        return Bill(tokens, usd, weight)

    def saving(self, places: np.ndarray | None = None) -> Saving:
        """In those steps, or in all. Its dollars are unknown if none that changed has a price."""
        is_counted = self.real.steps.is_counted
        places = np.flatnonzero(is_counted) if places is None else places[is_counted[places]]
        tokens, usd, weight = (old[places] - new[places] for old, new in zip(self.before, self.after, strict=True))
        is_priced, differs = ~np.isnan(usd), self._differs[places]
        is_known = (is_priced & differs).any() if differs.any() else is_priced.any()
        dollars = float(usd[is_priced].sum()) if is_known else None
        return Saving(round(tokens.sum()), dollars, float(weight.sum()), int((differs & ~is_priced).sum()))

    def is_worth(self, places: np.ndarray, share: float) -> bool:
        """Whether it saves that share of what those steps cost, or without a price, of their weight."""
        _, usd, weight, _ = self.saving(places)
        if usd is None:
            return weight > share * float(self.before.weight[places].sum())
        return usd > share * float(np.nansum(self.before.usd[places]))

    @cached_property
    def _differs(self) -> np.ndarray:
        old, new = self.real.load, self.load
        is_written = new.held > new.cached
        differs = (old.size != new.size) | (old.cached != new.cached) | (old.held != new.held)
        return np.asarray(differs | (is_written & (old.hour_share != new.hour_share)))


def replay(
    real: Workload,
    *,
    changed: Workload | None = None,
    removed: np.ndarray | None = None,
    mask_after: int | None = None,
    compact_at: int | np.ndarray | None = None,
) -> Replay:
    """`removed` has, for each span, the tokens that were never there. Masking and then compaction work on the rest.

    `compact_at` is one size for all steps, or one for each.
    """
    work = changed or real
    if removed is None:
        removed = np.zeros(len(work.spans.tokens), np.int64)
    load = without(work, removed) if removed.any() else work.load
    masking = None
    if mask_after is not None:
        load, masking = masked(work, load, removed, mask_after)
    if compact_at is None:
        return Replay(real, work, load, no_summaries(load))
    return Replay(real, work, *compacted(work, load, removed, masking, compact_at))
