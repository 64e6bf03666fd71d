"""Findings about whole requests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from ...clients.remedies import remedies_for
from ...model import ModelCall
from ...phrases import counted
from ...session.tracker import Step
from .claims import Claims
from .finding import Finding, Rows

STORM_FAILURES = 3
MIN_SIDE_SHARE = 0.1
MIN_SIDE_TOKENS = 2000

_CREDENTIAL = "Stop at the first such failure and log in again, or correct the key: a retry cannot succeed."
_STORM_REMEDIES = {
    "400": "Stop at the first such failure and correct what the error names: a retry cannot succeed.",
    "401": _CREDENTIAL,
    "403": _CREDENTIAL,
    "429": "Run fewer agents at once, or wait until the rate limit has passed.",
}
_FEWER_SIDE_REQUESTS = "Switch off, in the agent's settings or its code, those whose answers you do not use."
_OUTAGE = "Stop the agent until the provider or the gateway answers again, or have it back off for longer."


def retry_storms(claims: Claims) -> Iterator[Finding]:
    steps = claims.steps
    failing = {step.conversation for step in steps if _has_failed(step.call)}
    by_conversation: defaultdict[str, list[int]] = defaultdict(list)
    for index, step in enumerate(steps):
        if step.conversation in failing:
            by_conversation[step.conversation].append(index)
    for conversation, indexes in by_conversation.items():
        runs = groupby(indexes, lambda index: _has_failed(steps[index].call))
        storms = [run for run in (list(run) for failed, run in runs if failed) if len(run) >= STORM_FAILURES]
        failures = [index for storm in storms for index in storm]
        if not failures or claims.open_tokens(failures) < claims.threshold:
            continue
        how = sorted({_failure(steps[index].call) for index in failures})
        message = (
            f"{len(failures)} requests failed, up to {max(map(len, storms))} in a row ({', '.join(how)}), and "
            "each sent the context again."
        )
        yield Finding(
            "retry_storm",
            conversation,
            message,
            claims.take_requests(failures),
            remedy=_STORM_REMEDIES.get(how[0], _OUTAGE) if len(how) == 1 else _OUTAGE,
            rows=Rows("requests", failures),
            conversation=conversation,
            request_ordinal=steps[failures[0]].ordinal,
        )


def _has_failed(call: ModelCall) -> bool:
    return call.outcome in ("error", "cut")


def _failure(call: ModelCall) -> str:
    status = call.http.status if call.http else None
    if logged := re.fullmatch(r"HTTP (\d{3})", call.reply.error or ""):
        status = int(logged[1])
    return str(status if status and status >= 300 else call.outcome)


def side_requests(claims: Claims) -> Iterator[Finding]:
    """Only those that the client's setting stops."""
    steps = claims.steps
    by_client: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, step in enumerate(steps):
        if step.kind == "side":
            by_client[step.request.client].append(index)
    if not by_client:
        return
    # Where the source lacks part of a context, only the provider's figure says how large the input was.
    total = sum((step.context.gap and step.reply.context_tokens) or step.estimate or 0 for step in steps)
    least = max(MIN_SIDE_TOKENS, MIN_SIDE_SHARE * total)
    for client, all_sides in by_client.items():
        remedy = remedies_for(client).fewer_side_requests() if client else _FEWER_SIDE_REQUESTS
        if remedy is None or claims.open_tokens(all_sides) < least:
            continue
        sides = [index for index in all_sides if client is None or _can_be_stopped(claims, steps[index])]
        if (tokens := claims.open_tokens(sides)) < least:
            continue
        largest = steps[max(sides, key=lambda index: claims.request_tokens[index] * claims.open_steps[index])]
        message = (
            f"{counted(len(sides), 'side request')} (such as titles, routing or suggestions) took "
            f"{tokens / total:.0%} of the input."
        )
        yield Finding(
            "side_requests",
            largest.parent or largest.conversation,
            message,
            claims.take_requests(sides),
            remedy=remedy,
            rows=Rows("requests", sides),
            conversation=largest.conversation,
            request_ordinal=largest.ordinal,
        )


def _can_be_stopped(claims: Claims, step: Step) -> bool:
    starts = remedies_for(step.request.client).side_prompts
    prompts = [part for part in (*step.request.instructions, *step.request.history) if part.implies == "side"]
    return any(content.text.lstrip().startswith(starts) for content in claims.table.session.texts.contents(prompts))
