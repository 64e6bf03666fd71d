"""Puts the model calls of all files in time order, each one once."""

from collections.abc import Sequence

from ..model import ModelCall
from .extracts import Extract
from .late_replies import with_late_replies
from .log_copies import counted_once

_SAME_MOMENT_SECONDS = 0.002  # a HAR file may keep only milliseconds

_Copies = list[ModelCall]  # what the files hold of one model call


def in_order(extracts: Sequence[Extract]) -> list[ModelCall]:
    """By start time, since a file lists flows as they ended. Of a call that was saved twice, the better copy counts."""
    timed = []
    for calls in counted_once(extracts):
        at = 0.0
        for call in calls:
            if call.started_at is not None:
                at = call.started_at
            timed.append((at, call))
    timed.sort(key=lambda entry: entry[0])

    found: list[_Copies] = []
    by_size: dict[int | None, list[_Copies]] = {}  # those of this moment
    moment = 0.0
    for at, call in timed:
        if call.http is None:
            found.append([call])
            continue
        if at - moment > _SAME_MOMENT_SECONDS:
            by_size.clear()
        moment = at
        alike = by_size.setdefault(call.request.size, [])
        if copies := _copies_of(call, alike):
            copies.append(call)
        else:
            found.append([call])
            if call.started_at:
                alike.append(found[-1])
    calls = [max(copies, key=_worth) if len(copies) > 1 else copies[0] for copies in found]
    return with_late_replies(calls)


def _copies_of(call: ModelCall, candidates: list[_Copies]) -> _Copies | None:
    for copies in candidates:
        if all(_same_exchange(call, other) for other in copies):
            return copies
    return None


def _same_exchange(call: ModelCall, other: ModelCall) -> bool:
    """For two calls with requests of one size. A retry has the same request too, but it starts later."""
    if call.http is None or other.http is None or not call.started_at or not other.started_at:
        return False
    if abs(call.started_at - other.started_at) > _SAME_MOMENT_SECONDS:
        return False
    if call.capture == other.capture:
        # The exchanges on a WebSocket share their flow, and some writers give them one time.
        return call.http.flow_id == other.http.flow_id and call.http.transport != "websocket"
    if call.reply.id and other.reply.id and call.reply.id != other.reply.id:
        return False
    return [part.key for part in call.request.history] == [part.key for part in other.request.history]


def _worth(call: ModelCall) -> tuple[bool, ...]:
    """A whole reply matters most, then the addon's checks, then what only a .flow tells of the connection."""
    assert call.http is not None
    audit = call.http.audit
    return (
        call.reply.finished,
        audit.unchanged is not None,
        call.outcome is not None,
        call.http.client_port is not None,
    )
