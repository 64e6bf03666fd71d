"""Which conversation a request continues, so that each one gets the script from its start.

A capture's tracker takes a request together with its reply. The endpoint must find its place before there is one.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import count

from .model import Answer, Asked

_MAX_REMEMBERED = 10_000
_MAX_ALIKE = 1000


class _Recent[K, V](OrderedDict[K, V]):
    """Forgets its oldest entries, so that `footprint serve` can run for days."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > _MAX_REMEMBERED:
            self.popitem(last=False)


@dataclass(slots=True)
class _Conversation:
    number: int
    turns: int = 0


class Conversations:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._by_id = _Recent[tuple[str, str | None], _Conversation]()  # thread, response and call ids
        # Conversations that no id identifies. Those that said the same are at the same step, so any of them will do.
        self._by_words = _Recent[Hashable, list[tuple[_Conversation, int]]]()
        self._stored = _Recent[str, Asked]()

    def inherit(self, asked: Asked) -> None:
        """Add what the request leaves to the server's stored state."""
        earlier = self._stored.get(str(asked.body.get("previous_response_id")))
        if earlier is None:
            return
        asked.tools = tuple({(tool.namespace, tool.name): tool for tool in earlier.tools + asked.tools}.values())
        asked.outputs = earlier.outputs + asked.outputs
        asked.instructions = tuple(dict.fromkeys(earlier.instructions + asked.instructions))
        asked.user_texts = earlier.user_texts + asked.user_texts
        asked.assistant_texts = earlier.assistant_texts + asked.assistant_texts
        asked.tokens += earlier.tokens

    def place(self, asked: Asked) -> _Conversation:
        conversation = self._known(asked) or _Conversation(next(self._numbers))
        asked.conversation, asked.turn = conversation.number, conversation.turns
        conversation.turns += 1
        if asked.thread:
            self._by_id["thread", asked.thread] = conversation
        return conversation

    def answered(self, conversation: _Conversation, asked: Asked, answer: Answer, response_id: str) -> None:
        """Note by what the conversation's next request can be known."""
        self._by_id["response", response_id] = conversation
        for call in answer.calls:
            self._by_id["call", call.call_id] = conversation
        if not asked.thread:
            # After a failure, the same request comes again.
            words = _words(asked, answer if answer.status == 200 and answer.end == "complete" else Answer())
            waiting = self._by_words.get(words, [])[-_MAX_ALIKE:]
            self._by_words[words] = [*waiting, (conversation, conversation.turns)]

    def store(self, asked: Asked, answer: Answer, response_id: str) -> None:
        said = (answer.whole_text,) if answer.pieces else ()
        self._stored[response_id] = replace(asked, body={}, assistant_texts=asked.assistant_texts + said)

    def _known(self, asked: Asked) -> _Conversation | None:
        if asked.thread:
            return self._by_id.get(("thread", asked.thread))
        ids: list[tuple[str, str | None]] = [("response", str(asked.body.get("previous_response_id")))]
        ids += [("call", output.call_id) for output in reversed(asked.outputs)]
        if known := next((self._by_id[key] for key in ids if key in self._by_id), None):
            return known
        waiting = self._by_words.get(_words(asked, Answer()), [])
        return next((conversation for conversation, turns in waiting if conversation.turns == turns), None)


def _words(asked: Asked, answer: Answer) -> Hashable:
    """What a request has in common with the history that follows `answer`."""
    said = "".join(("".join(asked.assistant_texts) + answer.whole_text).split())
    return hash((asked.dialect, asked.user_texts[:1], said, len(asked.outputs) + len(answer.calls)))
