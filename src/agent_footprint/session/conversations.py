"""Which conversation a request belongs to: by the client's id, by its chain, or else by what it says."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from ..clients.base.habits import offers_tools
from ..model import Kind, ModelCall, Part, Reply, Request
from .ledger import Ledger
from .spans import Pile, Span, spans_up_to
from .sub_agents import delegates, is_stranger, resembles

_MAX_CANDIDATES = 256
_RECENT_PARTS = 64
_MODEL_MADE = frozenset({"assistant", "tool_calls"})
_DIALOGUE = _MODEL_MADE | {"user"}


def _dialogue(history: Iterable[Part]) -> list[bytes]:
    """The keys of what the user and the model said. Clients rewrite the rest, so only this identifies a history."""
    return [part.key for part in history if part.category in _DIALOGUE]


@dataclass(slots=True, eq=False)
class Conversation:
    """Where one conversation stands now."""

    name: str
    parent: "Conversation | None"
    ledger: Ledger
    thread: str | None = None
    client: str | None = None  # the first known one that showed the thread's id
    requests: int = 0
    side: "Conversation | None" = None
    preamble: Pile = field(default_factory=Pile)
    history: Pile = field(default_factory=Pile)
    last: Request | None = None
    last_turn: Request | None = None  # the last one that sent its whole history
    last_reply: Reply = field(default_factory=Reply)
    last_said: Span | None = None  # the end of the last turn's dialogue; kept only where there is no thread
    reply_ids: list[str] = field(default_factory=list)  # of the replies that the server holds
    item_ids: list[str] = field(default_factory=list)  # and of their items

    @property
    def answered(self) -> bool:
        return self.last_reply.finished and not self.last_reply.error

    def dialogue(self) -> list[bytes]:
        """Of the last turn."""
        if self.last_said is not None and self.last_said.end is None:  # the pile still holds all of it
            return _dialogue(self.history.parts[: self.last_said.position + 1])
        return _dialogue(span.part for span in spans_up_to(self.last_said))

    def expects(self, history: list[Part]) -> bool:
        """Whether `history` holds something that the model said in the last reply."""
        said = {part.key for part in self.last_reply.parts if part.category in _MODEL_MADE}
        ids = {part.call_id for part in self.last_reply.parts if part.call_id}
        return any(part.key in said or part.call_id in ids for part in history[len(self.history.parts) :])


class Conversations:
    """The conversations so far, and the indexes that find one for a request with no id."""

    def __init__(self) -> None:
        self._by_name: OrderedDict[str, Conversation] = OrderedDict()  # least recently used first
        self._by_last_said: dict[bytes, list[Conversation]] = {}
        self._by_recent_call: dict[bytes, Conversation] = {}
        self._recent_calls: dict[Conversation, list[bytes]] = {}
        self._compacting: Conversation | None = None
        self._delegating: Conversation | None = None
        self._errand: Conversation | None = None  # the latest that only its wording made one
        self._latest: dict[str | None, Conversation] = {}  # by client, the one with the latest turn
        self._numbers = Counter[str]()  # by the stem of the name

    def __len__(self) -> int:
        return len(self._by_name)

    def ledgers(self) -> Iterable[Ledger]:
        return (conversation.ledger for conversation in self._by_name.values())

    def find(self, call: ModelCall, history: list[Part], chained: Conversation | None) -> tuple[Conversation, Kind]:
        """The call's conversation and its kind there. `chained` has the reply that the request continues."""
        request = call.request
        owner: Conversation | None
        if request.thread:
            owner, kind = self._within_thread(call, history, self._named(request.thread, request), chained)
        else:
            owner, kind = self._without_thread(request, history, chained)
        if kind == "side" and owner:
            if owner.side is None:
                owner.side = Conversation(f"{owner.name}/side", owner, Ledger(f"{owner.name}/side"))
            owner.side.ledger.inherit(owner.ledger)
            return owner.side, kind
        if owner is None:
            owner = self._new("side" if kind == "side" else "conversation", self._delegator(request, kind))
        if owner.name in self._by_name:
            self._by_name.move_to_end(owner.name)
        return owner, kind

    def note(self, conversation: Conversation, call: ModelCall, kind: Kind) -> None:
        """Remember where a conversation stands after a request."""
        request = call.request
        conversation.last, conversation.last_reply = request, call.reply
        if kind == "turn" and not (request.continues or request.extends):
            conversation.last_turn = request
        if conversation.thread:
            return
        if kind == "compaction":
            self._compacting = conversation
        elif kind == "side" and request.suspected_kind == "side":
            self._errand = conversation
        elif kind == "turn":
            if self._compacting is conversation:
                self._compacting = None
            self._latest[request.client] = conversation
            if delegates(call.reply):
                self._delegating = conversation
            elif self._delegating is conversation:
                self._delegating = None
            self._unindex(conversation)
            self._index(conversation)

    def _within_thread(
        self, call: ModelCall, history: list[Part], named: Conversation, chained: Conversation | None
    ) -> tuple[Conversation, Kind]:
        """Older clients send their sub-agents' requests and their errands under the session's own id."""
        request = call.request
        kind = "compaction" if _asks_for_summary(request, named) and not offers_tools(request) else request.kind
        if chained and chained.parent is named and not chained.thread and chained is not named.side:
            return chained, kind
        # A log names each sub-agent.
        if kind == "side" or call.http is None or not is_stranger(request, history, named.last_turn):
            return named, kind
        if kind == "turn" and not offers_tools(request):
            return named, "side"
        known = self._by_content(request, history)
        if known and known.parent is named:
            return known, kind
        if named.last_turn and not delegates(named.last_reply) and resembles(request, history, named.last_turn):
            return named, kind
        return self._new(f"{named.name}/agent", named) if kind == "turn" else named, kind

    def _without_thread(
        self, request: Request, history: list[Part], chained: Conversation | None
    ) -> tuple[Conversation | None, Kind]:
        owner, latest = chained or self._by_content(request, history), self._latest.get(request.client)
        if request.kind == "compaction":
            return owner or latest, "compaction"
        # A request for a summary may quote the conversation as one text, and then has none of its parts or tools.
        summarised = owner or (None if offers_tools(request) else latest)
        if summarised and _asks_for_summary(request, summarised):
            return summarised, "compaction"
        if request.suspected_kind == "side":
            if self._is_chat(request, history, owner):
                return owner, "turn"
            if owner is None and latest and latest.last and offers_tools(latest.last):
                return None, "side"
        return owner, request.kind

    def _is_chat(self, request: Request, history: list[Part], owner: Conversation | None) -> bool:
        """Whether a request that is worded like an errand goes on from another such. Nobody answers an errand."""
        if owner and owner.last_turn:
            return owner.last_turn.kind == "side" and _setup(owner.last_turn) == _setup(request)
        errand = self._errand
        if errand is None or errand.last is None or _setup(errand.last) != _setup(request):
            return False
        answer = _dialogue(errand.last_reply.parts)
        so_far = _dialogue(errand.last.history) + answer
        return bool(answer) and _dialogue(history)[: len(so_far)] == so_far

    def _new(self, stem: str, parent: Conversation | None) -> Conversation:
        self._numbers[stem] += 1
        name = f"{stem}-{self._numbers[stem]}"
        self._by_name[name] = Conversation(name, parent, Ledger(name))
        return self._by_name[name]

    def _delegator(self, request: Request, kind: Kind) -> Conversation | None:
        """The conversation that is waiting for a sub-agent, if this request of its client has other tools."""
        waiting = self._delegating
        if kind != "turn" or waiting is None or waiting.last is None or waiting.last.client != request.client:
            return None
        return waiting if [part.key for part in waiting.last.tools] != [part.key for part in request.tools] else None

    def forget_oldest(self) -> Conversation:
        _, conversation = self._by_name.popitem(last=False)
        self._unindex(conversation)
        self._latest = {client: each for client, each in self._latest.items() if each is not conversation}
        return conversation

    def _index(self, conversation: Conversation) -> None:
        history = conversation.history
        said = (span for span in reversed(history.spans) if span.part.category in _DIALOGUE)
        conversation.last_said = next(said, None)
        if conversation.last_said:
            self._by_last_said.setdefault(conversation.last_said.part.key, []).append(conversation)
        # Assistant text in a history may be an example that many conversations share, so only calls count there.
        calls = [part for part in history.parts[-_RECENT_PARTS:] if part.category == "tool_calls"]
        keys = [part.key for part in calls] + [part.gist for part in calls]
        keys += [part.key for part in conversation.last_reply.parts if part.category in _MODEL_MADE]
        self._recent_calls[conversation] = keys
        self._by_recent_call |= dict.fromkeys(keys, conversation)

    def _unindex(self, conversation: Conversation) -> None:
        for key in self._recent_calls.pop(conversation, ()):
            if self._by_recent_call.get(key) is conversation:
                del self._by_recent_call[key]
        if conversation.last_said:
            peers = self._by_last_said[conversation.last_said.part.key]
            peers.remove(conversation)
            if not peers:
                del self._by_last_said[conversation.last_said.part.key]

    def _named(self, thread: str, request: Request) -> Conversation:
        named = self._by_name.get(thread)
        if named and named.client == request.client:
            return named
        # The id of a stored conversation is the server's, so any client can go on with it.
        name = thread if thread == request.stored else self._name_for(thread, request.client)
        named = self._by_name.get(name) or self._start(name, thread, request.client, self._parent_of(request))
        named.client = named.client or request.client
        return named

    def _name_for(self, thread: str, client: str | None) -> str:
        """Two clients can show the same id, as in anonymised captures, but they never share a context."""
        if client is None:
            return thread
        own, first = f"{thread}@{client}", self._by_name.get(thread)
        is_taken = first is not None and first.client not in (None, client)
        return own if is_taken or own in self._by_name else thread

    def _parent_of(self, request: Request) -> Conversation | None:
        if not request.parent_thread:
            return None
        name = self._name_for(request.parent_thread, request.client)
        if name != request.parent_thread and name not in self._by_name:
            # The bare id would make the other client's conversation pass for the parent.
            return self._start(name, request.parent_thread, request.client, None)
        return self._by_name.get(name)

    def _start(self, name: str, thread: str, client: str | None, parent: Conversation | None) -> Conversation:
        started = self._by_name[name] = Conversation(name, parent, Ledger(name), thread, client)
        if parent:
            started.ledger.inherit(parent.ledger)
        return started

    def _by_content(self, request: Request, history: list[Part]) -> Conversation | None:
        if request.continues:
            return None
        keys = _dialogue(history)
        if not any(part.category in _MODEL_MADE for part in reversed(history)):
            return self._retried(request, keys) or self._restarted(request)
        return self._extended(request, history, keys) or self._reshaped(request, history, keys)

    def _ending_with(self, keys: list[bytes], request: Request) -> list[Conversation]:
        """The conversations whose whole dialogue is `keys`."""
        peers = self._by_last_said.get(keys[-1], [])[-_MAX_CANDIDATES:]
        return [
            peer for peer in peers if peer.last and peer.last.dialect == request.dialect and peer.dialogue() == keys
        ]

    def _retried(self, request: Request, keys: list[bytes]) -> Conversation | None:
        """The same opening again starts another conversation, unless the last attempt failed."""
        if not keys or request.kind == "side":
            return None
        for peer in reversed(self._ending_with(keys, request)):
            if not peer.answered and _likeness(peer, request) == (True, True):
                return peer
        return None

    def _restarted(self, request: Request) -> Conversation | None:
        """After a compaction, a history may hold nothing but the summary, as the user's words."""
        waiting = self._compacting
        if waiting and waiting.answered and waiting.last_turn and request.kind == "turn":
            setup = _setup(request)
            return waiting if setup and setup == _setup(waiting.last_turn) else None
        return None

    def _extended(self, request: Request, history: list[Part], keys: list[bytes]) -> Conversation | None:
        """The conversation whose whole history this one begins with."""
        repeated = None
        for length in range(len(keys), 0, -1):
            if keys[length - 1] not in self._by_last_said:
                continue
            peers = self._ending_with(keys[:length], request)
            if not peers:
                continue
            best = max(peers, key=lambda peer: (peer.expects(history), *_likeness(peer, request)))
            if length == len(keys) and best.answered:
                repeated = best  # unless a twin, one step behind, is still waiting for this request
            elif repeated is None or best.expects(history):
                return best
        return repeated

    def _reshaped(self, request: Request, history: list[Part], keys: list[bytes]) -> Conversation | None:
        """A history that was cut, edited or summarised still holds something that the model said."""
        for key in reversed(keys):
            known = self._by_recent_call.get(key)
            if known and (known is self._compacting or _issued(known, key) or keys[0] in known.dialogue()):
                return known
        if request.kind != "turn":  # it may quote the calls under other ids
            for part in reversed(history):
                known = self._by_recent_call.get(part.gist)
                if known and keys[0] in known.dialogue():
                    return known
        waiting = self._compacting
        if waiting is None or waiting.last is None or waiting.last.client != request.client:
            return None
        return waiting if _same_application(request, waiting.last_turn or waiting.last) else None


def _asks_for_summary(request: Request, conversation: Conversation) -> bool:
    """Where a conversation's own turns have such wording, summarising is its work."""
    turn = conversation.last_turn
    return request.suspected_kind == "compaction" and turn is not None and turn.suspected_kind != "compaction"


def _same_application(request: Request, turn: Request) -> bool:
    """A summary may go into the system prompt, so a tool, an instruction or the model in common is enough."""
    if set(_setup(request)) & set(_setup(turn)):
        return True
    return request.model == turn.model and offers_tools(request) == offers_tools(turn)


def _issued(conversation: Conversation, key: bytes) -> bool:
    return any(part.key == key and part.category == "tool_calls" for part in conversation.last_reply.parts)


def _likeness(conversation: Conversation, request: Request) -> tuple[bool, bool]:
    """Whether the cache key, and the model with its instructions and tools, are those of the last request."""
    last = conversation.last or request
    return (
        last.options.cache_key == request.options.cache_key,
        last.model == request.model and _setup(last) == _setup(request),
    )


def _setup(request: Request) -> list[bytes]:
    opening = takewhile(lambda part: part.category not in _DIALOGUE, request.history)
    return [part.key for part in (*request.preamble, *opening)]
