"""A conversation's requests in order: each one's size, growth, cost and use of the cache."""

from typing import NamedTuple

from ...analysis.charges import charge
from ...escaping import printable
from ...model import CATEGORIES, Usage
from ...session.difference import Difference
from ...session.tracker import Step
from ...wire.values import Json
from ..show import label
from .scopes import Scopes


class Growth(NamedTuple):
    """Since the request before, by the estimate."""

    tokens: int | None = None
    cause: str | None = None  # the label of the largest part that is new
    cause_tokens: int | None = None


def timeline(scopes: Scopes, conversation: str, after: int = 0) -> Json:
    """Of the requests whose ordinal is above `after`."""
    steps = [step for step in scopes.steps(conversation) if step.ordinal > after]
    return {"categories": CATEGORIES, "points": [point(scopes, step) for step in steps]}


def point(scopes: Scopes, step: Step) -> Json:
    usage, growth = step.reply.usage or Usage(), growth_of(step)
    use, cost = scopes.whole.cache_use(step), charge(step.call, scopes.whole.prices).usd
    return {
        "request": step.ordinal,
        "kind": step.kind,
        "outcome": step.call.outcome,
        "started_at": step.call.started_at,
        "tokens": step.tokens,
        "estimated": step.estimate,
        "reported": step.reply.context_tokens,
        "input": usage.input_tokens,
        "cached": usage.cached_tokens,
        "cost_usd": cost,
        "growth": growth.tokens,
        "grew_by": growth.cause and printable(growth.cause),
        "grew_by_tokens": growth.cause_tokens,
        "cache_break": use.cause and scopes.disclosure.sentence(use.cause.words),
    }


def growth_of(step: Step) -> Growth:
    earlier = step.baseline
    if earlier is None or step.estimate is None or earlier.estimate is None:
        return Growth()
    difference = Difference(earlier.context, step.context)
    # A part that only moved, or was sent again past a change, is not new.
    held = {span.part.key for span in difference.preamble.dropped + difference.history.dropped}
    new = [span for span in difference.preamble.added + difference.history.added if span.part.key not in held]
    if not new:
        return Growth(step.estimate - earlier.estimate)
    largest = max(new, key=lambda span: span.measure.tokens)
    return Growth(step.estimate - earlier.estimate, label(largest), largest.measure.tokens)
