"""Turns exchanges into requests and replies, doing the work once for each distinct item."""

from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple, cast

from .. import dialects
from ..clients import habits
from ..clients.base.habits import Habits
from ..dialects import billing, text_calls, unread
from ..dialects.base import Dialect
from ..model import NOTHING, ByCategory, Content, Part, Reply, Request
from ..wire.decoding import decode
from ..wire.events import Events, parse, read_events
from ..wire.exchange import Body, Exchange
from ..wire.limits import Unreadable, check_parts, too_deep
from ..wire.scanner import Scan, Scanner, Value
from ..wire.sizes import json_size
from ..wire.values import Json, as_objects, dig
from .items import Item, Items, Speaker

# A computation that pauses now and then, so that its caller can do other work in between.
type Pausing[T] = Generator[None, None, T]

_REPLY_START_BYTES = 400
_STEERABLE_REPLIES = 32


class _Sums(NamedTuple):
    parts: int = 0
    tools_size: int = 0
    sizes: ByCategory = NOTHING


@dataclass(slots=True)
class _ParsedHistory:
    """A history as parts, with the sums after each item so that any prefix can be used again."""

    speaker: Speaker
    parts: list[Part] = field(default_factory=list)
    sums: list[_Sums] = field(default_factory=lambda: [_Sums()])

    def prefix(self, items: int) -> "_ParsedHistory":
        return _ParsedHistory(self.speaker, self.parts[: self.sums[items].parts], self.sums[: items + 1])

    def append(self, item: Item) -> None:
        self.parts += item.parts
        last = self.sums[-1]
        sizes = tuple(map(add, last.sizes, item.sizes))
        self.sums.append(_Sums(len(self.parts), last.tools_size + item.tools_size, sizes))


class Parser:
    """Parses the exchanges of one capture or proxy.

    The parts that it returns hold no text. Given a list as `contents`, it adds to it each part that is new to it, with
    that part's content.
    """

    def __init__(self, contents: list[tuple[Part, Content]] | None = None) -> None:
        self._items = Items(contents)
        self._on_sockets: deque[tuple[str, Request]] = deque(maxlen=_STEERABLE_REPLIES)  # with their replies' ids
        self._scanner = Scanner[_ParsedHistory](
            frozenset(dialect.history_field for dialect in dialects.DIALECTS),
            frozenset(name for dialect in dialects.DIALECTS for name in dialect.envelope_fields),
        )

    def request(self, exchange: Exchange) -> Request | None:
        """The model request in `exchange`, or None for other traffic. An unreadable one has a `problem`."""
        pausing = self.request_with_pauses(exchange)
        while True:
            try:
                next(pausing)
            except StopIteration as end:
                return cast(Request | None, end.value)

    def request_with_pauses(self, exchange: Exchange) -> Pausing[Request | None]:
        """The same, with a pause after each new item. Other requests may be parsed during a pause."""
        if (exchange.method != "POST" and exchange.events is None) or dialects.generates_nothing(exchange.path):
            return None
        if unread.api_of(exchange) or dialects.polled(exchange.method, exchange.path):
            return None
        named, body = dialects.by_path(exchange.path), None
        try:
            body = _request_body(exchange)
            return (yield from self._request(exchange, body, named))
        except (Unreadable, RecursionError) as error:
            if named is None:
                return None
            request = Request(named.name, size=None if body is None else len(body), problem=_cause(error))
            _describe(request, named, {}, exchange).identify(request, {}, exchange.request_headers)
            return request

    def poll(self, exchange: Exchange) -> Request | None:
        """A request that stands for `exchange`, if that fetches the reply to an earlier one."""
        if exchange.status != 200 or not (polled := dialects.polled(exchange.method, exchange.path)):
            return None
        dialect, reply_id = polled
        client = habits.recognise(exchange.request_headers, {})
        return Request(dialect.name, dialect.name, client=client.name, polls=reply_id)

    def reply(self, exchange: Exchange, request: Request) -> Reply:
        reply = self._reply(exchange, request)
        if exchange.events is not None and reply.id:
            self._on_sockets.append((reply.id, request))
        if (exchange.status or 0) >= 300:  # whatever the body is, even a gateway's HTML
            reply.error, reply.problem = reply.error or f"HTTP {exchange.status}", None
        if request.continues and reply.error:
            dialect = dialects.by_name(request.dialect)
            reply.refuses_to_continue = dialect.refuses_to_continue(reply.error, exchange.status)
        return reply

    def _reply(self, exchange: Exchange, request: Request) -> Reply:
        if exchange.events is None and exchange.response_body is None:
            return Reply()
        dialect = dialects.by_name(request.dialect)
        speaker = _speaker(request, dialect, habits.by_name(request.client))
        try:
            events = Events(exchange.events) if exchange.events is not None else _response_events(exchange)
            reply = dialect.reply(events)
            reply.parts = self._items.finish(reply.parts, speaker)
        except (Unreadable, RecursionError) as error:
            return Reply(problem=_cause(error))
        reply.streamed = events.streamed
        if reply.usage is None and (usage := billing.usage_in_headers(exchange.response_headers)):
            dialect.add_usage(reply, usage)
        billing.add_from_headers(reply, exchange.response_headers)
        return reply

    def _request(self, exchange: Exchange, body: Body, named: Dialect | None) -> Pausing[Request | None]:
        scan = self._scanner.scan(body)
        if _is_another_service(scan) and exchange.events is None:
            return None
        if named and scan.history_field in (None, named.history_field):
            dialect: Dialect | None = named
        else:
            dialect = _by_shape(scan, exchange) or named
        if dialect is None:
            return None
        content_fields = (dialect.history_field, *dialect.tool_fields, *dialect.instruction_fields)
        settings = {name: value.parsed for name, value in scan.fields.items() if name not in content_fields}
        request = Request(dialect.name, size=len(body))
        client = _describe(request, dialect, settings, exchange)
        if request.inherits_preamble and exchange.events is not None:
            self._inherit_settings(request)
        if names := _text_tools(scan, dialect):
            request.options = request.options._replace(text_tools=names)
        speaker = _speaker(request, dialect, client)
        if scan.known and scan.known.made.speaker != speaker:
            scan = self._scanner.scan(body, reuse=False)
        yield from self._add_history(request, scan, speaker)
        if exchange.steers:
            request.history = self._steering_input(exchange, speaker) + request.history
        request.tools = self._preamble(request, scan, dialect.tool_fields, speaker)
        request.instructions = self._preamble(request, scan, dialect.instruction_fields, speaker)
        client.identify(request, settings, exchange.request_headers)
        return request

    def _inherit_settings(self, request: Request) -> None:
        """A reply that the server starts for steering input has the settings of the one that was steered."""
        for reply_id, steered in self._on_sockets:
            if reply_id == request.continues:
                request.model, request.terms = steered.model, steered.terms
                # A record must give the same parts when it is read alone, so these cannot depend on an earlier one.
                request.options = steered.options._replace(media_detail=None, text_tools=frozenset())

    def _steering_input(self, exchange: Exchange, speaker: Speaker) -> list[Part]:
        found: list[Part] = []
        for steer in exchange.steers:
            value = dig(parse(steer), speaker.dialect.history_field)
            for item in value if isinstance(value, list) else [value]:
                found += self._items.convert(item, "", speaker, size=json_size(item), identity=None).parts
                check_parts(len(found))
        return found

    def _add_history(self, request: Request, scan: Scan[_ParsedHistory], speaker: Speaker) -> Pausing[None]:
        history = scan.known.made.prefix(scan.shared) if scan.known else _ParsedHistory(speaker)
        fresh = scan.fresh
        if not scan.history_field and speaker.dialect.history_field in scan.fields:
            fresh = [scan.fields[speaker.dialect.history_field]]  # a string or one item, in place of the array
        for value in fresh:
            history.append(self._item(value, "", speaker))
            check_parts(len(history.parts))
            yield
        _, request.tools_bytes, request.part_bytes = history.sums[-1]
        request.history = history.parts
        request.input_bytes = sum(request.part_bytes)
        if scan.history_field:
            request.input_bytes += max(len(scan.ends), 1) + 1  # brackets and commas
            self._scanner.remember(scan, history)

    def _preamble(
        self, request: Request, scan: Scan[_ParsedHistory], field_names: tuple[str, ...], speaker: Speaker
    ) -> tuple[Part, ...]:
        """The parts of those fields. Their sizes are added to the request's."""
        parts: tuple[Part, ...] = ()
        for name in field_names:
            if name in scan.fields:
                item = self._item(scan.fields[name], name, speaker)
                parts += item.parts
                request.tools_bytes = (request.tools_bytes or 0) + item.tools_size
                request.part_bytes = tuple(map(add, request.part_bytes, item.sizes))
        return parts

    def _item(self, value: Value, field_name: str, speaker: Speaker) -> Item:
        if known := self._items.known(value.identity, field_name, speaker):
            return known
        return self._items.convert(value.parsed, field_name, speaker, size=value.size, identity=value.identity)


def _is_another_service(scan: Scan[_ParsedHistory]) -> bool:
    """A path does not make a model request: MCP's older transport and APIs for text messages post to /messages too."""
    if "jsonrpc" in scan.fields:
        return True
    if scan.history_field or not scan.fields:
        return False
    return "model" not in scan.fields and dialects.CONTENT_FIELDS.isdisjoint(scan.fields)


def _cause(error: Unreadable | RecursionError) -> str:
    return str(too_deep() if isinstance(error, RecursionError) else error)


def _describe(request: Request, dialect: Dialect, settings: Json, exchange: Exchange) -> Habits:
    request.platform = dialect.name
    dialect.describe(request, settings, dialects.route(exchange.path))
    request.terms = billing.asked_terms(settings, exchange)
    client = habits.recognise(exchange.request_headers, settings)
    request.client = client.name
    return client


def _speaker(request: Request, dialect: Dialect, client: Habits) -> Speaker:
    options = request.options
    return Speaker(dialect, client, request.model, request.platform, options.media_detail, options.text_tools)


def _text_tools(scan: Scan[_ParsedHistory], dialect: Dialect) -> frozenset[str]:
    if any(scan.fields[name].parsed for name in dialect.tool_fields if name in scan.fields):
        return frozenset()
    instructions = next((scan.fields[name].raw for name in dialect.instruction_fields if name in scan.fields), "")
    first_item = scan.raw[1 : scan.ends[0]] if scan.ends else ""
    return text_calls.tool_names(instructions, first_item, scan.raw)


def _by_shape(scan: Scan[_ParsedHistory], exchange: Exchange) -> Dialect | None:
    fields: Json = {name: value.parsed for name, value in scan.fields.items()}
    items = as_objects([value.parsed for value in scan.fresh])
    reply_start = bytes((exchange.response_body or b"")[:_REPLY_START_BYTES])
    for dialect in dialects.DIALECTS:
        # Items that were skipped as known showed their dialect when they were new.
        if scan.known and dialect is scan.known.made.speaker.dialect and dialect.history_field == scan.history_field:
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
