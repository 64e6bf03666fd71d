"""Findings about how long Claude's prompt cache is bought for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...clients.remedies import remedies_for
from ...phrases import counted, dollars
from ...pricing.caching import FIVE_MINUTES, ONE_HOUR
from ..whatif.costs import Saving
from ..whatif.lifetime import can_choose_lifetime, with_lifetime
from ..whatif.replay import Replay, replay
from ..whatif.workload import Workload
from .claims import Claims, is_sub_agent
from .finding import Finding
from .usage import SEVERAL_CONVERSATIONS

MIN_LIFETIME_SHARE = 0.02  # of what the requests cost
# A few sessions without a pause say little about the next one.
MIN_CONVERSATIONS_FOR_SHORTER = 10


def cache_lifetimes(claims: Claims) -> Iterator[Finding]:
    """A setting holds for all of a client's conversations, so it has to pay over all of them."""
    steps, work = claims.steps, claims.work
    settings: defaultdict[tuple[str | None, bool], list[int]] = defaultdict(list)
    chooses = can_choose_lifetime(work) & work.steps.is_reported
    for index in np.flatnonzero(chooses[claims.places] & claims.open_steps).tolist():
        settings[steps[index].request.client, is_sub_agent(steps[index])].append(index)

    @cache
    def lasting(seconds: int) -> Replay:
        return replay(work, changed=with_lifetime(work, seconds))

    for (client, sub_agent), indexes in settings.items():
        places = claims.places[indexes]
        savings = {seconds: lasting(seconds).saving(places) for seconds in (FIVE_MINUTES, ONE_HOUR)}
        claims.hour_saves |= dict.fromkeys(indexes, savings[ONE_HOUR])
        written = (work.load.held - work.load.cached)[places]
        for_an_hour = written * work.load.hour_share[places]
        # The latest write shows what the client does now. It can fall back to 5 minutes within a conversation.
        has_an_hour = bool(for_an_hour[written > 0][-1:].any())
        if has_an_hour:
            claims.now_have_an_hour.update(indexes)
        seconds = max(savings, key=lambda seconds: savings[seconds].usd or savings[seconds].weight)
        remedy = remedies_for(client).cache_lifetime(seconds, sub_agent=sub_agent)
        if remedy is None or not lasting(seconds).is_worth(places, MIN_LIFETIME_SHARE):
            continue
        with_an_hour = np.unique(work.steps.conversation[places][for_an_hour > 0])
        if seconds == FIVE_MINUTES and len(with_an_hour) < MIN_CONVERSATIONS_FOR_SHORTER:
            continue
        if has_an_hour == (seconds == ONE_HOUR):
            continue
        gained = (lasting(seconds).load.cached - work.load.cached)[places]
        rows = np.array(indexes)[gained != 0].tolist()
        whose = "The sub-agents' prompt cache" if sub_agent else "The prompt cache"
        if seconds == ONE_HOUR:
            message = (
                f"{whose} expired in {counted(len(rows), 'pause')} of 5 to 60 minutes. "
                "A lifetime of an hour pays here, although each write then costs more."
            )
            if for_an_hour.any():
                message += " Earlier requests had an hour, but the latest have 5 minutes."
        else:
            pauses = f"only {counted(len(rows), 'pause')}" if rows else "no pause"
            message = (
                f"{whose} was bought for 60 minutes in {len(with_an_hour):,} conversations, and {pauses} needed that. "
                "The cheaper writes for 5 minutes would have cost less."
            )
            rows = np.array(indexes)[for_an_hour > 0].tolist()
            if starts := int(_starts_from_the_cache(work)[places].sum()):
                at_worst = _with_cold_starts(work)
                if not at_worst.is_worth(places, MIN_LIFETIME_SHARE):
                    continue
                message += _if_starts_miss(starts, at_worst.saving(places))
        if not rows:
            continue
        if (client, not sub_agent) in settings:
            others = "main conversations" if sub_agent else "sub-agents"
            message += f" The figure leaves out the {others}, which `whatif --cache-lifetime` changes too."
        if len(np.unique(work.steps.conversation[places])) < SEVERAL_CONVERSATIONS:
            message += " The setting holds for all your work, so check it in a report on more conversations."
        saving = savings[seconds]._replace(tokens=round(gained.clip(min=0).sum()))
        claims.take_lifetime(indexes, seconds, saving)
        yield claims.about_requests("cache_lifetime", rows, message, saving, remedy)


def _starts_from_the_cache(work: Workload) -> np.ndarray:
    """The first requests that found what another conversation had left, perhaps as much as an hour before."""
    return np.asarray((work.steps.earlier < 0) & (work.load.cached > 0) & (work.load.hour_share > 0))


def _with_cold_starts(work: Workload) -> Replay:
    """A lifetime of 5 minutes, in which no conversation is near enough to another to share its cache."""
    changed = with_lifetime(work, FIVE_MINUTES)
    cached = np.where(_starts_from_the_cache(work), 0, changed.load.cached)
    return replay(work, changed=replace(changed, load=replace(changed.load, cached=cached)))


def _if_starts_miss(starts: int, saving: Saving) -> str:
    left = "smaller" if saving.usd is None else dollars(saving.usd)
    return (
        f" {counted(starts, 'conversation')} began with what another had left in the cache. "
        f"If that had expired by then, the saving would be {left}."
    )
