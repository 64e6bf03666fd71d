"""The first stage: one capture file to records that hold figures and no bodies. Files are independent here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..formats.tags import Audit, audit
from ..model import Part, Reply, Request
from ..sources.files import START, CaptureFile, Position
from ..sources.parser import Reader
from ..tokens.meter import part_tokens
from ..wire.exchange import SCRIPTED_HEADER, Exchange
from ..wire.values import as_name
from .traits import traits_of

Outcome = Literal["completed", "cancelled", "cut", "error", "blocked"]
STREAM_CUT = "the upstream cut the stream before its terminal event"


@dataclass(slots=True)
class Record:
    capture: str
    flow_id: str
    host: str
    started_at: float | None
    first_byte_at: float | None
    ended_at: float | None
    status: int | None
    transport: str
    wire_bytes: int | None
    scripted: bool
    outcome: Outcome | None
    request: Request
    reply: Reply
    audit: Audit

    @property
    def integrity(self) -> tuple[bool | None, str | None]:
        if self.audit.fault is None and self.outcome == "cut":
            return False, STREAM_CUT
        return self.audit.unchanged, self.audit.fault


@dataclass(slots=True)
class Parsed:
    path: Path
    capture: str  # the path as the user gave it
    records: list[Record] = field(default_factory=list)
    other_traffic: list[tuple[str, Audit]] = field(default_factory=list)  # flows that a check may object to
    flows: int = 0
    warning: str | None = None
    damaged: bool = False


class Parser:
    """Reads one capture, and on each further `update` what it has gained."""

    def __init__(
        self, path: Path, name: str | None = None, start: Position = START, stop: Position | None = None
    ) -> None:
        self._file = CaptureFile(path, start, stop)
        self._reader = Reader(_measure)
        self._parsed = Parsed(path.absolute(), as_name(name or str(path)) or "")

    def update(self, advance: Callable[[int], None] | None = None) -> Parsed:
        parsed = self._parsed
        for exchange in self._file.read():
            if request := self._reader.request(exchange):
                parsed.records.append(_record(parsed.capture, exchange, request, self._reader.reply(exchange, request)))
            elif (seen := audit(exchange)).authorization_present or seen.fault:
                parsed.other_traffic.append((exchange.flow_id, seen))
            if advance:
                advance(len(exchange.request_body or b"") + len(exchange.response_body or b""))
        parsed.flows, parsed.warning, parsed.damaged = self._file.flows, self._file.warning, self._file.damaged
        return parsed


def parse_file(path: Path, name: str, start: Position = START) -> Parsed:
    return Parser(path, name, start).update()


def _measure(part: Part, dialect: str, model: str | None) -> None:
    part.tokens = part_tokens(part, dialect, model)
    part.traits = traits_of(part, dialect, model)


def _record(capture: str, exchange: Exchange, request: Request, reply: Reply) -> Record:
    seen = audit(exchange)
    if scripted := SCRIPTED_HEADER in exchange.response_headers:
        reply.usage, reply.passes, reply.context_tokens = None, (), None
    is_stream = reply.streamed or (request.streamed and not (reply.finished and not reply.error))
    return Record(
        capture=capture,
        flow_id=exchange.flow_id,
        host=exchange.host,
        started_at=exchange.started_at,
        first_byte_at=exchange.first_byte_at,
        ended_at=exchange.ended_at,
        status=exchange.status,
        transport="websocket" if exchange.events is not None else "sse" if is_stream else "http",
        wire_bytes=_wire_bytes(exchange),
        scripted=scripted,
        outcome=_outcome(exchange, reply, seen),
        request=request,
        reply=reply,
        audit=seen,
    )


def _wire_bytes(exchange: Exchange) -> int | None:
    if exchange.request_body is None:
        return None
    if exchange.decoded and exchange.events is None and "content-encoding" in exchange.request_headers:
        # Some HAR writers give the decoded size here, which says nothing about the wire.
        return None if exchange.wire_size == len(exchange.request_body) else exchange.wire_size
    return len(exchange.request_body)


def _outcome(exchange: Exchange, reply: Reply, seen: Audit) -> Outcome | None:
    """None where the capture cannot tell: the proxy was stopped, or the response was not kept."""
    if seen.blocked:
        return "blocked"
    if reply.error:
        return "error"
    if reply.finished:
        return "cancelled" if reply.cancelled else "completed"
    client_left = exchange.client_left if seen.client_left is None else seen.client_left
    if seen.stopped or client_left is None:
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
