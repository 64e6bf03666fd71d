"""Replays a Gemini CLI log, whose records add, rewrite, reorder and remove messages."""

from dataclasses import dataclass, field

from ...wire.values import Json, as_list, as_name, as_object, as_objects, as_text, seconds
from ..base.log import COMPACTION_PROMPT, NO_HISTORY, LogFiles, LoggedCall, LogHistory, LogItem, Setup
from . import log_messages as wire

_FOR_THE_SCREEN = ("info", "warning", "error")
# The client puts these words in the model's mouth after a summary.
_AFTER_A_SUMMARY = {"parts": [{"text": "Got it. Thanks for the additional context!"}], "role": "model"}


@dataclass(slots=True, eq=False)
class _ChatMessage:
    record: Json
    call: LoggedCall | None = None
    items: list[LogItem] = field(default_factory=list)
    before: LogHistory | None = None  # the history, as it was last built
    after: LogHistory = NO_HISTORY


class RecordedChat:
    """Takes the records of one log in order. A reply's request is the messages as they stand when it first appears."""

    def __init__(self, files: LogFiles, thread: str, parent_thread: str | None, project: str | None) -> None:
        self._files = files
        self._thread, self._parent_thread, self._project = thread, parent_thread, project
        self._known: dict[str, _ChatMessage] = {}  # also those that were removed
        self._messages: list[_ChatMessage] = []
        self._positions: dict[_ChatMessage, int] = {}
        self._settled = 0  # how many leading messages have not changed since the history was built
        self._uncut_bytes: dict[str, int] = {}
        self._last_call: LoggedCall | None = None
        self._changed: dict[LoggedCall, None] = {}

    def changed_calls(self) -> list[LoggedCall]:
        calls, self._changed = list(self._changed), {}
        return calls

    def add(self, record: Json) -> None:
        if "$set" in record:
            self._set(as_object(record["$set"]))
        elif "$patch" in record:
            self._patch(as_object(record["$patch"]))
        elif "$rewindTo" in record:
            target = self._known.get(as_text(record["$rewindTo"]))
            self._arrange(self._messages[: self._positions.get(target, 0)] if target else [])
        elif "projectHash" in record:
            self._set(record)
        else:
            self._add_message(record)

    def _set(self, fields: Json) -> None:
        if self._last_call is None:
            self._thread = as_name(fields.get("sessionId")) or self._thread
        if "messages" in fields:
            self._arrange([])
            for message in as_objects(fields["messages"]):
                self._add_message(message)

    def _patch(self, patch: Json) -> None:
        for update in [patch, *as_objects(patch.get("updates"))]:
            if message := self._known.get(as_text(update.get("id"))):
                self._rewrite(message, _updated(message.record, update))
        if removed := set(self._named(patch.get("removeIds"))):
            self._arrange([message for message in self._messages if message not in removed])
        if ordered := dict.fromkeys(each for each in self._named(patch.get("orderIds")) if each in self._positions):
            self._arrange([*(message for message in self._messages if message not in ordered), *ordered])

    def _named(self, ids: object) -> list[_ChatMessage]:
        return [self._known[name] for name in map(as_text, as_list(ids)) if name in self._known]

    def _arrange(self, messages: list[_ChatMessage]) -> None:
        self._messages, self._settled = messages, 0
        self._positions = {message: position for position, message in enumerate(messages)}

    def _rewrite(self, message: _ChatMessage, record: Json) -> None:
        message.record = record
        self._settled = min(self._settled, self._positions.get(message, self._settled))

    def _add_message(self, record: Json) -> None:
        kind, name = record.get("type"), as_text(record.get("id"))
        if kind in _FOR_THE_SCREEN:
            return
        if kind not in ("user", "gemini") or not name or "content" not in record:
            self._files.not_understood(kind or next(iter(record), None))
            return
        is_new = name not in self._known
        message = self._known.setdefault(name, _ChatMessage(record))
        self._rewrite(message, record)
        if message not in self._positions:
            self._positions[message] = len(self._messages)
            self._messages.append(message)
        if kind == "user":
            return
        if message.call is None and self._is_reply(message):
            message.call = self._new_call(message)
        if message.call:
            self._fill(message.call, message)
        elif is_new and wire.said(record) == _AFTER_A_SUMMARY:
            self._add_compaction(record)

    def _is_reply(self, message: _ChatMessage) -> bool:
        """The client also writes the model's earlier turns again, and some of its own in the model's name."""
        record, position = message.record, self._positions[message]
        if record.get("tokens"):
            return True
        before = self._messages[position - 1].record if position else {}
        is_more_of_a_reply = before.get("type") == "gemini" and not before.get("toolCalls")
        return bool(record.get("model")) and not is_more_of_a_reply

    def _new_call(self, message: _ChatMessage) -> LoggedCall:
        record, position = message.record, self._positions[message]
        before = self._messages[position - 1].record if position else record
        times = [seconds(each.get("timestamp")) for each in (before, *as_objects(before.get("toolCalls")))]
        ended_at = seconds(record.get("timestamp"))
        started_at = max((time for time in times if time), default=ended_at)
        setup, history = Setup(as_name(record.get("model")), {}), self._history(position)
        identity = f"{record['id']} {ended_at}"
        call = LoggedCall(identity, self._thread, self._parent_thread, self._project, setup, history, started_at)
        call.ended_at, call.outcome = ended_at, "completed"
        self._last_call = call
        return call

    def _fill(self, call: LoggedCall, message: _ChatMessage) -> None:
        """A reply is written again as its calls are run, each time with its whole usage."""
        record = message.record
        for tool_call in as_objects(record.get("toolCalls")):
            if size := wire.uncut_bytes(tool_call):
                self._uncut_bytes[wire.wire_id(tool_call)] = size
        self._refresh(message, [wire.said(record)])
        usage = wire.usage(record) or call.usage
        if usage != call.usage or message.items[:1] != list(call.reply) or not call.reply:
            call.reply, call.usage = message.items[:1], usage
            self._changed[call] = None

    def _add_compaction(self, record: Json) -> None:
        """The log keeps nothing of the requests for a summary, but their result."""
        if last := self._last_call:
            at = seconds(record.get("timestamp"))
            setup = last.setup._replace(model=None, omitted=(*last.setup.omitted, COMPACTION_PROMPT))
            history = last.history.then(*last.reply)
            call = LoggedCall(
                f"{record['id']} {at}", self._thread, self._parent_thread, self._project, setup, history, at
            )
            call.kind, call.outcome = "compaction", "completed"
            self._changed[call] = None

    def _history(self, length: int) -> LogHistory:
        """Of the first `length` messages. What did not change keeps its items."""
        start = min(self._settled, length)
        history = self._messages[start - 1].after if start else NO_HISTORY
        for position in range(start, length):
            message = self._messages[position]
            answered = wire.holds_results(self._messages[position + 1].record)
            self._refresh(message, [wire.said(message.record), None if answered else wire.results(message.record)])
            if message.before is not history or message.after.items(history.length) != message.items:
                message.before, message.after = history, history.then(*message.items)
            history = message.after
        self._settled = length
        return history

    def _refresh(self, message: _ChatMessage, values: list[Json | None]) -> None:
        known = [*message.items, *message.after.items(message.before.length)] if message.before else message.items
        message.items = [
            next((item for item in known if item.value == value), LogItem(value, self._uncut_bytes))
            for value in values
            if value
        ]


def _updated(message: Json, update: Json) -> Json:
    changed = message | {"content": update["content"]} if "content" in update else dict(message)
    if new := {as_text(call.get("id")): call for call in as_objects(update.get("toolCalls"))}:
        calls = as_objects(message.get("toolCalls"))
        changed["toolCalls"] = [call | new.get(as_text(call.get("id")), {}) for call in calls]
    return changed
