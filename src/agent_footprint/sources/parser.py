"""Turns exchanges into neutral requests and replies, doing the work once per distinct item."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from .. import dialects
from ..clients import habits
from ..clients.base.habits import Habits
from ..dialects import parts as build
from ..dialects.base import Dialect
from ..model import Part, Reply, Request
from ..wire.decoding import decode
from ..wire.events import Events, read_events
from ..wire.exchange import Body, Exchange
from ..wire.limits import Unreadable, too_deep
from ..wire.scanner import Scan, Scanner, Value
from ..wire.sizes import json_size
from ..wire.values import Json, as_objects

# Called once for each new part, with its platform or dialect and its model, while the part still has its content.
Measure = Callable[[Part, str, str | None], None]

type Steps[T] = Generator[None, None, T]

_MEMO_ENTRIES = 4096
_REPLY_START_BYTES = 400


class _Flavour(NamedTuple):
    """All that decides which parts a value becomes."""

    dialect: Dialect
    client: Habits
    model: str | None
    platform: str | None


class _Item(NamedTuple):
    parts: tuple[Part, ...]
    size: int
    tools_size: int


@dataclass(slots=True)
class _Made:
    """A history as parts, with running totals after each item so that any prefix can be reused."""

    flavour: _Flavour
    parts: list[Part] = field(default_factory=list)
    totals: list[tuple[int, int, int]] = field(default_factory=lambda: [(0, 0, 0)])  # parts, bytes, tool bytes

    def prefix(self, items: int) -> "_Made":
        return _Made(self.flavour, self.parts[: self.totals[items][0]], self.totals[: items + 1])

    def append(self, item: _Item) -> None:
        self.parts += item.parts
        _, size, tools_size = self.totals[-1]
        self.totals.append((len(self.parts), size + item.size, tools_size + item.tools_size))


class Reader:
    def __init__(self, measure: Measure | None = None, *, keep_content: bool = False) -> None:
        self._measure = measure
        self._keep_content = keep_content
        self._memo: OrderedDict[tuple[_Flavour, str, bytes], _Item] = OrderedDict()
        self._scanner = Scanner[_Made](
            frozenset(dialect.history_field for dialect in dialects.DIALECTS),
            frozenset(name for dialect in dialects.DIALECTS for name in dialect.envelope_fields),
        )

    def request(self, exchange: Exchange) -> Request | None:
        """The model request in `exchange`, or None for other traffic. An unreadable one has a `problem`."""
        steps = self.request_in_steps(exchange)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return cast(Request | None, end.value)

    def request_in_steps(self, exchange: Exchange) -> Steps[Request | None]:
        """The same, with a pause after each new item. Other requests may be read during a pause."""
        if (exchange.method != "POST" and exchange.events is None) or dialects.generates_nothing(exchange.path):
            return None
        named, body = dialects.by_path(exchange.path), None
        try:
            body = _request_body(exchange)
            return (yield from self._read(exchange, body, named))
        except (Unreadable, RecursionError) as error:
            if named is None:
                return None
            problem = too_deep() if isinstance(error, RecursionError) else error
            request = Request(named.name, size=None if body is None else len(body), problem=str(problem))
            _describe(request, named, exchange).identify(request, exchange.request_headers)
            return request

    def reply(self, exchange: Exchange, request: Request) -> Reply:
        reply = self._reply(exchange, request)
        if (exchange.status or 0) >= 300:  # whatever the body is, even a gateway's HTML
            reply.error, reply.problem = reply.error or f"HTTP {exchange.status}", None
        return reply

    def _reply(self, exchange: Exchange, request: Request) -> Reply:
        dialect = next(dialect for dialect in dialects.DIALECTS if dialect.name == request.dialect)
        if exchange.events is None and exchange.response_body is None:
            return Reply()
        try:
            events = Events(exchange.events) if exchange.events is not None else _response_events(exchange)
            reply = dialect.reply(events)
            flavour = _Flavour(dialect, habits.by_name(request.client), request.model, request.platform)
            reply.parts = list(self._finish(reply.parts, flavour))
        except (Unreadable, RecursionError) as error:
            return Reply(problem=str(too_deep() if isinstance(error, RecursionError) else error))
        reply.streamed = events.streamed
        return reply

    def _read(self, exchange: Exchange, body: Body, named: Dialect | None) -> Steps[Request | None]:
        scan = self._scanner.scan(body)
        if "jsonrpc" in scan.fields:
            return None  # MCP's older HTTP transport also posts to /messages
        dialect = named if named and scan.history_field in (None, named.history_field) else _by_shape(scan, exchange)
        if not (dialect := dialect or named):
            return None
        content_fields = (dialect.history_field, *dialect.tool_fields, *dialect.instruction_fields)
        settings = {name: value.parsed for name, value in scan.fields.items() if name not in content_fields}
        request = Request(dialect.name, settings=settings, size=len(body))
        client = _describe(request, dialect, exchange)
        flavour = _Flavour(dialect, client, request.model, request.platform)
        if scan.known and scan.known.made.flavour != flavour:
            scan = self._scanner.scan(body, reuse=False)
        yield from self._add_history(request, scan, flavour)
        self._add_preamble(request, scan, flavour)
        client.identify(request, exchange.request_headers)
        return request

    def _add_history(self, request: Request, scan: Scan[_Made], flavour: _Flavour) -> Steps[None]:
        made = scan.known.made.prefix(scan.shared) if scan.known else _Made(flavour)
        single = scan.fields.get(flavour.dialect.history_field)  # a string or one item, in place of the array
        for value in [single] if single and not scan.history_field else scan.fresh:
            made.append(self._item(value, "", flavour))
            yield
        _, size, request.tools_bytes = made.totals[-1]
        request.history = made.parts
        if scan.history_field:
            request.input_bytes = size + max(len(scan.ends), 1) + 1  # brackets and commas
            self._scanner.remember(scan, made)
        else:
            request.input_bytes = size

    def _add_preamble(self, request: Request, scan: Scan[_Made], flavour: _Flavour) -> None:
        for name in (*flavour.dialect.tool_fields, *flavour.dialect.instruction_fields):
            if name in scan.fields:
                item = self._item(scan.fields[name], name, flavour)
                request.preamble += item.parts
                request.tools_bytes = (request.tools_bytes or 0) + item.tools_size

    def _item(self, value: Value, field_name: str, flavour: _Flavour) -> _Item:
        key = (flavour, field_name, value.identity)
        if item := self._memo.get(key):
            self._memo.move_to_end(key)
            return item
        found, tools_size = _convert(value.parsed, field_name, flavour.dialect)
        item = _Item(tuple(self._finish(build.fit(found, value.size), flavour)), value.size, tools_size)
        self._memo[key] = item
        if len(self._memo) > _MEMO_ENTRIES:
            self._memo.popitem(last=False)
        return item

    def _finish(self, found: Iterable[Part], flavour: _Flavour) -> Iterable[Part]:
        """Each part and then what it nests: annotated, measured, and relieved of its content."""
        for outer in found:
            for part in (outer, *outer.nested):
                flavour.client.annotate(part)
                if self._measure:
                    self._measure(part, flavour.platform or flavour.dialect.name, flavour.model)
                if not self._keep_content:
                    part.content = None
                yield part


def _convert(value: Any, field_name: str, dialect: Dialect) -> tuple[list[Part], int]:
    """The parts of a field, or of a history item where there is no name, and the size of the definitions in it."""
    if value is None:
        return [], 0
    if field_name in dialect.tool_fields:
        tools = as_objects(value if isinstance(value, list) else [value])
        return [part for tool in tools for part in dialect.definitions(tool)], json_size(value)
    if field_name:
        return dialect.instructions(value) if value else [], 0
    if isinstance(value, str):
        return build.message("user", [build.text_part("user", value)]), 0
    if not isinstance(value, dict):
        return [build.other_part(value)], 0
    found = dialect.item(value)
    holds_tools = any(part.category == "tool_definitions" for outer in found for part in (outer, *outer.nested))
    return found, json_size(value.get("tools")) if holds_tools else 0


def _describe(request: Request, dialect: Dialect, exchange: Exchange) -> Habits:
    dialect.describe(request, dialects.route(exchange.path))
    client = habits.recognise(exchange.request_headers, request.settings)
    request.client = client.name
    return client


def _by_shape(scan: Scan[_Made], exchange: Exchange) -> Dialect | None:
    fields: Json = {name: value.parsed for name, value in scan.fields.items()}
    items = as_objects([value.parsed for value in scan.fresh])
    reply_start = bytes((exchange.response_body or b"")[:_REPLY_START_BYTES])
    for dialect in dialects.DIALECTS:
        # Items that were skipped as known showed their dialect when they were new.
        if scan.known and dialect is scan.known.made.flavour.dialect and dialect.history_field == scan.history_field:
            return dialect
        has_history = dialect.history_field == scan.history_field or dialect.history_field in fields
        if has_history and dialect.has_shape(fields, items, exchange.request_headers, reply_start):
            return dialect
    return None


def _request_body(exchange: Exchange) -> Body:
    if exchange.request_body is None:
        raise Unreadable("not in the capture")
    encoded = not exchange.decoded and exchange.events is None
    return decode(exchange.request_body, exchange.request_headers.get("content-encoding") if encoded else None)


def _response_events(exchange: Exchange) -> Events:
    headers = exchange.response_headers
    body = decode(exchange.response_body or b"", None if exchange.decoded else headers.get("content-encoding"))
    return read_events(bytes(body), headers.get("content-type", "").lower())
