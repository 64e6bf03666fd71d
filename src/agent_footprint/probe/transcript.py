"""Reading a tap's log: which requests the client made, how the server answered, and whether every byte passed."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import FootprintError
from ..formats.tap_log import SENDERS, EndEvent, ExchangeEvent, FrameEvent, TapEvent, read_tap_log
from ..wire.limits import check_nesting
from ..wire.sizes import json_size
from ..wire.values import Json, as_name, as_object, as_objects, as_text, dig

_HANDSHAKES = ("initialize", "server/discover")
_MISSING_CAPABILITY = -32021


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

    @property
    def has_error_flag(self) -> bool:
        return self.result.get("isError") is True

    @property
    def structured(self) -> Any:
        return self.result.get("structuredContent")

    @property
    def content_bytes(self) -> int:
        return json_size(self.result["content"]) if "content" in self.result else 0

    @property
    def structured_bytes(self) -> int | None:
        return None if self.structured is None else json_size(self.structured)

    @property
    def lacks_capability(self) -> bool:
        """The server refused it because the client cannot do what it needs, such as ask the user a question."""
        return as_object(self.error).get("code") == _MISSING_CAPABILITY

    def repeats(self, earlier: "RpcCall") -> bool:
        """Whether this is the client's next try at a call that got no answer, or was answered with a question."""
        is_open = earlier.reply is None or earlier.result.get("resultType") == "input_required"
        return is_open and all(self.params.get(key) == earlier.params.get(key) for key in ("name", "arguments"))


@dataclass
class Transcript:
    """All of one server's traffic in a run. A client may start a server more than once."""

    server: str
    rpcs: list[RpcCall] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)  # the server's lines that are no JSON-RPC messages
    faults: list[str] = field(default_factory=list)  # of the tap
    endings: list[EndEvent] = field(default_factory=list)
    http_errors: list[str] = field(default_factory=list)
    tools_changed_at: float | None = None  # of the server's last `list_changed`

    @property
    def calls(self) -> list[RpcCall]:
        """Each by the client's last try."""
        calls: list[RpcCall] = []
        for rpc in self._of("tools/call"):
            if calls and rpc.repeats(calls[-1]):
                calls.pop()
            calls.append(rpc)
        return calls

    @property
    def connected(self) -> bool:
        return any(rpc.result for rpc in self._of(*_HANDSHAKES, "tools/list"))

    @property
    def unanswered(self) -> RpcCall | None:
        """The last request that the run depends on, if it got no reply. A client may leave while it lists again."""
        needed = self._of("tools/call") if self.has_last_page else self._of(*_HANDSHAKES, "tools/list", "tools/call")
        return needed[-1] if needed and needed[-1].reply is None else None

    @property
    def refusal(self) -> RpcCall | None:
        """A handshake or a listing that ended in an error, unless a later one shows that the client recovered.

        Older servers all refuse `server/discover`.
        """
        refused = None
        for rpc in self._of(*_HANDSHAKES, "tools/list"):
            if rpc.error and rpc.method != "server/discover":
                refused = rpc
            elif rpc.result:
                refused = None
        return refused

    @property
    def instructions(self) -> str:
        return as_text(self._handshakes[-1].result.get("instructions")) if self._handshakes else ""

    @property
    def may_change_tools(self) -> bool:
        return any(dig(rpc.result, "capabilities", "tools", "listChanged") for rpc in self._handshakes)

    @property
    def has_unlisted_change(self) -> bool:
        """The server has said that its tools changed, and the client has not yet had a new list."""
        changed = self.tools_changed_at
        return changed is not None and not any(rpc.reply and rpc.at >= changed for rpc in self._of("tools/list"))

    @property
    def pages(self) -> list[Json]:
        """Of the latest listing of tools."""
        return self._pages("tools")

    @property
    def has_last_page(self) -> bool:
        """Whether any listing of tools was read to its end."""
        return any(rpc.result and not rpc.result.get("nextCursor") for rpc in self._of("tools/list"))

    @property
    def has_unread_pages(self) -> bool:
        return bool(self.pages and self.pages[-1].get("nextCursor")) and not self.has_last_page

    @property
    def tools(self) -> dict[str, Json]:
        return {name: tool for tool in self.listed("tools") if (name := as_name(tool.get("name")))}

    def listed(self, kind: str) -> list[Json]:
        """The tools, resources or prompts of the latest listing."""
        return [entry for page in self._pages(kind) for entry in as_objects(page.get(kind))]

    def _pages(self, kind: str) -> list[Json]:
        pages: list[Json] = []
        for rpc in self._of(f"{kind}/list"):
            if rpc.result:
                pages = [*pages, rpc.result] if rpc.params.get("cursor") else [rpc.result]
        return pages

    @property
    def _handshakes(self) -> list[RpcCall]:
        return [rpc for rpc in self._of(*_HANDSHAKES) if rpc.result]

    def _of(self, *methods: str) -> list[RpcCall]:
        return [rpc for rpc in self.rpcs if rpc.method in methods]


def read_transcript(server: str, logs: Iterable[Path]) -> Transcript:
    transcript = Transcript(server)
    for path in logs:
        _LogReader(transcript).read(read_tap_log(path))
    return transcript


def read_kept_log(path: Path) -> list[Transcript]:
    """One transcript for each connection in the log that a probe has kept of a run."""
    connections: list[tuple[str, list[TapEvent]]] = []
    try:
        for event in read_tap_log(path):
            if event["event"] == "start":
                connections.append((event.get("server_name", ""), []))
            connections[-1][1].append(event)
        transcripts = [Transcript(server) for server, _ in connections]
        for transcript, (_, events) in zip(transcripts, connections, strict=True):
            _LogReader(transcript).read(events)
    except (ValueError, LookupError, TypeError):
        raise FootprintError(f"{path}: not a tap's log, or a damaged one") from None
    return transcripts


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
            elif sender == "server" and message.get("method") == "notifications/tools/list_changed":
                self._transcript.tools_changed_at = event["at"]
            elif sender == "server" and "method" not in message and (rpc := self._waiting.pop(key, None)):
                rpc.reply, rpc.reply_bytes = message, event["bytes"]

    def _request(self, key: str, message: Json, at: float) -> None:
        rpc = RpcCall(self._transcript.server, str(message["method"]), as_object(message.get("params")), at)
        self._waiting[key] = rpc
        self._transcript.rpcs.append(rpc)
