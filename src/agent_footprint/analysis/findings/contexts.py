"""Findings about contexts that ran long. Each is priced alone, since it overlaps with every other finding."""

from collections.abc import Iterator

import numpy as np

from ...clients.remedies import remedies_for
from ...phrases import counted, dollars
from ...pricing.caching import ONE_HOUR
from ...session.tracker import Step
from ..whatif.assumptions import of_late_starts
from ..whatif.replay import Replay, replay
from .claims import Claims, has_new_prompt
from .finding import Finding

LOW_THRESHOLD, HIGH_THRESHOLD = 100_000, 200_000
MIN_LONG_REQUESTS = 5
MIN_STALE_TOKENS = 50_000
MIN_SHARE = 0.05  # of what the client's requests cost
_NAMED_REQUESTS = 5


def long_contexts(claims: Claims) -> Iterator[Finding]:
    work = claims.work
    sizes = work.load.size * (work.steps.is_sized & work.steps.is_counted)
    if sizes.max(initial=0) <= LOW_THRESHOLD:
        return
    can_compact = _can_compact(claims)
    low = replay(work, compact_at=np.where(can_compact, LOW_THRESHOLD, np.inf))
    high = replay(work, compact_at=np.where(can_compact, HIGH_THRESHOLD, np.inf))
    for client, indexes in claims.steps_by_client.items():
        places = claims.places[indexes]
        # The higher threshold loses less, so it is chosen where it saves at least half as much.
        is_high = high.is_worth(places, MIN_SHARE) and high.saving(places).weight >= low.saving(places).weight / 2
        threshold, replayed = (HIGH_THRESHOLD, high) if is_high else (LOW_THRESHOLD, low)
        above = indexes[sizes[places] > threshold].tolist()
        if len(above) < MIN_LONG_REQUESTS or not replayed.is_worth(places, MIN_SHARE):
            continue
        remedy = remedies_for(client).compact_at(threshold)
        compacted = indexes[np.isin(places, replayed.summaries.places)].tolist()
        message = (
            f"{counted(len(above), 'request')}{_of(claims, above)} ran above {threshold:,} tokens, up to "
            f"{sizes[places].max():,.0f}{_cost(replayed, claims.places[above])}. "
            f"Compacting at {threshold:,}{_at(claims, compacted)} {_would_have_paid(claims, replayed, compacted)}"
        )
        yield claims.about_requests("long_context", above, message, replayed.saving(places), remedy, "tradeoff")


def _can_compact(claims: Claims) -> np.ndarray:
    """For each place, whether the client's remedy would act there."""
    can_compact = np.ones(len(claims.work.load.size), bool)
    for client, indexes in claims.steps_by_client.items():
        if not remedies_for(client).compacts_within_a_task:
            can_compact[claims.places[indexes]] = [_user_speaks(claims.steps[index]) for index in indexes.tolist()]
    return can_compact


def stale_contexts(claims: Claims) -> Iterator[Finding]:
    """After a long pause the cache is cold, so a summary costs little more than the next request would.

    Nothing shows whether a new task began there. So the figure is that of a summary, which also suits a follow-up.
    """
    work, steps = claims.work, claims.steps
    is_stale = (work.steps.idle_seconds > ONE_HOUR) & (work.load.size > MIN_STALE_TOKENS) & work.steps.is_turn
    is_stale &= work.steps.extends & work.steps.is_counted & work.steps.is_sized
    is_stale &= ~work.precedes_compaction  # a summary there would mostly put off the client's own
    resumed = [index for index in np.flatnonzero(is_stale[claims.places]).tolist() if _user_speaks(steps[index])]
    if not resumed:
        return
    thresholds = np.full(len(is_stale), np.inf)
    thresholds[claims.places[resumed]] = MIN_STALE_TOKENS
    replayed = replay(work, compact_at=thresholds)
    for client, indexes in claims.steps_by_client.items():
        places, remedies = claims.places[indexes], remedies_for(client)
        compacted = indexes[np.isin(places, replayed.summaries.places)].tolist()
        if not (compacted and replayed.is_worth(places, MIN_SHARE)):
            continue
        message = (
            f"Work went on after a pause of over an hour{_at(claims, compacted)}, with up to "
            f"{work.load.size[claims.places[compacted]].max():,.0f} tokens of context. "
            f"Compacting there {_would_have_paid(claims, replayed, compacted)}"
        )
        remedy = (
            f"When you come back after over an hour to more than {MIN_STALE_TOKENS:,} tokens, "
            f"{remedies.compact_now} first. For a new task, a new conversation saves more."
        )
        yield claims.about_requests("stale_context", compacted, message, replayed.saving(places), remedy, "tradeoff")


def _user_speaks(step: Step) -> bool:
    """Only between two turns of a main conversation can the user ask for a summary."""
    return step.parent is None and not step.new_outputs and has_new_prompt(step)


def _would_have_paid(claims: Claims, replayed: Replay, compacted: list[int]) -> str:
    in_all = " in all" if len(compacted) > 1 else ""  # a summary near the end of the work costs more than it saves
    paid = f"would have paid{in_all}. The model would see a summary in place of the earlier work."
    return " ".join([paid, *of_late_starts(replayed, claims.places[compacted])])


def _of(claims: Claims, indexes: list[int]) -> str:
    conversations = len({claims.steps[index].conversation for index in indexes})
    return f" in {conversations:,} conversations" if conversations > 1 else ""


def _at(claims: Claims, indexes: list[int]) -> str:
    if not indexes:
        return ""
    if several := _of(claims, indexes):
        return f" ({len(indexes):,} times{several})"
    ordinals = ", ".join(str(claims.steps[index].ordinal) for index in indexes[:_NAMED_REQUESTS])
    more = f" and {len(indexes) - _NAMED_REQUESTS:,} more" if len(indexes) > _NAMED_REQUESTS else ""
    return f" (at {'request' if len(indexes) == 1 else 'requests'} {ordinals}{more})"


def _cost(replayed: Replay, places: np.ndarray) -> str:
    usd = replayed.before.usd[places]
    return "" if np.isnan(usd).any() else f", and cost {dollars(usd.sum())}"
