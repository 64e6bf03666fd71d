"""Drops the copies of model calls that logs hold: those of forks and resumes, and of what a capture has too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..model import ModelCall
from .extracts import Extract

# A log's times are those of its records, so they are near the wire's and not equal to them.
_NEAR_SECONDS = 30.0
_NO_USAGE = -1  # ranks below any number of tokens

_Mark = tuple[object, ...]


def counted_once(extracts: Sequence[Extract]) -> list[list[ModelCall]]:
    """The calls of each extract, without those that another has a better copy of."""
    logs = [extract for extract in extracts if extract.is_log]
    if not logs:
        return [extract.calls for extract in extracts]
    originals = _originals(logs)
    captured = [call for extract in extracts if not extract.is_log for call in extract.calls]
    twins = _captured_twins(originals, captured) if captured else {}
    kept = set(originals).difference(twins.values())
    projects = {(call.request.client, call.request.thread): call.project for call in originals}

    def with_project(call: ModelCall) -> ModelCall:
        project = twins[call].project if call in twins else projects.get((call.request.client, call.request.thread))
        return replace(call, project=project) if project else call

    return [
        [call for call in extract.calls if call in kept] if extract.is_log else list(map(with_project, extract.calls))
        for extract in extracts
    ]


def _originals(logs: Sequence[Extract]) -> list[ModelCall]:
    best: dict[tuple[str, int], tuple[tuple[int, bool, float], ModelCall]] = {}
    for extract in logs:
        ends = {call.request.thread: call.started_at or 0.0 for call in extract.calls}
        # Within one conversation the reader has told the calls apart, even those with one identity.
        seen: defaultdict[tuple[str | None, str], int] = defaultdict(int)
        for call in extract.calls:
            assert call.logged is not None
            thread, identity = call.request.thread, call.logged.identity
            seen[thread, identity] += 1
            key = identity, seen[thread, identity]
            # A copy may have been taken before the reply was whole. With no other sign, a fork outlives its origin.
            output = (call.reply.usage.output_tokens or 0) if call.reply.usage else _NO_USAGE
            worth = output, not call.logged.is_copy, -ends[thread]
            if key not in best or worth > best[key][0]:
                best[key] = worth, call
    return [call for _, call in best.values()]


def _captured_twins(logged: list[ModelCall], captured: list[ModelCall]) -> dict[ModelCall, ModelCall]:
    """For each captured call that a log has too, the log's call. The surer marks are matched first."""
    by_mark: defaultdict[_Mark, list[ModelCall]] = defaultdict(list)
    for call in captured:
        for mark in _marks(call):
            by_mark[mark].append(call)
    pairs = []
    for call in logged:
        for doubt, mark in enumerate(_marks(call)):
            if candidates := [other for other in by_mark.get(mark, ()) if _may_be_one(call, other)]:
                pairs += [(doubt, _distance(call, other), call, other) for other in candidates]
                break
    twins: dict[ModelCall, ModelCall] = {}
    matched: set[ModelCall] = set()
    for _, _, call, other in sorted(pairs, key=lambda pair: pair[:2]):
        if call not in matched and other not in twins:
            twins[other] = call
            matched.add(call)
    return twins


def _marks(call: ModelCall) -> Iterator[_Mark]:
    """What a model call's two records have in common, the surest first. Many logs keep no id of a reply."""
    request, reply = call.request, call.reply
    if reply.id:
        yield "id", reply.id
    if reply.usage:
        yield "usage", reply.usage.input_tokens, reply.usage.output_tokens
    said = [part for part in reply.parts if part.category in ("assistant", "tool_calls")]
    if said:
        yield "said", said[-1].gist or said[-1].key
    if call.http is not None or not said:
        yield "kind", request.kind, call.outcome == "error"


def _may_be_one(logged: ModelCall, captured: ModelCall) -> bool:
    one, other = logged.reply, captured.reply
    if one.id and other.id and one.id != other.id:
        return False
    if one.usage and other.usage:
        if one.usage.input_tokens != other.usage.input_tokens:
            return False
        if one.id and other.id and logged.request.thread == captured.request.thread:
            return True  # whatever the two clocks say
    # Older clients send a sub-agent's requests under the session's id.
    threads = (None, logged.request.thread, logged.request.parent_thread)
    return (
        captured.request.client in (None, logged.request.client)
        and captured.request.thread in threads
        and _gap(logged, captured) <= _NEAR_SECONDS
    )


def _gap(one: ModelCall, other: ModelCall) -> float:
    """The time between the end of one and the start of the other, or less than zero where they overlap."""
    return max(_start(one) - _end(other), _start(other) - _end(one))


def _distance(one: ModelCall, other: ModelCall) -> float:
    return abs(_start(one) - _start(other)) + abs(_end(one) - _end(other))


def _start(call: ModelCall) -> float:
    return call.started_at or 0.0


def _end(call: ModelCall) -> float:
    return call.ended_at or _start(call)
