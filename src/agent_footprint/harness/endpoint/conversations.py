"""Which conversation a request continues, so that each one gets the script from its start.

A capture's tracker takes a request together with its reply. The endpoint must find its place before there is one.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import count

from .held import continued_id
from .model import Answer, IncomingRequest
from .recent import RecentItems

_MAX_ALIKE = 1000


@dataclass(slots=True)
class ScriptedConversation:
    """How far one conversation has come."""

    number: int
    turns: int = 0


class ConversationIndex:
    """Finds a request's conversation by the client's own id, then by reply and call ids, then by its words."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._by_id = RecentItems[tuple[str, str | None], ScriptedConversation]()  # by the kind of id, and the id
        # Conversations that no id identifies, each with the turns that it had when it said these words. Those that
        # said the same are at the same step, so any of them will do.
        self._by_words = RecentItems[Hashable, list[tuple[ScriptedConversation, int]]]()

    def place(self, incoming: IncomingRequest) -> ScriptedConversation:
        conversation = self._known(incoming) or ScriptedConversation(next(self._numbers))
        incoming.conversation, incoming.turn = conversation.number, conversation.turns
        conversation.turns += 1
        if incoming.thread:
            self._by_id["thread", incoming.thread] = conversation
        return conversation

    def answered(
        self, conversation: ScriptedConversation, incoming: IncomingRequest, answer: Answer, reply_id: str
    ) -> None:
        """Note by what the conversation's next request can be known."""
        self._by_id["reply", reply_id] = conversation
        for call in answer.calls:
            self._by_id["call", call.call_id] = conversation
        if incoming.thread:
            return
        if answer.status != 200 or answer.end != "complete":
            answer = Answer()  # after a failure the same request comes again, with nothing added
        words = _words(incoming, answer)
        waiting = self._by_words.get(words, [])[-_MAX_ALIKE:]
        self._by_words[words] = [*waiting, (conversation, conversation.turns)]

    def _known(self, incoming: IncomingRequest) -> ScriptedConversation | None:
        if incoming.thread:
            return self._by_id.get(("thread", incoming.thread))
        ids = [("reply", continued_id(incoming))]
        ids += [("call", output.call_id) for output in reversed(incoming.outputs)]
        for key in ids:
            if key in self._by_id:
                return self._by_id[key]
        for conversation, turns in self._by_words.get(_words(incoming, Answer()), []):
            if conversation.turns == turns:
                return conversation
        return None


def _words(incoming: IncomingRequest, answer: Answer) -> Hashable:
    """What a request has in common with the history that follows `answer`."""
    said = "".join(("".join(incoming.assistant_texts) + answer.whole_text).split())
    return hash((incoming.dialect, incoming.user_texts[:1], said, len(incoming.outputs) + len(answer.calls)))
