"""Findings about the prompt cache: its lifetime, the pauses that outlasted it, and the changes that broke it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...clients.remedies import remedies_for
from ...phrases import counted, dollars
from ...pricing.caching import FIVE_MINUTES, ONE_HOUR
from ...session.tracker import Step
from ...tokens.estimate import opens_turn
from ...wire.values import total
from ..cache.use import CacheUse
from ..whatif.costs import Saving
from ..whatif.lifetime import can_choose_lifetime, with_lifetime
from ..whatif.replay import Replay, replay
from ..whatif.workload import Workload
from .claims import Claims, is_sub_agent
from .finding import Basis, Finding, Rows

MIN_LIFETIME_SHARE = 0.02  # of what the requests cost
# A few sessions without a pause say little about the next one.
MIN_CONVERSATIONS_FOR_SHORTER = 10
MAX_SEPARATE_CONVERSATIONS = 3

_AFRESH = (
    "The figure is what the lost cache cost. A new conversation does not send the history again, "
    "but the model would no longer see it."
)
_END_THE_TASK = "Before a long break, finish the task or have the agent note down where it stands."
_ANSWER_FIRST = "Answer the agent's questions before you go."
_IN_THE_BACKGROUND = "Have it run a slow command in the background, and look at it every few minutes."
_STABLE_TOOLS = "Keep the tool list fixed, in one order, for the whole conversation."
_STABLE_SERVERS = "Let the MCP servers connect before the first prompt, and switch none on or off in a conversation."
_FOR_ANYONE = {
    "model": "Stay with one model in a conversation.",
    "timestamp": "Keep the time out of the instructions and of earlier messages; put it in the newest one.",
    "setting_changed": "Keep that setting the same for the whole conversation.",
    "nonce": "Have the gateway drop that block.",
}
# Of a known client, only the user's servers can be changed, and not how it builds its requests.
_FOR_SERVERS = {
    "tools_reordered": "Have the server list its tools in a fixed order.",
    "tool_added": _STABLE_SERVERS,
    "tool_removed": _STABLE_SERVERS,
    "tool_changed": "Have the server keep changing text out of its tool definitions.",
}
_FOR_APPLICATIONS = {
    "tools_reordered": "List the tools in a fixed order.",
    "tool_added": _STABLE_TOOLS,
    "tool_removed": _STABLE_TOOLS,
    "tool_changed": "Keep changing text out of tool definitions.",
    "instructions_changed": "Keep the instructions fixed, and append what changes.",
    "output_rewritten": "Return less at first, so that old outputs need not be rewritten.",
    "history_changed": "Only append to the history.",
    "history_shortened": "Only append to the history.",
}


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
        saving = savings[seconds]._replace(tokens=round(gained.clip(min=0).sum()))
        claims.take_lifetime(indexes, seconds, saving)
        yield _finding(claims, "cache_lifetime", rows, message, saving, remedy)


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


def cache_breaks(claims: Claims) -> Iterator[Finding]:
    """The cost is the premium over the cached price. A compaction breaks the cache on purpose, so it is left out."""
    steps, caches = claims.steps, claims.caches
    breaks: defaultdict[tuple[str | None, str, str, bool], list[int]] = defaultdict(list)
    for index, use in enumerate(caches):
        if not (use.cause and use.tokens and claims.open_steps[index]) or use.cause.is_by_design:
            continue
        if _lifetime_mends(claims, index):
            continue
        if remedy := _remedy(steps[index], use):
            breaks[steps[index].request.client, use.cause.code, remedy, _is_absence(use)].append(index)
    for (_, code, remedy, is_absence), all_indexes in breaks.items():
        for indexes in _by_conversation(claims, all_indexes):
            tokens = sum(caches[index].tokens or 0 for index in indexes)
            if tokens < claims.threshold:
                continue
            message = _pauses(claims, indexes) if code == "expired" else _breaks(claims, indexes)
            advice = remedy
            if code == "expired" and (waits := sum(_waited_for_a_call(steps[index]) for index in indexes)):
                message += f" {_in_calls(waits, len(indexes))}"
                advice += f" {_ANSWER_FIRST} {_IN_THE_BACKGROUND}"
            if code == "tool_added":
                message += _if_the_start_misses([caches[index] for index in indexes])
            if is_absence:
                saving = claims.price_breaks(indexes)
                yield _finding(claims, "cache_break", indexes, f"{message} {_AFRESH}", saving, advice, "tradeoff")
            else:
                yield _finding(claims, "cache_break", indexes, message, claims.take_breaks(indexes), advice)


def _if_the_start_misses(uses: list[CacheUse]) -> str:
    """With all its tools from the start, a conversation no longer finds what one with fewer had left in the cache."""
    found: dict[Step, int] = {}  # by each conversation's first request
    for use in uses:
        if use.reuse and (first := use.reuse.entry.first.step).reply.usage:
            found[first] = first.reply.usage.cached_tokens or 0
    at_risk, lost, usd = sum(found.values()), sum(use.tokens or 0 for use in uses), total(*(use.usd for use in uses))
    if not at_risk:
        return ""
    left = max(lost - at_risk, 0)
    saving = counted(left, "token") if usd is None else dollars(usd * left / lost)
    return (
        f" Before that, {at_risk:,} tokens came from what another conversation had left in the cache. The figure holds "
        f"once the whole list of tools is found there too, and until then the saving is {saving}."
    )


def _lifetime_mends(claims: Claims, index: int) -> bool:
    """Whether the cache outlasts that pause with the lifetime that a finding advises, or that the client has by now."""
    use = claims.caches[index]
    lifetime = ONE_HOUR if index in claims.now_have_an_hour else claims.lifetimes[index]
    return bool(use.cause and use.cause.code == "expired" and use.reuse and use.reuse.idle_seconds <= lifetime)


def _is_absence(use: CacheUse) -> bool:
    """A pause so long, such as a meal or a night, that coming back in time is no advice."""
    return bool(use.cause and use.cause.code == "expired" and use.reuse and use.reuse.idle_seconds > ONE_HOUR)


def _by_conversation(claims: Claims, indexes: list[int]) -> list[list[int]]:
    """What happens in many conversations is a habit, and one finding."""
    separate: defaultdict[str, list[int]] = defaultdict(list)
    for index in indexes:
        separate[claims.steps[index].conversation].append(index)
    return list(separate.values()) if len(separate) <= MAX_SEPARATE_CONVERSATIONS else [indexes]


def _remedy(step: Step, use: CacheUse) -> str | None:
    assert use.cause
    code, reuse, client = use.cause.code, use.reuse, step.request.client
    if _is_absence(use):
        return f"{_END_THE_TASK} {remedies_for(client).clear_context()}"
    if code == "expired" and reuse:
        return f"Carry on within {reuse.entry.seconds // 60} minutes of the agent's last request."
    if code in _FOR_ANYONE:
        return _FOR_ANYONE[code]
    if client:
        if not _concerns_a_server(use):
            return None
        # A script or an app sends its prompt at once, so only a setting can make it wait.
        if code == "tool_added" and (setting := remedies_for(client).wait_for_servers()):
            return f"{_STABLE_SERVERS} {setting}"
        return _FOR_SERVERS.get(code)
    if code != "provider" or reuse is None:
        return _FOR_APPLICATIONS.get(code)
    if reuse.rules.needs_marks and reuse.asked_tokens() < reuse.entry.tokens:
        return "Put a `cache_control` mark on the last message of every request."
    if reuse.is_out_of_reach:
        return "Keep a `cache_control` mark where the request before had its last one."
    has_keys = "cache_key" in reuse.rules.invalidated_by and step.request.dialect in ("responses", "chat")
    if has_keys and not step.request.options.cache_key:
        return "Send the same `prompt_cache_key` with every request of a conversation."
    return None


def _concerns_a_server(use: CacheUse) -> bool:
    """Whether a server's tools changed. The client may add some of its own along with them."""
    if use.reuse is None:
        return False
    before, after = (
        [span.part.key for span in spans if span.part.category == "tool_definitions" and span.part.origin == "mcp"]
        for spans in use.reuse.difference.first_change
    )
    return before != after


def _when(claims: Claims, indexes: list[int]) -> str:
    conversations = len({claims.steps[index].conversation for index in indexes})
    first = claims.steps[indexes[0]].ordinal
    if conversations > 1:
        return f"{len(indexes):,} times in {conversations:,} conversations"
    return f"at request {first}" if len(indexes) == 1 else f"{len(indexes):,} times, first at request {first}"


def _breaks(claims: Claims, indexes: list[int]) -> str:
    cause = claims.caches[indexes[0]].cause
    return f"The prompt cache broke {_when(claims, indexes)}: {cause and cause.words}."


def _pauses(claims: Claims, indexes: list[int]) -> str:
    places = claims.places[indexes]
    idle, lifetime = claims.work.steps.idle_seconds[places], int(claims.work.steps.lifetime[places[0]])
    shortest, longest = _duration(idle.min(), lifetime), _duration(idle.max(), lifetime)
    pauses = f"a pause of {longest}" if len(indexes) == 1 else f"pauses of {shortest} to {longest}"
    if len(indexes) > 1 and shortest == longest:
        pauses = f"pauses of {longest}"
    when = _when(claims, indexes)
    message = f"The prompt cache, which usually lasts {lifetime // 60} minutes, expired {when}, after {pauses}."
    hour = claims.hour_saves.get(indexes[0])
    if lifetime < ONE_HOUR and idle.min() <= ONE_HOUR and hour and hour.usd is not None and hour.usd < 0:
        return f"{message} Buying it for an hour does not pay: that would have cost {dollars(-hour.usd)} more in all."
    return message


def _waited_for_a_call(step: Step) -> bool:
    """An output that comes with a new prompt is that of an interrupted call, and the pause was the user's."""
    return bool(step.new_outputs) and not any(opens_turn(span.part) for span in step.context.entered_history)


def _in_calls(waits: int, pauses: int) -> str:
    which = "The pause" if pauses == 1 else f"{waits:,} of the pauses"
    return f"{which} fell within a tool call, which waited for your approval or ran that long."


def _duration(seconds: float, lifetime: int) -> str:
    if seconds >= 2 * ONE_HOUR:
        return f"{seconds / ONE_HOUR:,.0f} hours"
    minutes = round(seconds / 60)
    return f"just over {minutes} minutes" if minutes == lifetime // 60 else f"{minutes} minutes"


def _finding(
    claims: Claims, kind: str, indexes: list[int], message: str, saving: Saving, remedy: str, basis: Basis = "lossless"
) -> Finding:
    subject, conversation, ordinal = claims.where(indexes)
    rows = Rows("requests", indexes)
    return Finding(
        kind,
        subject,
        message,
        saving,
        remedy=remedy,
        basis=basis,
        rows=rows,
        conversation=conversation,
        request_ordinal=ordinal,
    )
