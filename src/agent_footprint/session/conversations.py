"""Which conversation a request belongs to: by its chain, by the client's id, or else by what it says."""

from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import count, takewhile

from ..model import Part, Reply, Request
from .ledger import Ledger

_MAX_CANDIDATES = 256
_RECENT_PARTS = 64
_MODEL_MADE = frozenset({"assistant", "tool_calls"})
_SPINE = _MODEL_MADE | {"user"}


def spine(history: list[Part]) -> list[bytes]:
    """What identifies a history. Clients rewrite instructions, reasoning and outputs, so those are left out."""
    return [part.key for part in history if part.category in _SPINE]


@dataclass(slots=True, eq=False)
class Conversation:
    name: str
    parent: "Conversation | None"
    ledger: Ledger
    thread: str | None = None
    requests: int = 0
    side: "Conversation | None" = None
    last: Request | None = None
    last_reply: Reply = field(default_factory=Reply)
    baseline: Request | None = None  # the last request whose prefix the next one should extend
    baseline_history: list[Part] = field(default_factory=list)
    spine: list[bytes] = field(default_factory=list)
    response_ids: list[str] = field(default_factory=list)

    @property
    def answered(self) -> bool:
        return self.last_reply.finished and not self.last_reply.error

    def expects(self, history: list[Part]) -> bool:
        """Whether `history` holds something that the model said in the last reply."""
        said = {part.key for part in self.last_reply.parts if part.category in _MODEL_MADE}
        ids = {part.call_id for part in self.last_reply.parts if part.call_id}
        return any(part.key in said or part.call_id in ids for part in history[len(self.ledger.parts) :])


class Conversations:
    def __init__(self) -> None:
        self.by_name: OrderedDict[str, Conversation] = OrderedDict()  # least recently used first
        self._by_tip: dict[bytes, list[Conversation]] = {}  # those without an id, by the end of their spine
        self._by_call: dict[bytes, Conversation] = {}  # and by their latest calls
        self._calls_of: dict[Conversation, list[bytes]] = {}
        self._compacting: Conversation | None = None
        self._numbers = {"conversation": count(1), "side": count(1)}

    def find(self, request: Request, chained: Conversation | None) -> Conversation:
        owner: Conversation | None
        if request.thread:
            owner = self._named(request.thread, request.parent_thread)
        else:
            owner = chained or self._by_content(request)
        if request.kind == "side" and owner:
            owner.side = owner.side or Conversation(name := f"{owner.name}/side", owner, Ledger(name))
            owner.side.ledger.inherit(owner.ledger)
            return owner.side
        if not owner:
            stem = "side" if request.kind == "side" else "conversation"
            name = f"{stem}-{next(self._numbers[stem])}"
            owner = self.by_name[name] = Conversation(name, None, Ledger(name))
        if owner.name in self.by_name:
            self.by_name.move_to_end(owner.name)
        return owner

    def note(self, conversation: Conversation, request: Request, reply: Reply) -> None:
        """Remember where a conversation without an id now stands."""
        conversation.last, conversation.last_reply = request, reply
        if conversation.thread or request.kind == "side":
            return
        self._compacting = conversation if request.kind == "compaction" else self._compacting
        if request.kind == "turn":
            self._compacting = None if self._compacting is conversation else self._compacting
            self._unindex(conversation)
            conversation.spine = spine(conversation.ledger.parts)
            # Assistant text in a history may be an example that many conversations share, so only calls count there.
            recent = [part for part in conversation.ledger.parts[-_RECENT_PARTS:] if part.category == "tool_calls"]
            self._calls_of[conversation] = [part.key for part in recent + reply.parts if part.category in _MODEL_MADE]
            self._by_call |= dict.fromkeys(self._calls_of[conversation], conversation)
            if conversation.spine:
                self._by_tip.setdefault(conversation.spine[-1], []).append(conversation)

    def forget_oldest(self) -> Conversation:
        _, conversation = self.by_name.popitem(last=False)
        self._unindex(conversation)
        return conversation

    def _unindex(self, conversation: Conversation) -> None:
        for key in self._calls_of.pop(conversation, ()):
            if self._by_call.get(key) is conversation:
                del self._by_call[key]
        if conversation.spine:
            peers = self._by_tip[conversation.spine[-1]]
            peers.remove(conversation)
            if not peers:
                del self._by_tip[conversation.spine[-1]]

    def _named(self, thread: str, parent_thread: str | None) -> Conversation:
        if thread not in self.by_name:
            parent = self.by_name.get(parent_thread or "")
            self.by_name[thread] = Conversation(thread, parent, Ledger(thread), thread)
            if parent:
                self.by_name[thread].ledger.inherit(parent.ledger)
        return self.by_name[thread]

    def _by_content(self, request: Request) -> Conversation | None:
        if request.previous_response_id:
            return None
        keys = spine(request.history)
        if not any(part.category in _MODEL_MADE for part in reversed(request.history)):
            return self._retried(request, keys)
        return self._extended(request, keys) or self._reshaped(request, keys)

    def _peers(self, key: bytes, request: Request) -> list[Conversation]:
        peers = self._by_tip.get(key, [])[-_MAX_CANDIDATES:]
        return [peer for peer in peers if peer.last and peer.last.dialect == request.dialect]

    def _retried(self, request: Request, keys: list[bytes]) -> Conversation | None:
        """The same opening again starts another conversation, unless the last attempt failed."""
        peers = self._peers(keys[-1], request) if keys and request.kind != "side" else []
        failed = (peer for peer in reversed(peers) if not peer.answered and peer.spine == keys)
        return next((peer for peer in failed if _likeness(peer, request) == (True, True)), None)

    def _extended(self, request: Request, keys: list[bytes]) -> Conversation | None:
        """The conversation whose whole history this one begins with."""
        repeated = None
        for length in range(len(keys), 0, -1):
            if keys[length - 1] not in self._by_tip:
                continue
            peers = [peer for peer in self._peers(keys[length - 1], request) if peer.spine == keys[:length]]
            if not peers:
                continue
            best = max(peers, key=lambda peer: (peer.expects(request.history), *_likeness(peer, request)))
            if length == len(keys) and best.answered:
                repeated = best  # unless a twin, one step behind, is still waiting for this request
            elif repeated is None or best.expects(request.history):
                return best
        return repeated

    def _reshaped(self, request: Request, keys: list[bytes]) -> Conversation | None:
        """A history that was cut, edited or summarised still holds something that the model said."""
        for key in reversed(keys):
            if (known := self._by_call.get(key)) and (
                keys[0] in known.spine or known is self._compacting or _issued(known, key)
            ):
                return known
        waiting = self._compacting
        return waiting if waiting and waiting.last and waiting.last.client == request.client else None


def _issued(conversation: Conversation, key: bytes) -> bool:
    return any(part.key == key and part.category == "tool_calls" for part in conversation.last_reply.parts)


def _likeness(conversation: Conversation, request: Request) -> tuple[bool, bool]:
    """Whether the cache key, and the model with its instructions and tools, are those of the last request."""
    last = conversation.last or request
    return (
        last.settings.get("prompt_cache_key") == request.settings.get("prompt_cache_key"),
        last.model == request.model and _setup(last) == _setup(request),
    )


def _setup(request: Request) -> list[bytes]:
    opening = takewhile(lambda part: part.category not in _SPINE, request.history)
    return [part.key for part in (*request.preamble, *opening)]
