"""What the sources of wire traffic share: from the exchanges in a file's records to model calls."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, ClassVar

from ..dialects import unread
from ..errors import FootprintError
from ..formats.tags import Audit, audit
from ..model import Content, Http, ModelCall, Outcome, Part, Reply, Request
from ..wire.exchange import SCRIPTED_HEADER, Exchange
from .base import START, Found, Position, Sighting, Source
from .compression import BROKEN_COMPRESSION, opened
from .parser import Parser


class Damage(Exception):
    """A file cannot be read from here on. The message is the cause."""


class Capture(Source):
    """A file of HTTP traffic."""

    suffixes: ClassVar[tuple[str, ...]]  # how its files end, where a folder is searched for them

    def __init__(self, path: Path, name: str, start: Position = START) -> None:
        super().__init__(path, name, start)
        self._contents: list[tuple[Part, Content]] = []
        self._parser = Parser(self._contents)

    @staticmethod
    @abstractmethod
    def claims(start: bytes) -> bool:
        """Whether a file that starts so, after decompression, is of this kind."""

    @abstractmethod
    def records(self, file: IO[bytes], start: Position) -> Iterator[tuple[list[Exchange], Position]]:
        """The exchanges of each record from `start` on, with the position after it.

        Raises EOFError where the file ends within a record, and Damage where it holds something else.
        """

    def read(self, stop: Position | None = None) -> Iterator[Found]:
        self.warning, self.damaged = None, False
        for exchanges, position in self._sound_records(stop):
            for exchange in exchanges:
                if call := self._call_in(exchange):
                    yield Found(call, [Sighting(part, content, position) for part, content in self._contents])
                self._contents.clear()

    def _call_in(self, exchange: Exchange) -> ModelCall | None:
        """The model call in an exchange, or the poll that brings a reply's end. Other traffic is only noted."""
        if request := self._parser.request(exchange):
            return _model_call(self.name, exchange, request, self._parser.reply(exchange, request))
        if api := unread.api_of(exchange):
            self.unread_apis[api] += 1
        if (seen := audit(exchange)).authorization_present or seen.fault:
            self.other_traffic.append((exchange.flow_id, seen))
        if poll := self._parser.poll(exchange):
            reply = self._parser.reply(exchange, poll)
            reply.id = poll.polls  # an error does not repeat it
            return _model_call(self.name, exchange, poll, reply) if reply.finished else None
        return None

    def contents_at(self, positions: Sequence[Position]) -> Iterator[tuple[Part, Content]]:
        contents: list[tuple[Part, Content]] = []
        parser = Parser(contents)
        with opened(self.path) as file:
            try:
                for exchange in self._exchanges_at(file, positions):
                    if request := parser.request(exchange) or parser.poll(exchange):
                        parser.reply(exchange, request)
                    yield from contents
                    contents.clear()
            except (EOFError, Damage, *BROKEN_COMPRESSION):
                return  # the file has changed, which the caller sees from what is missing

    def _exchanges_at(self, file: IO[bytes], positions: Sequence[Position]) -> Iterator[Exchange]:
        records: Iterator[tuple[list[Exchange], Position]] = iter(())
        reached = None
        for position in positions:
            # A reader that has read ahead goes on, since going back in a compressed file means starting it again.
            while reached is not None and reached.offset < position.offset < file.tell():
                _, reached = next(records, ([], None))
            if position != reached:
                records = self.records(file, position)
            exchanges, reached = next(records, ([], None))
            yield from exchanges

    def _sound_records(self, stop: Position | None) -> Iterator[tuple[list[Exchange], Position]]:
        """The exchanges of each record, with its position, up to the first one that is cut or damaged."""
        with opened(self.path) as file:
            try:
                for exchanges, after in self.records(file, self.position):
                    position, self.position = self.position, after
                    yield exchanges, position
                    if after == stop:
                        return
            except EOFError:
                self.warning = f"{self.name}: the capture is cut off after {self.position.records} complete flows"
            except BROKEN_COMPRESSION as error:
                self._stop(f"the compressed data is broken ({error})")
            except Damage as damage:
                self._stop(str(damage))

    def _stop(self, cause: str) -> None:
        if not self.position.records:
            raise FootprintError(f"{self.name}: not a capture that can be read: {cause}")
        self.warning, self.damaged = f"{self.name}: damaged after {self.position.records} flows: {cause}", True


def _model_call(capture: str, exchange: Exchange, request: Request, reply: Reply) -> ModelCall:
    seen = audit(exchange)
    scripted = SCRIPTED_HEADER in exchange.response_headers
    if scripted:
        reply.usage, reply.passes, reply.context_tokens, reply.stated_cost_usd = None, (), None, None
    http = Http(
        flow_id=exchange.flow_id,
        transport=_transport(exchange, request, reply),
        status=exchange.status,
        error=exchange.error,
        first_byte_at=exchange.first_byte_at,
        wire_bytes=_wire_bytes(exchange),
        client_port=exchange.client_port,
        scripted=scripted,
        audit=seen,
    )
    outcome = _outcome(exchange, reply, seen)
    return ModelCall(request, reply, capture, exchange.host, exchange.started_at, exchange.ended_at, outcome, http)


def _transport(exchange: Exchange, request: Request, reply: Reply) -> str:
    if exchange.events is not None:
        return "websocket"
    answered = reply.finished and not reply.error
    return "sse" if reply.streamed or (request.streamed and not answered) else "http"


def _wire_bytes(exchange: Exchange) -> int | None:
    if exchange.request_body is None:
        return None
    if exchange.decoded and exchange.events is None and "content-encoding" in exchange.request_headers:
        # Some HAR writers give the decoded size here, which says nothing about the wire.
        return None if exchange.wire_size == len(exchange.request_body) else exchange.wire_size
    return len(exchange.request_body)


def _outcome(exchange: Exchange, reply: Reply, seen: Audit) -> Outcome | None:
    """None where the capture cannot tell: the proxy was stopped, the response was not kept, or it is still to come."""
    if seen.blocked:
        return "blocked"
    if reply.error:
        return "error"
    if reply.finished:
        return "cancelled" if reply.cancelled else "completed"
    client_left = exchange.client_left if seen.client_left is None else seen.client_left
    if reply.is_pending or seen.stopped or client_left is None:
        return None
    if client_left:
        return "cancelled"
    if exchange.status is None:
        return "error" if exchange.error else None
    if exchange.error:
        return "cut"
    if exchange.events is not None or exchange.response_body is None:
        return None
    return "error" if reply.problem and exchange.response_body else "cut"
