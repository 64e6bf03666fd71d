"""Binds the calls and outputs in a conversation's context to the calls that the model issued.

Ids cannot be trusted to be present or unique, so an output belongs to the open call with its id,
and a call in the history is the earliest call with its id that is not yet accounted for. Some clients
replay a call under another id, and it is then known by its tool and its arguments.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from ..model import Part
from .spans import Pile, Span, equal_start
from .tool_call import ToolCall

_position = attrgetter("position")


@dataclass(slots=True, eq=False)
class _Placed:
    """A call, or one of its outputs, at a position in the context."""

    call: ToolCall
    position: int
    call_id: str | None  # as this context spells it
    nth: int = 0  # among the call's outputs


class _Queues:
    """Calls in order, by id, or by name where they have none."""

    def __init__(self, calls: Iterable[tuple[ToolCall, str | None]] = ()) -> None:
        self._queues: dict[tuple[str | None, str | None], list[ToolCall]] = {}
        for call, call_id in calls:
            self.add(call, call_id)

    def add(self, call: ToolCall, call_id: str | None) -> None:
        self._queues.setdefault((call_id, None) if call_id else (None, call.name), []).append(call)

    def take_alike(self, part: Part, in_use: set[str]) -> ToolCall | None:
        """A call with the part's tool and arguments, whose own id is not among those `in_use`."""
        alike = [
            (call_id, call)
            for (call_id, _), queue in self._queues.items()
            for call in queue
            if call_id not in in_use and call.part and call.part.gist == part.gist
        ]
        if not alike:
            return None
        call_id, call = max(alike, key=lambda entry: _bare(entry[0]) in _bare(part.call_id))
        self._remove((call_id, None) if call_id else (None, call.name), call)
        return call

    def _remove(self, key: tuple[str | None, str | None], call: ToolCall) -> None:
        self._queues[key].remove(call)
        if not self._queues[key]:
            del self._queues[key]

    def take(self, part: Part) -> ToolCall | None:
        for key in ((part.call_id, None), (None, part.name)):
            if queue := self._queues.get(key):
                if len(queue) == 1:
                    return self._queues.pop(key)[0]
                call = next((call for call in queue if _same_call(call, part)), queue[0])
                if part.category == "tool_calls" and call.name != part.name:
                    continue
                self._remove(key, call)
                return call
        return None


def _bare(call_id: str | None) -> str:
    return "".join(filter(str.isalnum, call_id or ""))


def _same_call(call: ToolCall, part: Part) -> bool:
    return call.part is not None and (call.part.key == part.key or part.category == "tool_outputs")


class Ledger:
    """The tool calls of one conversation."""

    def __init__(self, conversation: str) -> None:
        self.conversation = conversation
        self.issued = 0
        self._keys: list[bytes] = []  # of the parts in the context
        self._is_own = True  # false while that is the parent's context
        self._outputs: list[_Placed] = []
        self._calls: list[_Placed] = []
        self._pending: list[ToolCall] = []  # issued, and not yet sent back in a history
        self._by_key: dict[bytes, ToolCall] = {}
        self._by_id: dict[str | None, ToolCall] = {}
        self._open = _Queues()
        self._answers: dict[ToolCall, int] = {}  # the calls in the context, and how many outputs each has there

    def inherit(self, parent: "Ledger") -> None:
        """Start from the parent's context, so that the calls in it stay the parent's."""
        self._keys, self._pending, self._is_own = list(parent._keys), list(parent._pending), False
        self._calls, self._outputs = list(parent._calls), list(parent._outputs)
        self._replay()

    def adopt(self, history: list[Part], others: Iterable["Ledger"]) -> None:
        """A fork starts with another conversation's calls in its history. They stay that conversation's."""
        keys = [part.key for part in history if part.category == "tool_calls" and part.call_id]
        if not keys or keys[0] in self._by_key:
            return
        for other in others:
            if keys[0] in other._by_key:
                self._by_key |= {key: other._by_key[key] for key in keys if key in other._by_key}

    def advance(self, history: Pile, unchanged: int) -> tuple[list[ToolCall], list[Span]]:
        """Follow the history, whose first `unchanged` spans are as they were, and bind each new output to its call.

        Returns the calls and the outputs that are seen for the first time.
        """
        start = unchanged if self._is_own else 0
        keys = [part.key for part in history.parts[start:]]
        shared = start + equal_start(self._keys[start:], keys)
        expected = _Queues(self._rewind(shared) + [(call, call.call_id) for call in self._pending])
        self._keys[start:], self._is_own = keys, True
        new_calls: list[ToolCall] = []
        new_outputs: list[Span] = []
        ids = {part.call_id for part in history.parts[shared:] if part.call_id}
        for span in history.spans[shared:]:
            part = span.part
            if part.category == "tool_calls":
                call = self._recognise(part, expected, ids)
                if call is None:
                    call = self._issue(part)
                    new_calls.append(call)
                self._place_call(_Placed(call, span.position, part.call_id or call.call_id))
            elif part.category == "tool_outputs":
                call = self._open.take(part) or expected.take(part) or self._last_with_id(part)
                output = _Placed(call, span.position, part.call_id, self._answers.get(call, 0))
                self._place_output(output)
                self._outputs.append(output)
                if call.conversation == self.conversation and output.nth >= call.outputs_seen:
                    call.outputs_seen = output.nth + 1
                    new_outputs.append(span)
        for output in self._outputs[bisect_left(self._outputs, unchanged, key=_position) :]:
            history.spans[output.position].call, history.spans[output.position].nth = output.call, output.nth
        for placed in self._calls[bisect_left(self._calls, unchanged, key=_position) :]:
            history.spans[placed.position].call = placed.call
        self._pending = [call for call in self._pending if call not in self._answers]
        return new_calls, new_outputs

    def issue(self, reply: Iterable[Part]) -> list[ToolCall]:
        """Number the calls in a reply."""
        self._pending = [self._issue(part) for part in reply if part.category == "tool_calls"]
        return list(self._pending)

    def _issue(self, part: Part) -> ToolCall:
        self.issued += 1
        call = ToolCall(self.conversation, self.issued, part.call_id, part)
        self._by_key[part.key] = self._by_id[part.call_id] = call
        return call

    def _recognise(self, part: Part, expected: _Queues, ids: set[str]) -> ToolCall | None:
        if call := expected.take(part):
            call.call_id = call.call_id or part.call_id  # Gemini CLI makes up ids afterwards
            self._by_key[part.key] = call
            return call
        call = self._by_key.get(part.key)  # back after a rewind
        if call and call not in self._answers:
            return call
        if call := expected.take_alike(part, ids):
            self._by_key[part.key] = call
        return call

    def _last_with_id(self, part: Part) -> ToolCall:
        if part.call_id not in self._by_id or (not part.call_id and self._by_id[None].name not in (None, part.name)):
            self._by_id[part.call_id] = ToolCall(self.conversation, None, part.call_id, None)
        return self._by_id[part.call_id]

    def _place_call(self, placed: _Placed) -> None:
        self._calls.append(placed)
        self._open.add(placed.call, placed.call_id)
        self._answers[placed.call] = 0
        self._by_id[placed.call_id] = placed.call

    def _place_output(self, placed: _Placed) -> None:
        self._answers[placed.call] = placed.nth + 1

    def _rewind(self, position: int) -> list[tuple[ToolCall, str | None]]:
        """Forget the context from `position` on, and return the calls that stood there, with their ids."""
        if position == len(self._keys):
            return []
        kept = bisect_left(self._calls, position, key=_position)
        dropped = [(placed.call, placed.call_id) for placed in self._calls[kept:]]
        del self._calls[kept:], self._outputs[bisect_left(self._outputs, position, key=_position) :]
        self._replay()
        return dropped

    def _replay(self) -> None:
        self._answers = {placed.call: 0 for placed in self._calls}
        for output in self._outputs:
            self._place_output(output)
        self._open = _Queues((placed.call, placed.call_id) for placed in self._calls if not self._answers[placed.call])
        self._by_id |= {placed.call_id: placed.call for placed in self._calls}
