"""Findings about the changes that broke the prompt cache."""

from collections import defaultdict
from collections.abc import Iterator

from ...clients.remedies import remedies_for
from ...phrases import counted, dollars
from ...pricing.caching import ONE_HOUR
from ...session.tracker import Step
from ..cache.causes import Cause
from ..cache.use import CacheUse
from .claims import Claims
from .finding import Finding

MAX_SEPARATE_CONVERSATIONS = 3

_OTHER_PRICE = (
    "The figure is what the lost cache cost. The new model's price may have made up for it, "
    "and `footprint whatif --model` prices all the work on one model."
)
_STABLE_TOOLS = "Keep the tool list fixed, in one order, for the whole conversation."
_STABLE_SERVERS = "Let the MCP servers connect before the first prompt, and switch none on or off in a conversation."
_FOR_ANYONE = {
    "model": "Change the model at the start of a conversation, or right after a compaction.",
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
    "timestamp": "Keep the time out of the instructions and of earlier messages; put it in the newest one.",
    "instructions_changed": "Keep the instructions fixed, and append what changes.",
    "output_rewritten": "Return less at first, so that old outputs need not be rewritten.",
    "history_changed": "Only append to the history.",
    "history_shortened": "Only append to the history.",
}


def cache_breaks(claims: Claims) -> Iterator[Finding]:
    """The cost is the premium over the cached price."""
    steps, caches = claims.steps, claims.caches
    breaks: defaultdict[tuple[str | None, str, str], list[int]] = defaultdict(list)
    for index, cause in cache_losses(claims):
        if cause.code != "expired" and (remedy := _remedy(steps[index], caches[index], cause.code)):
            breaks[steps[index].request.client, cause.code, remedy].append(index)
    for (_, code, remedy), all_indexes in breaks.items():
        for indexes in by_conversation(claims, all_indexes):
            first = caches[indexes[0]].cause
            message = f"The prompt cache broke {when(claims, indexes)}: {first and first.words}."
            if code == "tool_added":
                message += _if_the_start_misses(claims, indexes)
            if code == "model":  # another model would do part of the work, at its own price
                message, saving = f"{message} {_OTHER_PRICE}", claims.price_breaks(indexes)
                yield claims.about_requests("cache_break", indexes, message, saving, remedy, "tradeoff")
            else:
                yield claims.about_requests("cache_break", indexes, message, claims.take_breaks(indexes), remedy)


def cache_losses(claims: Claims) -> Iterator[tuple[int, Cause]]:
    """The unclaimed steps in which the cache lost something. A compaction breaks it on purpose, so it is left out."""
    for index, use in enumerate(claims.caches):
        if use.cause and use.tokens and claims.open_steps[index] and not use.cause.is_by_design:
            yield index, use.cause


def by_conversation(claims: Claims, indexes: list[int]) -> list[list[int]]:
    """The losses that make each finding, if they matter. What happens in many conversations is a habit, and one."""
    separate: defaultdict[str, list[int]] = defaultdict(list)
    for index in indexes:
        separate[claims.steps[index].conversation].append(index)
    groups = list(separate.values()) if len(separate) <= MAX_SEPARATE_CONVERSATIONS else [indexes]
    return [group for group in groups if sum(claims.caches[index].tokens or 0 for index in group) >= claims.threshold]


def when(claims: Claims, indexes: list[int]) -> str:
    conversations = len({claims.steps[index].conversation for index in indexes})
    first = claims.steps[indexes[0]].ordinal
    if conversations > 1:
        return f"{len(indexes):,} times in {conversations:,} conversations"
    return f"at request {first}" if len(indexes) == 1 else f"{len(indexes):,} times, first at request {first}"


def _if_the_start_misses(claims: Claims, indexes: list[int]) -> str:
    """With all its tools from the start, a conversation no longer finds what one with fewer had left in the cache."""
    found: dict[Step, int] = {}  # by each conversation's first request
    for index in indexes:
        if (reuse := claims.caches[index].reuse) and (first := reuse.entry.first.step).reply.usage:
            found[first] = first.reply.usage.cached_tokens or 0
    at_risk = sum(found.values())
    if not at_risk:
        return ""
    cost = claims.price_breaks(indexes)
    lost = cost.tokens or 0
    left = max(lost - at_risk, 0)
    saving = counted(left, "token") if cost.usd is None else dollars(cost.usd * left / lost)
    return (
        f" Before that, {at_risk:,} tokens came from what another conversation had left in the cache. The figure holds "
        f"once the whole list of tools is found there too, and until then the saving is {saving}."
    )


def _remedy(step: Step, use: CacheUse, code: str) -> str | None:
    reuse, client = use.reuse, step.request.client
    if reuse and reuse.idle_seconds > max(reuse.entry.seconds, ONE_HOUR):
        return None  # whatever the provider names, the cache would have been gone by then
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
