"""The tap's log: JSON Lines, with one event on each line.

`harness/tap.py` writes it without importing this module, because the tap also runs as a script outside the package.
"""

import json
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

Sender = Literal["client", "server"]
SENDERS: tuple[Sender, ...] = ("client", "server")


class SenderTotals(TypedDict):
    """The bytes of one side. They passed unchanged if the two digests are equal."""

    read: int
    written: int
    refused: int  # the other side had closed
    read_sha256: str
    passed_sha256: str  # of what was written or refused


class StartEvent(TypedDict):
    """The first line of each connection."""

    event: Literal["start"]
    at: float  # `time.time()`, as in every event
    version: Literal[1]
    transport: Literal["stdio", "http"]
    server_name: NotRequired[str]  # in the log that a probe keeps, which has the connections of all its servers


class FrameEvent(TypedDict):
    """One message: a line on stdio, and a body or a server-sent event over HTTP."""

    event: Literal["frame"]
    at: float
    sender: Sender
    bytes: int
    text: str | None  # None if it was too long, or was no message


class HttpErrorEvent(TypedDict):
    """An HTTP server answered with an error status, or could not be reached."""

    event: Literal["http_error"]
    at: float
    cause: str


class ExchangeEvent(TypedDict):
    """The totals of one HTTP request and its response."""

    event: Literal["exchange"]
    at: float
    client: SenderTotals
    server: SenderTotals


class EndEvent(TypedDict):
    """The last line of each connection, with the totals that no `exchange` has given."""

    event: Literal["end"]
    at: float
    client: SenderTotals
    server: SenderTotals
    exit_code: NotRequired[int]  # of a stdio server; minus the signal's number if one killed it
    asked_to_stop: NotRequired[bool]  # by a signal, or by the end of its input
    error: NotRequired[str]  # why it did not start


TapEvent = StartEvent | FrameEvent | HttpErrorEvent | ExchangeEvent | EndEvent


def read_tap_log(path: Path) -> list[TapEvent]:
    """The events so far. While the tap runs, the log may be missing or its last line unfinished."""
    if not path.exists():
        return []
    *whole_lines, _unfinished = path.read_bytes().split(b"\n")
    return [json.loads(line) for line in whole_lines]
