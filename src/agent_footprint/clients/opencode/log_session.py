"""Replays one stored session of opencode, in which each of the assistant's messages is one request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...model import Outcome
from ...wire.values import Json, as_count, as_name, as_object, as_text, as_time, dig
from ..base.log import COMPACTION_PROMPT, NO_HISTORY, SYSTEM_PROMPT, LogFiles, LoggedCall, LogItem, Setup, stated_cost
from . import log_messages as wire


class StoredMessage(NamedTuple):
    """A message and its parts, in the form of version 1."""

    id: str
    info: Json
    parts: list[Json]


class StoredSession(NamedTuple):
    """A session, from the database or from files."""

    id: str
    parent: str | None
    project: str | None
    created_at: float | None
    messages: Sequence[StoredMessage] = ()


@dataclass(slots=True)
class _InContext:
    """What one message adds to the history."""

    message: StoredMessage
    items: list[LogItem]
    # The outputs that the client will clear: when, which of the items, and its part.
    clearings: list[tuple[float, int, Json]] = field(default_factory=list)


def milliseconds(value: object) -> float | None:
    count = as_count(value)
    return as_time(count / 1000) if count else None


def calls_of(session: StoredSession, outputs: Path, files: LogFiles) -> list[LoggedCall]:
    replay = _Replay(session, outputs)
    for message in session.messages:
        for part in message.parts:
            if as_text(part.get("type")) not in wire.PART_TYPES:
                files.not_understood(part.get("type"))
        if message.info.get("role") == "user":
            replay.append(_InContext(message, wire.prompt(message.parts)))
        elif message.info.get("role") == "assistant":
            for step in _steps(message):
                replay.add_reply(step)
        else:
            files.not_understood(message.info.get("role"))
    return replay.calls


class _Replay:
    def __init__(self, session: StoredSession, outputs: Path) -> None:
        self.calls: list[LoggedCall] = []
        self._session, self._outputs = session, outputs
        self._context: list[_InContext] = []
        self._history = NO_HISTORY
        self._clearing_times: list[float] = []

    def append(self, entry: _InContext) -> None:
        self._context.append(entry)
        self._history = self._history.then(*entry.items)
        self._clearing_times += (at for at, _, _ in entry.clearings)

    def add_reply(self, message: StoredMessage) -> None:
        info, reply = message.info, wire.reply(message.parts)
        if _asked_a_model(message):
            self._add_call(message, reply)
        if info.get("error") and _outcome(info) != "cancelled":
            return  # the client does not send it again
        tools = [part for part in message.parts if part.get("type") == "tool"]
        entry = _InContext(message, list(reply))
        for tool in tools:
            if cleared_at := milliseconds(dig(tool, "state", "time", "compacted")):
                entry.clearings.append((cleared_at, len(entry.items), tool))
            entry.items.append(wire.result(tool, self._outputs))
        entry.items += wire.attachments(tools)
        if info.get("summary") is True and _outcome(info) == "completed":
            self._compact(entry)
        else:
            self.append(entry)

    def _add_call(self, message: StoredMessage, reply: list[LogItem]) -> None:
        info, session = message.info, self._session
        started_at, model = milliseconds(dig(info, "time", "created")), as_name(info.get("modelID"))
        self._clear_outputs(started_at or 0)
        usage = wire.usage(as_object(info.get("tokens")))
        # A fork's copy has a new id, and keeps the rest.
        identity = f"{started_at} {model} {usage and usage.get('prompt_tokens')}"
        project = session.project or as_name(dig(info, "path", "cwd"))
        call = LoggedCall(identity, session.id, session.parent, project, Setup(model, {}), self._history, started_at)
        if info.get("summary") is True:
            # The client quotes a shortened history within one prompt, which it does not store.
            call.kind, call.history = "compaction", NO_HISTORY
            call.setup = Setup(model, {}, (SYSTEM_PROMPT, COMPACTION_PROMPT))
        call.is_copy = (started_at or 0) < (session.created_at or 0)
        call.reply, call.usage, call.stated_cost_usd = reply, usage, stated_cost(info.get("cost"))
        call.ended_at, call.outcome = _answered_at(message), _outcome(info)
        if call.outcome == "error":
            call.error = as_name(dig(info, "error", "name")) or "error"
        self.calls.append(call)

    def _clear_outputs(self, now: float) -> None:
        """The client prunes old outputs from the context. The log keeps them, with the time at which they went."""
        if min(self._clearing_times, default=now) >= now:
            return
        for entry in self._context:
            for at, index, tool in entry.clearings:
                if at < now:
                    entry.items[index] = wire.tool_message(tool, wire.CLEARED)
            entry.clearings = [clearing for clearing in entry.clearings if clearing[0] >= now]
        self._rebuild(self._context)

    def _compact(self, summary: _InContext) -> None:
        """The history goes on from the request for the summary, the summary, and the turns that were spared."""
        earlier, asked, spared = self._context, [], []
        marks = [part for part in earlier[-1].message.parts if part.get("type") == "compaction"] if earlier else []
        if marks:
            asked = [earlier.pop()]
            ids = [entry.message.id for entry in earlier]
            if (first := marks[0].get("tail_start_id")) in ids:
                spared = earlier[ids.index(first) :]
        self._rebuild([*asked, summary, *spared])

    def _rebuild(self, context: list[_InContext]) -> None:
        self._context, self._history, self._clearing_times = [], NO_HISTORY, []
        for entry in context:
            self.append(entry)


def _steps(message: StoredMessage) -> Iterator[StoredMessage]:
    """Early versions kept several requests in one message, whose own usage is that of the last."""
    ends = [index for index, part in enumerate(message.parts) if part.get("type") == "step-finish"]
    if len(ends) < 2:
        yield message
        return
    start = 0
    for end in ends:
        finish = message.parts[end]
        info = message.info | {"tokens": finish.get("tokens"), "cost": finish.get("cost")}
        if end != ends[-1]:
            info |= {"error": None, "finish": "tool-calls"}
        yield StoredMessage(message.id, info, message.parts[start : end + 1 if end != ends[-1] else None])
        start = end + 1


def _asked_a_model(message: StoredMessage) -> bool:
    """A command that the user ran is stored as the assistant's tool call."""
    kinds = {as_text(part.get("type")) for part in message.parts}
    return kinds != {"tool"} or wire.usage(as_object(message.info.get("tokens"))) is not None


def _answered_at(message: StoredMessage) -> float | None:
    """A message is complete only when its tools have run, so the start of the last one is nearer to the reply's end."""
    starts = [milliseconds(dig(part, "state", "time", "start")) or 0.0 for part in message.parts]
    return max(starts, default=0.0) or milliseconds(dig(message.info, "time", "completed"))


def _outcome(info: Json) -> Outcome | None:
    if error := as_object(info.get("error")):
        return "cancelled" if "abort" in as_text(error.get("name") or error.get("type")).lower() else "error"
    return "completed" if info.get("finish") or dig(info, "time", "completed") else None
