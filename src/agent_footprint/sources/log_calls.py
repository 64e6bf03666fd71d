"""Turns what a log's reader gives into model calls, with the parts that the same JSON has on the wire."""

from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import dialects
from ..clients import habits
from ..clients.base.log import NO_HISTORY, LoggedCall, LogHistory, LogItem, LogReader, Setup
from ..model import Content, Logged, ModelCall, Part, Reply, Request
from ..wire.limits import Unreadable
from .base import Found, Position, Sighting
from .items import Items, Speaker


class _Converted(NamedTuple):
    parts: tuple[Part, ...]
    sightings: list[Sighting]
    models: set[str | None]  # for which they were given to be measured


@dataclass(slots=True)
class _Thread:
    """A conversation's last request, which the next one extends."""

    request: Request | None = None
    setup: Setup | None = None
    history: LogHistory = NO_HISTORY
    parts_after: list[int] = field(default_factory=lambda: [0])  # each number of items


class CallBuilder:
    """Builds the model calls of one section of a log. Each item is converted once, however many requests hold it."""

    def __init__(self, reader: LogReader, name: str, section: int) -> None:
        self._reader, self._name = reader, name
        self._position = Position(section)
        self._dialect = dialects.by_name(reader.dialect)
        self._speaker = Speaker(self._dialect, habits.by_name(reader.client), None, None)
        self._contents: list[tuple[Part, Content]] = []
        self._items = Items(self._contents)
        self._converted: dict[LogItem, _Converted] = {}
        self._threads: dict[tuple[str, bool], _Thread] = {}
        self._requests: dict[LoggedCall, tuple[int, Request]] = {}  # with the call's number
        self._sightings: list[Sighting] = []

    def convert_ahead(self, calls: list[LoggedCall]) -> None:
        """Only for speed: all the replies and then what followed them, so that the same code runs again and again."""
        replies = [item for logged in calls for item in logged.reply]
        for item in replies + [logged.history.item for logged in calls]:
            if item not in self._converted:
                self._converted[item] = self._convert(item, "")

    def build(self, logged: LoggedCall) -> Found:
        """A call that was built before gets the same place, so that it replaces the earlier one."""
        self._sightings = []
        if logged not in self._requests:
            self._requests[logged] = len(self._requests), self._request(logged)
        number, request = self._requests[logged]
        if request.kind != logged.kind:
            request = copy(request)
            request.kind = logged.kind
        call = ModelCall(
            request,
            self._reply(logged),
            self._name,
            logged.host,
            logged.started_at,
            logged.ended_at,
            logged.outcome,
            project=logged.project,
            logged=Logged(logged.identity, logged.is_copy),
        )
        return Found(call, self._sightings, (self._position.offset, number))

    def _request(self, logged: LoggedCall) -> Request:
        key, setup = (logged.thread, logged.kind == "side"), logged.setup
        thread = self._threads.get(key) or self._threads.setdefault(key, _Thread())
        last = thread.request
        request = self._without_history(setup, last if setup == thread.setup else None)
        request.kind, request.thread, request.parent_thread = logged.kind, logged.thread, logged.parent_thread
        shared = _shared_length(thread.history, logged.history)
        if last and last.model != request.model:
            for item in logged.history.first(shared).items():
                self._parts(item, setup.model)  # another model counts them differently
        del thread.parts_after[shared + 1 :]
        request.kept = thread.parts_after[-1]
        request.extends = last if request.kept else None
        for item in logged.history.items(shared):
            request.history += self._parts(item, setup.model)
            thread.parts_after.append(request.kept + len(request.history))
        thread.request, thread.setup, thread.history = request, setup, logged.history
        return request

    def _without_history(self, setup: Setup, alike: Request | None) -> Request:
        dialect, reader = self._dialect, self._reader
        name = dialect.name if reader.knows_dialect else None
        request = Request(name, name, setup.model, reader.client, omitted=setup.omitted, client_window=setup.window)
        request.streamed = True
        if alike:
            request.options, request.terms = alike.options, alike.terms
            request.tools, request.instructions = alike.tools, alike.instructions
            return request
        described = Request(name)
        dialect.describe(described, setup.settings, "")
        request.options, request.terms = described.options, described.terms
        if setup.tools:
            request.tools = self._parts(setup.tools, setup.model, dialect.tool_fields[0])
        if setup.instructions:
            request.instructions = self._parts(setup.instructions, setup.model, dialect.instruction_fields[0])
        return request

    def _reply(self, logged: LoggedCall) -> Reply:
        reply = Reply(logged.reply_id, logged.reply_model, streamed=True, error=logged.error)
        reply.finished = logged.outcome == "completed"
        for item in logged.reply:
            reply.parts += self._parts(item, logged.setup.model)
        if logged.usage:
            self._dialect.add_usage(reply, logged.usage)
            if reply.usage is None or reply.usage.input_tokens is None or reply.usage.output_tokens is None:
                self._reader.files.warn("some replies give their usage in a form that is not known")
        reply.stated_cost_usd = logged.stated_cost_usd or reply.stated_cost_usd
        return reply

    def _parts(self, item: LogItem, model: str | None, field_name: str = "") -> tuple[Part, ...]:
        converted = self._converted.get(item) or self._converted.setdefault(item, self._convert(item, field_name))
        if model not in converted.models:
            converted.models.add(model)
            self._sightings += converted.sightings
        return converted.parts

    def _convert(self, item: LogItem, field_name: str) -> _Converted:
        self._contents.clear()
        try:
            parts = tuple(self._items.parts_of(item.value, field_name, self._speaker))
        except (Unreadable, RecursionError):
            self._reader.files.warn("a message is too large or too deeply nested to be read")
            return _Converted((), [], set())
        if item.uncut_bytes or item.script_calls:
            parts = tuple(_with_what_only_a_log_has(part, item) for part in parts)
        return _Converted(parts, [Sighting(part, content, self._position) for part, content in self._contents], set())


def _shared_length(one: LogHistory, other: LogHistory) -> int:
    one, other = one.first(other.length), other.first(one.length)
    while one is not other and one.before and other.before:
        one, other = one.before, other.before
    return one.length


def _with_what_only_a_log_has(part: Part, item: LogItem) -> Part:
    if part.truncated and item.uncut_bytes:
        return part._replace(uncut_size=item.uncut_bytes.get(part.call_id or ""))
    if part.category == "tool_calls" and item.script_calls:
        # The log has an event for each MCP call, and none for some of the client's own tools.
        named = [name for name in (part.detail or "").split(", ") if name and not name.startswith("mcp__")]
        return part._replace(detail=", ".join(dict.fromkeys([*item.script_calls, *named])))
    return part
