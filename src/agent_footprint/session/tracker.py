"""The one place that decides conversation, ordinal, first sighting and surviving prefix, live and offline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from ..model import Part, Reply, Request
from .conversations import Conversation, Conversations
from .ledger import Call, Placed, shared_prefix

# A live tracker keeps only the responses that a client is likely to continue from.
_LIVE_RESPONSES = 8


@dataclass(slots=True)
class Prefix:
    """The previous request's context beside this one's, in the order that a prompt cache sees."""

    previous: Request
    before: list[Part]
    after: list[Part]
    survived: int  # the number of leading parts that are equal

    @property
    def intact(self) -> bool:
        return self.survived == len(self.before)


@dataclass(slots=True, eq=False)
class Turn:
    """One request in its conversation."""

    conversation: str
    parent: str | None
    ordinal: int
    request: Request
    history: list[Part] = field(default_factory=list)  # the whole context after the preamble
    inherited: int = 0  # the number of its leading parts that the server holds and that were not sent
    partial: bool = False  # the server holds state that the capture lacks
    outputs: list[Placed] = field(default_factory=list)
    new_outputs: list[Placed] = field(default_factory=list)
    new_calls: list[Call] = field(default_factory=list)  # first seen in the history or in the reply
    _baseline: tuple[Request, list[Part]] | None = None

    def visible_preamble(self) -> Sequence[Part]:
        """Without the deferred definitions that nothing has loaded."""
        preamble = self.request.preamble
        if not any(map(attrgetter("deferred"), preamble)):
            return preamble
        loaded = set(chain.from_iterable(map(attrgetter("loads"), self.history)))
        return [part for part in preamble if not part.deferred or part.name in loaded]

    def prefix(self) -> Prefix | None:
        """None where there is no earlier request to compare with."""
        if not self._baseline:
            return None
        previous, history = self._baseline
        before, after = _cached(previous) + history, _cached(self.request) + self.history
        return Prefix(previous, before, after, shared_prefix(before, after))


@dataclass(slots=True)
class _State:
    """What the server holds after a response."""

    conversation: Conversation
    history: list[Part]
    reply: list[Part]
    partial: bool


class Tracker:
    def __init__(self, keep: int | None = None) -> None:
        """`keep` bounds how many conversations are remembered, for a proxy that runs for days."""
        self._keep = keep
        self._conversations = Conversations()
        self._states: dict[str, _State] = {}

    def add(self, request: Request, reply: Reply) -> Turn:
        state = self._states.get(request.previous_response_id or "")
        conversation = self._conversations.find(request, state.conversation if state else None)
        conversation.requests += 1
        parent = conversation.parent.name if conversation.parent else request.parent_thread
        turn = Turn(conversation.name, parent, conversation.requests, request)
        if not request.problem:
            if request.stateful and not request.previous_response_id and conversation.response_ids:
                state = self._states.get(conversation.response_ids[-1]) if request.thread else None
            self._place(turn, conversation, state)
        if reply.parts or reply.finished:
            turn.new_calls += conversation.ledger.issue(reply.parts)
        if not request.problem:
            self._conversations.note(conversation, request, reply)
        if reply.id and request.dialect == "responses":
            self._hold(reply.id, _State(conversation, turn.history, reply.parts, turn.partial))
        while self._keep and len(self._conversations.by_name) > self._keep:
            self._release(self._conversations.forget_oldest())
        return turn

    def _place(self, turn: Turn, conversation: Conversation, state: _State | None) -> None:
        request = turn.request
        turn.history = state.history + state.reply + request.history if state else request.history
        turn.inherited = len(turn.history) - len(request.history)
        turn.partial = state.partial if state else request.stateful
        turn.new_calls, turn.new_outputs = conversation.ledger.advance(turn.history)
        turn.outputs = list(conversation.ledger.outputs)
        if request.kind == "side":
            return
        if conversation.baseline and (state or not request.previous_response_id):
            turn._baseline = (conversation.baseline, conversation.baseline_history)
        # A request for a summary is a detour: the next turn does not build on it.
        if request.kind != "compaction":
            conversation.baseline, conversation.baseline_history = request, turn.history

    def _hold(self, response_id: str, state: _State) -> None:
        self._states[response_id] = state
        state.conversation.response_ids.append(response_id)
        if self._keep and len(state.conversation.response_ids) > _LIVE_RESPONSES:
            self._drop(state.conversation.response_ids.pop(0), state.conversation)

    def _release(self, conversation: Conversation) -> None:
        for owner in filter(None, (conversation, conversation.side)):
            for response_id in owner.response_ids:
                self._drop(response_id, owner)

    def _drop(self, response_id: str, owner: Conversation) -> None:
        if response_id in self._states and self._states[response_id].conversation is owner:
            del self._states[response_id]


def _cached(request: Request) -> list[Part]:
    """Deferred definitions are outside the cached prefix, so loading one breaks nothing."""
    return [part for part in request.preamble if not part.deferred]
