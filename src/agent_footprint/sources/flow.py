"""mitmproxy's .flow files: one length-prefixed record for each flow.

mitmproxy parses the records. We find their ends, because its own reader allocates whatever a length asks for, and
gives one error for a file that is cut and for one that is no capture at all.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from ..wire import flows
from ..wire.exchange import Exchange
from ..wire.values import Json
from .base import Position
from .capture import Capture, Damage

MAX_FLOW_BYTES = 512 << 20
_MAX_LENGTH_DIGITS = 12
_REQUEST_FIELDS = {"method", "host", "path", "headers", "content", "timestamp_start"}
_SOCKET_FIELDS = {"closed_by_client", "close_code", "messages"}
_MESSAGE_FIELDS = 6  # type, from_client, content, timestamp, dropped, injected


class _NoFlow(Exception):
    pass


class FlowCapture(Capture):
    """A .flow file, made with or without the addon."""

    suffixes = (".flow", ".mitm")

    @staticmethod
    def claims(start: bytes) -> bool:
        return not start or start[:1].isdigit()

    def records(self, file: IO[bytes], start: Position) -> Iterator[tuple[list[Exchange], Position]]:
        offset, count = start
        if offset:
            file.seek(offset)
        try:
            while record := read_record(file):
                exchanges = list(flows.exchanges(_state(record)))
                offset, count = offset + len(f"{len(record) - 1}:") + len(record), count + 1
                yield exchanges, Position(offset, count)
        except _NoFlow:
            raise Damage("what follows is not a flow" if count else "it is neither a .flow nor a HAR file") from None

    def position_past(self, share: float) -> Position | None:
        # The file is opened as it is, so a compressed one has no length to follow.
        with suppress(OSError, EOFError, Damage, _NoFlow), self.path.open("rb") as file:
            size, count = self.path.stat().st_size, 0
            while (length := _read_length(file)) is not None:
                offset, count = file.seek(length + 1, os.SEEK_CUR), count + 1
                if size * share <= offset < size:
                    return Position(offset, count)
        return None


def read_record(file: IO[bytes]) -> bytes | None:
    """The next record, with the last byte that gives its type; None at the end. EOFError if the file ends within it."""
    length = _read_length(file)
    if length is None:
        return None
    record = file.read(length + 1)
    if len(record) <= length:
        raise EOFError
    return record


def _read_length(file: IO[bytes]) -> int | None:
    """The length of the next record, or None at the end of the file."""
    digits = b""
    while (byte := file.read(1)).isdigit() and len(digits) < _MAX_LENGTH_DIGITS:
        digits += byte
    if not byte:
        if digits:
            raise EOFError
        return None
    if byte != b":" or not digits:
        raise _NoFlow
    if int(digits) > MAX_FLOW_BYTES:
        raise Damage(f"a flow of {int(digits):,} bytes is over the limit of {MAX_FLOW_BYTES >> 20} MiB")
    return int(digits)


def _state(record: bytes) -> Json:
    """A flow's state, through mitmproxy's migrations where an older version wrote it."""
    from mitmproxy.io import compat, tnetstring  # a fifth of a second, which other sources need not spend
    from mitmproxy.version import FLOW_FORMAT_VERSION

    # Only mitmproxy's code runs within these two blocks, and it raises all of these for bad input.
    bad_input = (ValueError, TypeError, LookupError, AttributeError, AssertionError, RecursionError)
    try:
        state: Any = tnetstring.parse(record[-1], memoryview(record)[:-1])
    except bad_input:
        raise _NoFlow from None
    version = state.get("version", state.get(b"version")) if isinstance(state, dict) else None
    if not isinstance(version, int | list):
        raise _NoFlow
    if isinstance(version, list) or version < FLOW_FORMAT_VERSION:
        try:
            state = compat.migrate_flow(state)
        except bad_input:
            raise Damage(f"mitmproxy cannot convert a flow in its old format {version}") from None
    if state.get("type") == "http" and not _is_http_flow(state):
        raise _NoFlow
    return dict(state)


def _is_http_flow(state: Json) -> bool:
    """Whether it has the fields that `flows.exchanges` counts on."""
    request, response, socket = state.get("request"), state.get("response"), state.get("websocket")
    if not (_has(state, {"id", "client_conn", "server_conn"}) and _has(request, _REQUEST_FIELDS)):
        return False
    if not all(
        isinstance(part, dict) for part in (state["client_conn"], state["server_conn"], state.get("error") or {})
    ):
        return False
    if response and not (_has(response, {"status_code", "headers"}) and _is_table(response["headers"], 2)):
        return False
    if socket and not (_has(socket, _SOCKET_FIELDS) and _is_table(socket["messages"], _MESSAGE_FIELDS)):
        return False
    return _is_table(state["request"]["headers"], 2)


def _has(value: Any, fields: set[str]) -> bool:
    return isinstance(value, dict) and fields <= value.keys()


def _is_table(rows: Any, width: int) -> bool:
    return isinstance(rows, list | tuple) and all(isinstance(row, list | tuple) and len(row) == width for row in rows)
