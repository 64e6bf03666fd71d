"""Replays a Claude Code transcript. Its records form a tree, in which a rewind starts a branch."""

from dataclasses import dataclass, field

from ...wire.values import Json, as_name, as_object, as_objects, as_text, dig, seconds
from ..base.log import (
    COMPACTION_PROMPT,
    EARLIER_HISTORY,
    NO_HISTORY,
    REMINDERS,
    LogFiles,
    LoggedCall,
    LogHistory,
    LogItem,
    Setup,
    stated_cost,
)
from .log_messages import as_blocks, attached, uncut_bytes
from .log_requests import SIDE_AGENT, SideCall, SideCalls, WholeRequests
from .log_rounds import Round

# Records that say nothing about what the model read.
_NOT_NEEDED = frozenset(
    """agent-color agent-name agent-setting ai-title atis-latch attribution-snapshot bridge-session call-started
    content-replacement cost-state custom-title file-history-delta file-history-snapshot fork-context-ref frame-link
    last-prompt marble-origami-commit marble-origami-snapshot mode permission-mode pr-link queue-operation relocated
    speculation-accept summary tag task-summary tools-used worktree-state""".split()  # noqa: SIM905
)
_SHORT_CACHE = {"cache_control": {"type": "ephemeral"}}
_LONG_CACHE = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
_CLOCK_SLACK_SECONDS = 5

# Where a record stands: the history that a request would send if it came next.
_Place = LogHistory | Round


@dataclass(slots=True, eq=False)
class _Agent:
    """The main agent of a session, or a sub-agent, after its latest record."""

    thread: str
    parent_thread: str | None
    place: _Place = NO_HISTORY
    at: float | None = None
    setup: Setup = field(default_factory=lambda: Setup(None, _SHORT_CACHE))
    round: Round | None = None
    waiting: LoggedCall | None = None  # a whole request with no reply yet
    compaction: LoggedCall | None = None  # the latest side call of that kind
    lacks_start: bool = False  # its first record follows one that is not in the file
    preserved: tuple[str, list[LogItem]] | None = None  # what a compaction kept, and the record that it follows


class TranscriptTree:
    """Takes the records of one file in order."""

    def __init__(self, files: LogFiles, session: str, agent: str | None) -> None:
        self.side_calls = SideCalls(agent)
        self._files = files
        self._session, self._agent_id = session, agent
        self._project: str | None = None
        self._host: str | None = None
        self._opened_at: float | None = None
        self._agents: dict[tuple[str, str | None], _Agent] = {}
        self._places: dict[str, _Place] = {}  # by the record's uuid
        self._sidechains: dict[str, str] = {}  # the same, in versions whose sub-agents had no id
        self._by_reply: dict[str | None, Round] = {}
        self._by_tool_call: dict[str, Round] = {}
        self._requests = WholeRequests()
        self._by_request: dict[str, LoggedCall] = {}
        self._unhashed: list[Round | LogItem] = []
        self._side: dict[SideCall, LoggedCall] = {}
        self._changed: dict[LoggedCall, None] = {}

    def changed_calls(self) -> list[LoggedCall]:
        self._add_side_calls()
        calls, self._changed = list(self._changed), {}
        return calls

    def add(self, record: Json) -> None:
        kind = as_text(record.get("type"))
        if self._opened_at is None:
            self._opened_at = seconds(record.get("timestamp"))
        if kind in _NOT_NEEDED:
            return
        self._session = as_name(record.get("sessionId")) or self._session
        self._project = self._project or as_name(record.get("cwd"))  # later, it follows the shell
        if record.get("agentId") == SIDE_AGENT:
            self.side_calls.add(record)
        elif kind in ("user", "assistant", "attachment", "system", "progress"):
            self._add_to_tree(record, self._agent(self._agent_of(record)))
        elif kind == "api-request":
            self._add_request(record, self._agent(self._agent_of(record)))
        elif kind == "api-request-shape":
            self._requests.add_shape(record)
        elif kind == "api-request-blob":
            self._add_blob(record)
        elif kind == "api-request-route":
            self._host = "api.anthropic.com" if record.get("provider") == "firstParty" else None
        else:
            self._files.not_understood(kind)
            if uuid := as_name(record.get("uuid")):  # so that the tree holds together
                self._places[uuid] = self._parent(record, self._agent(self._agent_of(record)))

    def _agent_of(self, record: Json) -> str | None:
        agent = as_name(record.get("agentId")) or self._agent_id
        if agent or not record.get("isSidechain"):
            return agent
        uuid = as_name(record.get("uuid")) or ""
        agent = self._sidechains[uuid] = self._sidechains.get(as_text(record.get("parentUuid")), uuid[:8])
        return agent

    def _agent(self, agent_id: str | None) -> _Agent:
        session = self._session
        if (session, agent_id) not in self._agents:
            agent = _Agent(f"{session}/{agent_id}", session) if agent_id else _Agent(session, None)
            self._agents[session, agent_id] = agent
        return self._agents[session, agent_id]

    def _parent(self, record: Json, agent: _Agent) -> _Place:
        """A record whose parent was lost goes on from the record before it."""
        return self._places.get(as_text(record.get("parentUuid")), agent.place)

    def _add_to_tree(self, record: Json, agent: _Agent, *, nested: bool = False) -> None:
        kind, uuid = record.get("type"), as_text(record.get("uuid"))
        known, place = self._places.get(uuid), self._parent(record, agent)
        if not self._places and record.get("parentUuid"):
            agent.lacks_start = True
        if kind == "progress":
            self._add_progress(record)
        elif kind in ("user", "assistant") and "content" not in as_object(record.get("message")):
            self._files.not_understood(kind)
        elif kind == "assistant":
            place = self._add_reply(record, agent, known or place, is_repeat=known is not None, nested=nested)
        elif known:
            place = known
        elif kind == "user":
            place = self._add_user(record, agent, place)
        elif kind == "attachment":
            place = _with_note(place, attached(record))
            agent.at = seconds(record.get("timestamp")) or agent.at
        elif kind == "system":
            place = self._add_event(record, agent, place)
        if agent.preserved and agent.preserved[0] == uuid:
            place, agent.preserved = _history(place).then(*agent.preserved[1]), None
        agent.place = place
        if uuid:
            self._places[uuid] = place

    def _add_progress(self, record: Json) -> None:
        """Some versions repeat a sub-agent's records in the parent's log, in which they may be all that is left."""
        data = as_object(record.get("data"))
        inner = as_object(data.get("message"))
        if inner.get("type") in ("user", "assistant"):
            agent_id = as_name(data.get("agentId")) or as_name(record.get("parentToolUseID")) or "agent"
            self._add_to_tree({"timestamp": record.get("timestamp"), **inner}, self._agent(agent_id), nested=True)

    def _add_user(self, record: Json, agent: _Agent, place: _Place) -> _Place:
        content = record["message"]["content"]
        agent.at = seconds(record.get("timestamp")) or agent.at
        blocks = as_objects(content)
        # The parent of a result is its own call, so the tree alone would lose the results of parallel calls.
        if blocks and (asked := self._by_tool_call.get(as_text(blocks[0].get("tool_use_id")))):
            for block in blocks:
                asked.add_result(block, uncut_bytes(record) if len(blocks) == 1 else None)
            self._unhashed.append(asked)
            return asked
        message = LogItem({"role": "user", "content": content})
        self._unhashed.append(message)
        if record.get("isMeta"):
            return _with_note(place, message)
        if agent.round:
            agent.round.is_over = True
        starts_anew = "parentUuid" in record and record["parentUuid"] is None
        return (NO_HISTORY if starts_anew else _history(place)).then(message)

    def _add_reply(self, record: Json, agent: _Agent, place: _Place, *, is_repeat: bool, nested: bool) -> _Place:
        message, at = record["message"], seconds(record.get("timestamp"))
        blocks, reply_id = as_blocks(message["content"]), as_name(message.get("id"))
        if message.get("model") == "<synthetic>":  # the client's own words
            if record.get("isApiErrorMessage"):
                self._fail(agent.waiting, agent, at, as_name(record.get("error")))
            if record.get("isApiErrorMessage") or is_repeat:
                return place
            return _history(place).then(LogItem({"role": "assistant", "content": blocks}))
        if is_repeat and isinstance(place, Round) and place.call.reply_id == reply_id:
            current = place
        elif (earlier := self._by_reply.get(reply_id)) and earlier.goes_on_with(record, message, blocks):
            current = earlier
        else:
            current = agent.round = self._by_reply[reply_id] = self._new_round(record, agent, place, at)
            current.call.is_copy |= nested
        current.add_blocks(message, blocks, at)
        current.call.stated_cost_usd = stated_cost(record.get("costUSD")) or current.call.stated_cost_usd
        for block in blocks:
            if block.get("type") == "tool_use" and (call_id := as_text(block.get("id"))):
                self._by_tool_call[call_id] = current
        self._unhashed.append(current)
        self._changed[current.call] = None
        agent.at = at or agent.at
        return current

    def _new_round(self, record: Json, agent: _Agent, place: _Place, at: float | None) -> Round:
        message, request_ref = record["message"], as_name(record.get("requestRef"))
        model = as_name(message.get("model"))
        call = self._by_request.pop(request_ref or "", None)
        if call is None:
            written = as_object(dig(message, "usage", "cache_creation"))
            settings = _LONG_CACHE if agent.setup.settings is _LONG_CACHE else _SHORT_CACHE
            if written.get("ephemeral_1h_input_tokens"):
                settings = _LONG_CACHE
            elif written.get("ephemeral_5m_input_tokens"):
                settings = _SHORT_CACHE
            agent.setup = Setup(as_name(record.get("requestedModel")) or model, settings)
            if agent.lacks_start:
                agent.setup = agent.setup._replace(omitted=(*agent.setup.omitted, EARLIER_HISTORY))
            call = self._new_call(record, agent, _history(place), _earlier(agent.at, at))
            call.is_copy |= request_ref is not None  # a fork takes the replies, and leaves the requests
        call.reply_id, call.reply_model = as_name(message.get("id")), model
        call.outcome, call.error = "completed", None
        agent.waiting = None
        return Round(call, as_name(record.get("requestId")), request_ref)

    def _new_call(self, record: Json, agent: _Agent, history: LogHistory, started_at: float | None) -> LoggedCall:
        identity = as_text(record.get("uuid") or record.get("id")) or f"{agent.thread} {started_at}"
        call = LoggedCall(identity, agent.thread, agent.parent_thread, self._project, agent.setup, history, started_at)
        is_older_than_log = (started_at or 0) < (self._opened_at or 0) - _CLOCK_SLACK_SECONDS
        call.host, call.is_copy = self._host, "forkedFrom" in record or is_older_than_log
        # For a while, compactions and suggestions of prompts had logs of their own, like sub-agents.
        if "/acompact-" in agent.thread:
            call.kind = "compaction"
        elif "/aprompt_suggestion-" in agent.thread:
            call.kind = "side"
        self._changed[call] = None
        return call

    def _add_request(self, record: Json, agent: _Agent) -> None:
        # The log repeats only the messages that differ from those of the transcript.
        for each in dict.fromkeys(self._unhashed):
            for message in each.messages() if isinstance(each, Round) else [each]:
                self._requests.add_message(message)
        self._unhashed.clear()
        agent.setup, history = self._requests.setup(record), self._requests.history(record)
        if history is None:
            history = _history(agent.place)
            agent.setup = agent.setup._replace(omitted=(*agent.setup.omitted, REMINDERS))
        agent.waiting = self._new_call(record, agent, history, seconds(record.get("timestamp")))
        self._by_request[as_text(record.get("id"))] = agent.waiting

    def _add_blob(self, record: Json) -> None:
        message, uncut = as_object(record.get("message")), dict[str, int]()
        for block in as_objects(message.get("content")):
            if asked := self._by_tool_call.get(as_text(block.get("tool_use_id"))):
                uncut |= asked.uncut_bytes
        if message:
            self._requests.add_message(LogItem(message, uncut), as_text(record.get("hash")))

    def _add_event(self, record: Json, agent: _Agent, place: _Place) -> _Place:
        subtype, at = record.get("subtype"), seconds(record.get("timestamp"))
        if subtype == "local_command":
            return _history(place).then(LogItem({"role": "user", "content": as_text(record.get("content"))}))
        if subtype == "compact_boundary":
            self._add_compaction(record, agent, at)
            agent.lacks_start = False
            return NO_HISTORY
        if subtype == "api_error":
            call = agent.waiting or self._new_call(record, agent, _history(place), _earlier(agent.at, at))
            call.identity = as_text(record.get("uuid")) or call.identity
            call.is_copy |= agent.waiting is None
            status = dig(record, "error", "status")
            self._fail(call, agent, at, f"HTTP {status}" if isinstance(status, int) else None)
        return place

    def _fail(self, call: LoggedCall | None, agent: _Agent, at: float | None, error: str | None) -> None:
        if call:
            call.outcome, call.error, call.ended_at = "error", error or "error", at
            self._changed[call] = None
        agent.waiting, agent.at = None, at or agent.at

    def _add_compaction(self, record: Json, agent: _Agent, at: float | None) -> None:
        self._add_side_calls(at)
        call = agent.compaction
        replied_at = agent.round.call.started_at if agent.round else None
        if call is None or (call.started_at or 0) < (replied_at or 0):  # older versions keep nothing of the request
            before = self._places.get(as_text(record.get("logicalParentUuid")), agent.place)
            call = self._new_call(record, agent, _history(before), _earlier(agent.at, at))
            call.setup = call.setup._replace(omitted=(*call.setup.omitted, COMPACTION_PROMPT))
            call.kind, call.outcome, call.ended_at = "compaction", "completed", at
        call.identity = as_text(record.get("uuid")) or call.identity
        self._changed[call] = None
        agent.compaction, agent.at = None, at or agent.at
        agent.preserved = self._preserved(as_object(dig(record, "compactMetadata", "preservedSegment")))

    def _preserved(self, segment: Json) -> tuple[str, list[LogItem]] | None:
        head, tail = (self._places.get(as_text(segment.get(name))) for name in ("headUuid", "tailUuid"))
        if head is None or tail is None:
            return None
        start = head.call.history.length if isinstance(head, Round) else head.length - 1
        return as_text(segment.get("anchorUuid")), _history(tail).items(start)

    def _add_side_calls(self, until: float | None = None) -> None:
        agent = self._agent(self._agent_id)
        for side in self.side_calls.take(until):
            if side not in self._side:
                self._side[side] = self._new_side_call(side, agent)
            call = self._side[side]
            call.kind, call.ended_at, call.outcome, call.usage = side.kind, side.ended_at, side.outcome, side.usage
            self._changed[call] = None
            if side.kind == "compaction":
                agent.compaction = call

    def _new_side_call(self, side: SideCall, agent: _Agent) -> LoggedCall:
        history = _history(self._places.get(side.after, agent.place)) if side.after else NO_HISTORY
        call = self._new_call(side.record, agent, history.then(*side.prompts), side.started_at)
        model = as_name(side.settings.get("model"))
        # One that sends the conversation sends its tools and system prompt too, so that the cache serves it.
        call.setup = agent.setup._replace(model=model or agent.setup.model) if side.after else Setup(model, {})
        return call


def _history(place: _Place) -> LogHistory:
    return place.history() if isinstance(place, Round) else place


def _with_note(place: _Place, note: LogItem | None) -> _Place:
    if note is None:
        return place
    if isinstance(place, Round) and place.has_tool_calls:  # more results may follow
        place.add_note(note)
        return place
    return _history(place).then(note)


def _earlier(one: float | None, other: float | None) -> float | None:
    return min(one, other) if one and other else one or other
