"""Reading a tap's log: which requests the client made, how the server answered, and whether every byte passed."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.tap_log import SENDERS, EndEvent, ExchangeEvent, FrameEvent, TapEvent, read_tap_log
from ..wire.limits import check_nesting
from ..wire.values import Json, as_name, as_object, as_objects

_HANDSHAKES = ("initialize", "server/discover")


@dataclass
class RpcCall:
    """A request of the client's, with the server's reply once there is one."""

    server: str
    method: str
    params: Json
    at: float
    reply: Json | None = None
    reply_bytes: int = 0

    @property
    def result(self) -> Json:
        return as_object(as_object(self.reply).get("result"))

    @property
    def error(self) -> Json | None:
        error = (self.reply or {}).get("error")
        return error if error is None or isinstance(error, dict) else {"message": str(error)}


@dataclass
class Transcript:
    """All of one server's traffic in a run. A client may start a server more than once."""

    server: str
    rpcs: list[RpcCall] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)  # the server's lines that are no JSON-RPC messages
    faults: list[str] = field(default_factory=list)  # of the tap
    endings: list[EndEvent] = field(default_factory=list)
    http_errors: list[str] = field(default_factory=list)

    @property
    def calls(self) -> list[RpcCall]:
        return [rpc for rpc in self.rpcs if rpc.method == "tools/call"]

    @property
    def connected(self) -> bool:
        return any(rpc.result for rpc in self.rpcs if rpc.method in (*_HANDSHAKES, "tools/list"))

    @property
    def unanswered(self) -> RpcCall | None:
        """The last request that the run depends on, if it got no reply."""
        needed = [rpc for rpc in self.rpcs if rpc.method in (*_HANDSHAKES, "tools/list", "tools/call")]
        return needed[-1] if needed and needed[-1].reply is None else None

    @property
    def refusal(self) -> RpcCall | None:
        """A handshake or a listing that ended in an error. Older servers all refuse `server/discover`."""
        refused_handshake = None
        for rpc in self.rpcs:
            if rpc.method == "tools/list" and rpc.error:
                return rpc
            if rpc.method == "initialize" and rpc.error:
                refused_handshake = rpc
            elif rpc.method == "tools/list" and rpc.result:
                refused_handshake = None  # a client that gave up on a slow server's discovery has recovered
        return refused_handshake

    @property
    def tools(self) -> dict[str, Json]:
        """The declared tools by name, over every page and listing."""
        pages = (rpc.result.get("tools") for rpc in self.rpcs if rpc.method == "tools/list")
        return {name: tool for page in pages for tool in as_objects(page) if (name := as_name(tool.get("name")))}


def read_transcript(server: str, logs: Iterable[Path]) -> Transcript:
    transcript = Transcript(server)
    for path in logs:
        _LogReader(transcript).read(read_tap_log(path))
    return transcript


def all_calls(transcripts: Iterable[Transcript]) -> list[RpcCall]:
    return sorted((rpc for transcript in transcripts for rpc in transcript.calls), key=lambda rpc: rpc.at)


def messages(frame: str) -> list[Json] | None:
    """The JSON-RPC messages of a frame: one, a batch, or none for a blank line. None if it holds anything else."""
    if not frame.strip():
        return []
    try:
        value = json.loads(frame)
        check_nesting(value)
    except (ValueError, RecursionError):
        return None
    batch = value if isinstance(value, list) and value else [value]
    return batch if all(isinstance(item, dict) and item.get("jsonrpc") == "2.0" for item in batch) else None


class _LogReader:
    """Adds one connection's events to a transcript."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._waiting: dict[str, RpcCall] = {}
        self._unaccounted = Counter[str]()  # by sender: bytes read, less bytes in frames

    def read(self, events: list[TapEvent]) -> None:
        for event in events:
            if event["event"] == "frame":
                self._frame(event)
            elif event["event"] == "http_error":
                self._transcript.http_errors.append(event["cause"])
            elif event["event"] == "exchange":
                self._totals(event)
            elif event["event"] == "end":
                self._totals(event)
                self._transcript.endings.append(event)
        if not events or events[-1]["event"] != "end":
            self._transcript.faults.append("ended without its totals")
        elif any(self._unaccounted.values()):
            self._transcript.faults.append("logged frames that do not add up to its totals")

    def _totals(self, event: ExchangeEvent | EndEvent) -> None:
        for sender in SENDERS:
            totals = event[sender]
            self._unaccounted[sender] += totals["read"]
            if totals["read_sha256"] != totals["passed_sha256"]:
                passed = totals["written"] + totals["refused"]
                self._transcript.faults.append(
                    f"changed the {sender}'s bytes: it read {totals['read']:,} and passed on {passed:,}"
                )

    def _frame(self, event: FrameEvent) -> None:
        sender = event["sender"]
        self._unaccounted[sender] -= event["bytes"]
        text = event["text"] or ""
        found = messages(text)
        if found is None and sender == "server":
            self._transcript.noise.append(text)
        for message in found or ():
            # Each side numbers its own requests, so an id means nothing without the direction.
            key = repr(message.get("id"))
            if sender == "client" and "method" in message and "id" in message:
                self._request(key, message, event["at"])
            elif sender == "server" and "method" not in message and (rpc := self._waiting.pop(key, None)):
                rpc.reply, rpc.reply_bytes = message, event["bytes"]

    def _request(self, key: str, message: Json, at: float) -> None:
        rpc = RpcCall(self._transcript.server, str(message["method"]), as_object(message.get("params")), at)
        self._waiting[key] = rpc
        self._transcript.rpcs.append(rpc)
