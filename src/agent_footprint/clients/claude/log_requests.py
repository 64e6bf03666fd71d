"""The records in which newer versions of Claude Code keep each request whole, and those of its side calls."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from ...model import Kind, Outcome
from ...wire.sizes import utf8
from ...wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig, seconds
from ..base.log import NO_HISTORY, LogHistory, LogItem, Setup

SIDE_AGENT = "model-calls"  # the agent id of the records of side calls

_UNKNOWN_MESSAGE = LogItem(None)


class _Chain(NamedTuple):
    history: LogHistory
    known: int  # how many of its leading messages the log holds


class WholeRequests:
    """An `api-request` names its system prompt, tools and messages by hashes, and builds on an earlier request."""

    def __init__(self) -> None:
        self._shapes: dict[str, tuple[LogItem, LogItem]] = {}
        self._messages: dict[str, LogItem] = {}
        self._chains: dict[str, _Chain] = {}

    def add_shape(self, record: Json) -> None:
        shape = as_object(record.get("shape"))
        if "system" in shape or "tools" in shape:
            items = LogItem(shape.get("tools")), LogItem(shape.get("system"))
            self._shapes.setdefault(as_text(record.get("shapeHash")), items)

    def add_message(self, message: LogItem, known_as: str | None = None) -> None:
        self._messages.setdefault(known_as or _hash(message.value), message)

    def setup(self, record: Json) -> Setup:
        settings = as_object(record.get("params"))
        if marks := as_objects(record.get("cacheControl")):
            # The last mark moves on with each request, which is what this field asks of the server.
            settings = settings | {"cache_control": marks[-1].get("value")}
        setup = Setup(as_name(settings.get("model")), settings)
        if shape := self._shapes.get(as_text(record.get("shapeHash"))):
            return setup._replace(omitted=(), tools=shape[0], instructions=shape[1])
        return setup

    def history(self, record: Json) -> LogHistory | None:
        """None where the log lacks one of the messages."""
        keep, tail = as_count(record.get("keep")), record.get("tail")
        if keep is None or not isinstance(tail, list):
            return None
        base = self._chains.get(as_text(record.get("base")), _Chain(NO_HISTORY, 0))
        if keep > base.history.length:
            return None
        history, known = base.history.first(keep), min(base.known, keep)
        for name in tail:
            message = self._messages.get(as_text(name))
            if message and known == history.length:
                known += 1
            history = history.then(message or _UNKNOWN_MESSAGE)
        self._chains[as_text(record.get("id"))] = _Chain(history, known)
        return history if known == history.length else None


def _hash(message: object) -> str:
    try:
        data = orjson.dumps(message, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # a lone surrogate, or deep nesting
        try:
            data = utf8(json.dumps(message, sort_keys=True, ensure_ascii=False, separators=(",", ":")))
        except RecursionError:
            return ""
    return hashlib.sha256(data).hexdigest()


@dataclass(slots=True, eq=False)
class SideCall:
    """A request that the transcript has no reply to, such as a compaction."""

    record: Json  # the first of its records
    kind: Kind
    settings: Json
    after: str | None  # the transcript's last record that it sent
    started_at: float | None
    prompts: list[LogItem] = field(default_factory=list)
    ended_at: float | None = None
    outcome: Outcome | None = None
    usage: Json | None = None


class SideCalls:
    """Each is a chain of records: what was sent, its own prompt, and what came back."""

    def __init__(self, agent: str | None) -> None:
        """Takes only the calls that were made for `agent`, since a session's agents share one file."""
        self._agent = agent
        self._by_record: dict[str, SideCall | None] = {}  # None for the call of another agent
        self._changed: dict[SideCall, None] = {}

    def add(self, record: Json) -> None:
        attachment, parent = as_object(record.get("attachment")), as_text(record.get("parentUuid"))
        sent, came = as_object(attachment.get("sent")), as_object(attachment.get("came"))
        if sent:
            call = self._sent(record, sent, "compaction" if attachment.get("source") == "compact" else "side")
        elif parent in self._by_record:
            call = self._by_record[parent]
        elif came and self._agent is None:
            call = SideCall(record, "side", {}, None, seconds(record.get("timestamp")))  # its start is damaged
        else:
            return
        self._by_record[as_text(record.get("uuid"))] = call
        if call is None:
            return
        if came:
            call.ended_at, call.outcome = seconds(record.get("timestamp")), _outcome(came)
            call.usage = as_object(came.get("usage")) or None
        elif record.get("type") == "user":
            call.prompts.append(LogItem({"role": "user", "content": dig(record, "message", "content")}))
        self._changed[call] = None

    def take(self, until: float | None = None) -> list[SideCall]:
        """Those that are new or have changed, up to a time."""
        taken = [call for call in self._changed if until is None or (call.started_at or 0) <= until]
        for call in taken:
            del self._changed[call]
        return taken

    def _sent(self, record: Json, sent: Json, kind: Kind) -> SideCall | None:
        runs = [run for run in as_objects(dig(sent, "from", "runs")) if run.get("agentId") != SIDE_AGENT]
        last_run = runs[-1] if runs else {}
        if as_name(last_run.get("agentId")) != self._agent:
            return None
        return SideCall(record, kind, sent, as_name(last_run.get("last")), seconds(record.get("timestamp")))


def _outcome(came: Json) -> Outcome:
    if came.get("isAborted"):
        return "cancelled"
    return "error" if came.get("isAnswered") is False else "completed"
