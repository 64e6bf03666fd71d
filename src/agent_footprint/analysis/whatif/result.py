"""From a profile and some changes to what they would have saved."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..profile import Profile
from ..tables.schema import step_columns
from .assumptions import assumptions
from .building import in_places
from .changes import LIFETIMES, Changes
from .lifetime import with_lifetime
from .models import on_model
from .removal import capped
from .replay import Bill, Replay, replay
from .unused import left_out
from .workload import Load, Workload

FORMAT_VERSION = 1


class WhatIfTotals(NamedTuple):
    """The work before or after the changes. What is unknown is None."""

    input_tokens: int | None
    cost_usd: float | None  # of the requests that have a price
    cached_tokens: int | None  # of the requests that reported usage
    output_tokens: int | None
    requests: int
    peak_input_tokens: int | None


@dataclass(frozen=True)
class WhatIf:
    """What `footprint whatif` prints. `result["saved_usd"]` gives a member of its JSON."""

    changes: Changes
    before: WhatIfTotals
    after: WhatIfTotals
    saved_tokens: int | None
    saved_usd: float | None
    input_basis: str | None  # whether the input before the changes is `reported`, `estimated` or `mixed`
    assumptions: list[str]
    # A row for each one of the `requests` table.
    requests: pd.DataFrame = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `footprint whatif --json`."""
        return {
            "format_version": FORMAT_VERSION,
            "changes": asdict(self.changes) | {"without": list(self.changes.without)},
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "saved_tokens": self.saved_tokens,
            "saved_usd": self.saved_usd,
            "input_basis": self.input_basis,
            "assumptions": list(self.assumptions),
        }

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]


def whatif(profile: Profile, changes: Changes) -> WhatIf:
    """Raises FootprintError where `without` matches a tool that was called, or none."""
    real, steps = profile.workload, in_places(profile.session, profile.steps)
    work = on_model(real, profile.session, steps, changes.model, profile.prices) if changes.model else real
    if changes.cache_lifetime:
        work = with_lifetime(work, LIFETIMES[changes.cache_lifetime])
    removed = capped(work, changes.cap_output) if changes.cap_output else np.zeros_like(work.spans.tokens)
    if changes.without:
        removed += _unused_tokens(profile, real, work, *left_out(steps, profile.sections, changes.without))
    replayed = replay(real, changed=work, removed=removed, mask_after=changes.mask_after, compact_at=changes.compact_at)

    is_counted = real.steps.is_counted
    summarised = is_counted[replayed.summaries.places]
    before = _totals(replayed, replayed.before, real.load, np.zeros(0, np.int64))
    after = _totals(replayed, replayed.after, replayed.load, np.flatnonzero(summarised))
    # A difference between the costs of different requests would mean nothing.
    same_priced = np.array_equal(*(np.isnan(bill.usd[is_counted]) for bill in (replayed.before, replayed.after)))
    saving = replayed.saving()
    window = profile.prices.context_window(changes.model) if changes.model else None
    return WhatIf(
        changes,
        before,
        after,
        None if before.input_tokens is None else saving.tokens,
        saving.usd if same_priced else None,
        _basis(real.steps.is_reported[is_counted]),
        assumptions(changes, replayed, window, any(step.context.gap for step in steps)),
        _requests(profile, replayed),
    )


def _unused_tokens(
    profile: Profile, real: Workload, work: Workload, definitions: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each span. Instructions keep their share of a span that another model counts differently."""
    sections, size = profile.sections, len(work.spans.tokens)
    tokens = np.bincount(work.span_indexes(sections.spans.number[rows]), sections.tokens[rows], size)
    removed = np.rint(tokens * work.spans.tokens / real.spans.tokens.clip(min=1)).astype(np.int64)
    whole = work.span_indexes(definitions)
    removed[whole] = work.spans.tokens[whole]
    return np.asarray(removed)


def _totals(replayed: Replay, bill: Bill, load: Load, summaries: np.ndarray) -> WhatIfTotals:
    """`summaries` says which of the replay's count."""
    steps, asked = replayed.real.steps, replayed.summaries.load.at(summaries)
    counted, reported = steps.is_counted, steps.is_counted & steps.is_reported
    asked_reported = reported[replayed.summaries.places[summaries]]
    usd, sized = bill.usd[counted], counted & steps.is_sized
    is_known = bool(replayed.real.load.size[counted].any())
    cached = output = None
    if reported.any():
        cached = round(load.cached[reported].sum() + asked.cached[asked_reported].sum())
        output = round(load.output[reported].sum() + asked.output[asked_reported].sum())
    return WhatIfTotals(
        input_tokens=round(bill.tokens[counted].sum()) if is_known else None,
        cost_usd=None if np.isnan(usd).all() else float(np.nansum(usd)),
        cached_tokens=cached,
        output_tokens=output,
        requests=int((steps.row >= 0).sum()) + len(summaries),
        peak_input_tokens=round(load.size[sized].max()) if sized.any() else None,
    )


def _basis(is_reported: np.ndarray) -> str | None:
    if not len(is_reported):
        return None
    if is_reported.all():
        return "reported"
    return "mixed" if is_reported.any() else "estimated"


def _requests(profile: Profile, replayed: Replay) -> pd.DataFrame:
    real, places = replayed.real, replayed.real.places
    is_known = real.steps.is_counted & (real.load.size > 0)
    is_reported = real.steps.is_reported
    summary_tokens = np.bincount(replayed.summaries.places, replayed.summaries.load.size, len(is_known))

    def tokens(values: np.ndarray, known: np.ndarray) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(np.rint(values[places]).astype(np.int64), ~known[places])

    return pd.DataFrame(
        step_columns(profile.steps, np.arange(len(places)))
        | {
            "is_reported": is_reported[places],
            "before_input_tokens": tokens(real.load.size, is_known),
            "after_input_tokens": tokens(replayed.load.size, is_known),
            "before_cached_tokens": tokens(real.load.cached, is_reported),
            "after_cached_tokens": tokens(replayed.load.cached, is_reported),
            "summary_input_tokens": tokens(summary_tokens, is_known),
            "before_cost_usd": pd.array(replayed.before.usd[places], dtype="Float64"),
            "after_cost_usd": pd.array(replayed.after.usd[places], dtype="Float64"),
        }
    )
