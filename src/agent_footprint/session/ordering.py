"""Puts the model calls of all files in time order, each one once."""

from collections.abc import Iterable

from ..model import ModelCall
from .extracts import Extract


def in_order(extracts: Iterable[Extract]) -> list[ModelCall]:
    """By start time, since a file lists flows as they ended. A flow that was saved twice counts once."""
    timed: dict[object, tuple[float, ModelCall]] = {}
    for extract in extracts:
        at = 0.0
        for call in extract.calls:
            if call.started_at is not None:
                at = call.started_at
            key = _identity(call)
            if key in timed and _share_a_socket(call, timed[key][1]):
                key = call
            if key not in timed or call.reply.finished:
                timed[key] = (at, call)
    return [call for _, call in sorted(timed.values(), key=lambda entry: entry[0])]


def _identity(call: ModelCall) -> object:
    if call.http is None or not call.started_at:
        return call
    return call.http.flow_id, call.started_at, call.request.size


def _share_a_socket(call: ModelCall, other: ModelCall) -> bool:
    """The exchanges on a WebSocket share their flow, and some writers give them one time."""
    return call.http is not None and call.http.transport == "websocket" and call.capture == other.capture
