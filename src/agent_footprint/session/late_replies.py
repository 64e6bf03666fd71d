"""Gives a request that ran in the background the reply that a later poll, stream or cancel brought."""

from dataclasses import replace
from functools import lru_cache

from ..model import ModelCall


def with_late_replies(calls: list[ModelCall]) -> list[ModelCall]:
    """`calls` without the polls among them. A poll may be in another file than its request."""
    polls = {call.request.polls: call for call in reversed(calls) if call.request.polls}
    if not polls:
        return calls
    return [
        _answered(call, polls[call.reply.id]) if call.reply.id in polls and not call.reply.finished else call
        for call in calls
        if not call.request.polls
    ]


@lru_cache(maxsize=4096)  # the same object each time tells a growing session that it need not start over
def _answered(call: ModelCall, poll: ModelCall) -> ModelCall:
    return replace(call, reply=poll.reply, outcome=poll.outcome, ended_at=poll.ended_at)
