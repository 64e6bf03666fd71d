"""Findings about whole requests."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from ...model import ModelCall
from ...phrases import counted
from ..whatif.costs import Saving
from .claims import Claims
from .finding import Finding, Rows

STORM_FAILURES = 3
MIN_SIDE_SHARE = 0.1
MIN_SIDE_TOKENS = 2000

_STABLE_TOOLS = "Keep the tool list fixed, in one order, for the whole conversation."
_CACHE_REMEDIES = {
    "model": "Stay with one model in a conversation.",
    "tools_reordered": "List the tools in a fixed order.",
    "tool_added": _STABLE_TOOLS,
    "tool_removed": _STABLE_TOOLS,
    "tool_changed": "Keep changing text out of tool definitions.",
    "timestamp": "Move the time to the newest message, or drop it.",
    "instructions_changed": "Keep the instructions fixed, and append what changes.",
    "output_rewritten": "Return less at first, so that the client need not rewrite old outputs.",
    "setting_changed": "Keep that setting the same for the whole conversation.",
    "expired": "Pause for less time, or ask for a longer cache lifetime.",
    "nonce": "Have the gateway drop that block.",
    "provider": "Send a stable cache key, and keep a conversation on one backend.",
}


def retry_storms(claims: Claims) -> Iterator[Finding]:
    steps = claims.steps
    by_conversation: defaultdict[str, list[int]] = defaultdict(list)
    for index, step in enumerate(steps):
        by_conversation[step.conversation].append(index)
    for conversation, indexes in by_conversation.items():
        runs = groupby(indexes, lambda index: steps[index].call.outcome in ("error", "cut"))
        storms = [run for run in (list(run) for failed, run in runs if failed) if len(run) >= STORM_FAILURES]
        failures = [index for storm in storms for index in storm]
        if failures and claims.open_tokens(failures) >= claims.threshold:
            how = sorted({_failure(steps[index].call) for index in failures})
            message = (
                f"{len(failures)} requests failed, up to {max(map(len, storms))} in a row ({', '.join(how)}), and "
                "each sent the context again."
            )
            first = steps[failures[0]].ordinal
            yield Finding(
                "retry_storm",
                conversation,
                message,
                claims.take_requests(failures),
                remedy="Back off for longer, or lower the retry limit.",
                rows=Rows("requests", failures),
                conversation=conversation,
                request_ordinal=first,
            )


def _failure(call: ModelCall) -> str:
    status = call.http.status if call.http else None
    return str(status if status and status >= 300 else call.outcome)


def side_requests(claims: Claims) -> Iterator[Finding]:
    steps = claims.steps
    sides = [index for index, step in enumerate(steps) if step.kind == "side"]
    tokens = claims.open_tokens(sides)
    # Where the source lacks part of a context, only the provider's figure says how large the input was.
    total = sum((step.context.gap and step.reply.context_tokens) or step.estimate or 0 for step in steps)
    if tokens >= max(MIN_SIDE_TOKENS, MIN_SIDE_SHARE * total):
        largest = steps[max(sides, key=lambda index: claims.request_tokens[index] * claims.open_steps[index])]
        message = (
            f"{counted(len(sides), 'side request')} (titles, routing, suggestions) took {tokens / total:.0%} of the "
            "input."
        )
        subject, taken = largest.parent or largest.conversation, claims.take_requests(sides)
        yield Finding(
            "side_requests",
            subject,
            message,
            taken,
            remedy="Switch off those that you do not use in the client's settings.",
            rows=Rows("requests", sides),
            conversation=largest.conversation,
            request_ordinal=largest.ordinal,
        )


def cache_breaks(claims: Claims) -> Iterator[Finding]:
    """The cost is the premium over the cached price. A compaction breaks the cache on purpose, so it is left out."""
    steps, caches = claims.steps, claims.caches
    breaks: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for index, use in enumerate(caches):
        if use.cause and not use.cause.is_by_design and use.tokens:
            breaks[steps[index].conversation, use.cause.code].append(index)
    for (conversation, cause), indexes in breaks.items():
        uses = [caches[index] for index in indexes]
        tokens = sum(use.tokens or 0 for use in uses)
        if tokens < claims.threshold:
            continue
        costs = [use.usd for use in uses if use.usd is not None]
        first, words = steps[indexes[0]].ordinal, uses[0].cause and uses[0].cause.words
        when = f"at request {first}" if len(indexes) == 1 else f"{len(indexes)} times, first at request {first}"
        remedy = _CACHE_REMEDIES.get(cause, "Only append to the history.")
        message = f"The prompt cache broke {when}: {words}."
        yield Finding(
            "cache_break",
            conversation,
            message,
            Saving(tokens, sum(costs) if costs else None, tokens),
            remedy=remedy,
            rows=Rows("requests", indexes),
            conversation=conversation,
            request_ordinal=first,
        )
