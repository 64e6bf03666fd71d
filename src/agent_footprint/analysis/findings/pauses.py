"""Findings about the pauses that outlasted the prompt cache."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ...clients.remedies import remedies_for
from ...phrases import counted, dollars
from ...pricing.caching import ONE_HOUR
from ...session.tracker import Step
from ..cache.entries import Reuse
from ..whatif.lifetime import can_choose_lifetime
from .breaks import by_conversation, cache_losses, when
from .claims import Claims, has_new_prompt
from .finding import Finding
from .usage import STARTS_SUB_AGENT

_WAITS_FOR_SUB_AGENT = (*STARTS_SUB_AGENT, "wait_agent")
_AFRESH = (
    "The figure is what the lost cache cost. A new conversation does not send the history again, "
    "but the model would no longer see it."
)
_END_THE_TASK = "Before a long break, finish the task or have the agent note down where it stands."
_ANSWER_FIRST = "Answer the agent's questions before you go."
_IN_THE_BACKGROUND = "Have it run a slow command in the background, and look at it every few minutes."


def pauses(claims: Claims) -> Iterator[Finding]:
    """An absence is a pause of over an hour, such as a meal or a night. Coming back in time is no advice for that."""
    short: defaultdict[tuple[str | None, int], list[int]] = defaultdict(list)  # by client and lifetime
    absences: defaultdict[tuple[str | None, int], list[int]] = defaultdict(list)
    unavoidable = Counter[str]()  # by conversation
    for index, cause in cache_losses(claims):
        step, use = claims.steps[index], claims.caches[index]
        if cause.code != "expired" or use.reuse is None:
            continue
        key = step.request.client, use.reuse.entry.seconds
        if use.reuse.idle_seconds > ONE_HOUR:
            absences[key].append(index)
        elif _lifetime_mends(claims, index, use.reuse):
            continue
        elif use.extends and _could_carry_on(use.reuse):
            short[key].append(index)
        else:
            unavoidable[step.conversation] += 1

    for (client, lifetime), all_indexes in absences.items():
        for indexes in by_conversation(claims, all_indexes):
            message, advice = _described(claims, indexes, lifetime)
            remedy = f"{_END_THE_TASK} {remedies_for(client).clear_context()}{advice}"
            saving = claims.price_breaks(indexes)
            yield claims.about_requests("cache_break", indexes, f"{message} {_AFRESH}", saving, remedy, "tradeoff")
    for (_, lifetime), all_indexes in short.items():
        for indexes in by_conversation(claims, all_indexes):
            message, advice = _described(claims, indexes, lifetime)
            if others := sum(unavoidable[each] for each in {claims.steps[index].conversation for index in indexes}):
                message += (
                    f" That leaves out {counted(others, 'other pause')}, in which carrying on would not have helped."
                )
            if not can_choose_lifetime(claims.work)[claims.places[indexes[0]]]:
                message += " This cache can also expire sooner, so the figure is the most that you could save."
            remedy = f"Carry on within {lifetime // 60} minutes of the agent's last request.{advice}"
            yield claims.about_requests("cache_break", indexes, message, claims.take_breaks(indexes), remedy)


def _lifetime_mends(claims: Claims, index: int, reuse: Reuse) -> bool:
    """Whether the cache outlasts that pause with the lifetime that a finding advises, or that the client has by now."""
    return bool(reuse.idle_seconds <= (ONE_HOUR if index in claims.now_have_an_hour else claims.lifetimes[index]))


def _could_carry_on(reuse: Reuse) -> bool:
    """Not where the time went to a slow reply or to a sub-agent's work, nor where a setting changed anyway."""
    step, earlier = reuse.step, reuse.entry.step.call
    reply_seconds = earlier.ended_at - earlier.started_at if earlier.ended_at and earlier.started_at else 0
    if reply_seconds > reuse.idle_seconds / 2 or reuse.changed_settings:
        return False
    return not (_waited_for_a_call(step) and _waited_for_a_sub_agent(step))


def _described(claims: Claims, indexes: list[int], lifetime: int) -> tuple[str, str]:
    """The message, and what the remedy has to add."""
    idle = claims.work.steps.idle_seconds[claims.places[indexes]]
    shortest, longest = _duration(idle.min(), lifetime), _duration(idle.max(), lifetime)
    lengths = longest if shortest == longest else f"{shortest} to {longest}"
    message = (
        f"The prompt cache, which usually lasts {lifetime // 60} minutes, expired {when(claims, indexes)}, "
        f"after {'a pause' if len(indexes) == 1 else 'pauses'} of {lengths}."
    )
    hour = claims.hour_saves.get(indexes[0])
    if lifetime < ONE_HOUR and idle.min() <= ONE_HOUR and hour and hour.usd is not None and hour.usd < 0:
        message += f" Buying it for an hour does not pay: that would have cost {dollars(-hour.usd)} more in all."
    waits = sum(_waited_for_a_call(claims.steps[index]) for index in indexes)
    if not waits:
        return message, ""
    which = "The pause" if len(indexes) == 1 else f"{waits:,} of the pauses"
    message += f" {which} fell within a tool call, which waited for your approval or ran that long."
    return message, f" {_ANSWER_FIRST} {_IN_THE_BACKGROUND}"


def _waited_for_a_call(step: Step) -> bool:
    """An output that comes with a new prompt is that of an interrupted call, and the pause was the user's."""
    return bool(step.new_outputs) and not has_new_prompt(step)


def _waited_for_a_sub_agent(step: Step) -> bool:
    calls = (span.answers.part for span in step.new_outputs)
    return any(call and call.origin == "client" and call.tool in _WAITS_FOR_SUB_AGENT for call in calls)


def _duration(seconds: float, lifetime: int) -> str:
    if seconds >= 2 * ONE_HOUR:
        return f"{seconds / ONE_HOUR:,.0f} hours"
    minutes = round(seconds / 60)
    return f"just over {minutes} minutes" if minutes == lifetime // 60 else f"{minutes} minutes"
