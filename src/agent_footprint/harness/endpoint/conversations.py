"""Which conversation a request continues, so that each one gets the script from its start.

A capture's tracker takes a request together with its reply. The endpoint must find its place before there is one.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import count

from .model import Answer, IncomingRequest

_MAX_REMEMBERED = 10_000
_MAX_ALIKE = 1000


class _RecentItems[K, V](OrderedDict[K, V]):
    """Forgets its oldest entries, so that `footprint serve` can run for days."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > _MAX_REMEMBERED:
            self.popitem(last=False)


@dataclass(slots=True)
class ScriptedConversation:
    number: int
    turns: int = 0


class ConversationIndex:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._by_id = _RecentItems[tuple[str, str | None], ScriptedConversation]()  # thread, response and call ids
        # Conversations that no id identifies. Those that said the same are at the same step, so any of them will do.
        self._by_words = _RecentItems[Hashable, list[tuple[ScriptedConversation, int]]]()
        self._stored = _RecentItems[str, IncomingRequest]()

    def inherit(self, incoming: IncomingRequest) -> None:
        """Add what the request leaves to the server's stored state."""
        earlier = self._stored.get(str(incoming.body.get("previous_response_id")))
        if earlier is None:
            return
        incoming.tools = tuple({(tool.namespace, tool.name): tool for tool in earlier.tools + incoming.tools}.values())
        incoming.outputs = earlier.outputs + incoming.outputs
        incoming.instructions = tuple(dict.fromkeys(earlier.instructions + incoming.instructions))
        incoming.user_texts = earlier.user_texts + incoming.user_texts
        incoming.assistant_texts = earlier.assistant_texts + incoming.assistant_texts
        incoming.tokens += earlier.tokens

    def place(self, incoming: IncomingRequest) -> ScriptedConversation:
        conversation = self._known(incoming) or ScriptedConversation(next(self._numbers))
        incoming.conversation, incoming.turn = conversation.number, conversation.turns
        conversation.turns += 1
        if incoming.thread:
            self._by_id["thread", incoming.thread] = conversation
        return conversation

    def answered(
        self, conversation: ScriptedConversation, incoming: IncomingRequest, answer: Answer, response_id: str
    ) -> None:
        """Note by what the conversation's next request can be known."""
        self._by_id["response", response_id] = conversation
        for call in answer.calls:
            self._by_id["call", call.call_id] = conversation
        if not incoming.thread:
            # After a failure, the same request comes again.
            words = _words(incoming, answer if answer.status == 200 and answer.end == "complete" else Answer())
            waiting = self._by_words.get(words, [])[-_MAX_ALIKE:]
            self._by_words[words] = [*waiting, (conversation, conversation.turns)]

    def store(self, incoming: IncomingRequest, answer: Answer, response_id: str) -> None:
        said = (answer.whole_text,) if answer.pieces else ()
        self._stored[response_id] = replace(incoming, body={}, assistant_texts=incoming.assistant_texts + said)

    def _known(self, incoming: IncomingRequest) -> ScriptedConversation | None:
        if incoming.thread:
            return self._by_id.get(("thread", incoming.thread))
        ids: list[tuple[str, str | None]] = [("response", str(incoming.body.get("previous_response_id")))]
        ids += [("call", output.call_id) for output in reversed(incoming.outputs)]
        if known := next((self._by_id[key] for key in ids if key in self._by_id), None):
            return known
        waiting = self._by_words.get(_words(incoming, Answer()), [])
        return next((conversation for conversation, turns in waiting if conversation.turns == turns), None)


def _words(incoming: IncomingRequest, answer: Answer) -> Hashable:
    """What a request has in common with the history that follows `answer`."""
    said = "".join(("".join(incoming.assistant_texts) + answer.whole_text).split())
    return hash((incoming.dialect, incoming.user_texts[:1], said, len(incoming.outputs) + len(answer.calls)))
