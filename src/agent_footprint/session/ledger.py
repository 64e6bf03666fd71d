"""Binds the calls and outputs in a conversation's context to the calls that the model issued.

Ids cannot be trusted to be present or unique, so an output belongs to the open call with its id,
and a call in the history is the earliest call with its id that is not yet accounted for.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import attrgetter, ne

from ..model import Part

_key = attrgetter("key")
_position = attrgetter("position")


@dataclass(slots=True, eq=False)
class Call:
    conversation: str  # the one that issued it
    ordinal: int | None  # None stands in for a call that was never seen
    call_id: str | None
    part: Part | None
    outputs_seen: int = 0

    @property
    def tool(self) -> str | None:
        return self.part.tool if self.part else None

    @property
    def server(self) -> str | None:
        return self.part.server if self.part else None

    @property
    def name(self) -> str | None:
        return self.part.name if self.part else None


@dataclass(slots=True, eq=False)
class Placed:
    """A call, or one of its outputs, at a position in the context."""

    call: Call
    position: int
    nth: int = 0  # among the call's outputs


def shared_prefix(before: Sequence[Part], after: Sequence[Part]) -> int:
    """How many leading parts the model sees as equal."""
    shortest = min(len(before), len(after))
    if before[:shortest] == after[:shortest]:  # the same objects, as is usual
        return shortest
    return next(compress(count(), map(ne, map(_key, before), map(_key, after))), shortest)


class _Queues:
    """Calls in order, by id, or by name where they have none."""

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self._queues: defaultdict[tuple[str | None, str | None], deque[Call]] = defaultdict(deque)
        for call in calls:
            self.add(call)

    def add(self, call: Call) -> None:
        self._queues[(call.call_id, None) if call.call_id else (None, call.name)].append(call)

    def take(self, part: Part) -> Call | None:
        for key in ((part.call_id, None), (None, part.name)):
            if queue := self._queues.get(key):
                call = next((call for call in queue if _same_call(call, part)), queue[0])
                if part.category == "tool_calls" and call.name != part.name and len(queue) > 1:
                    continue
                queue.remove(call)
                if not queue:
                    del self._queues[key]
                return call
        return None


def _same_call(call: Call, part: Part) -> bool:
    return call.part is not None and (call.part.key == part.key or part.category == "tool_outputs")


class Ledger:
    def __init__(self, conversation: str) -> None:
        self.conversation = conversation
        self.issued = 0
        self.parts: list[Part] = []
        self.outputs: list[Placed] = []
        self._calls: list[Placed] = []
        self._pending: list[Call] = []  # issued, and not yet sent back in a history
        self._by_key: dict[bytes, Call] = {}
        self._by_id: dict[str | None, Call] = {}
        self._open = _Queues()
        self._answers: dict[Call, int] = {}  # the calls in the context, and how many outputs each has there

    def inherit(self, parent: "Ledger") -> None:
        """Start from the parent's context, so that the calls in it stay the parent's."""
        self.parts, self._pending = parent.parts, list(parent._pending)
        self._calls, self.outputs = list(parent._calls), list(parent.outputs)
        self._replay()

    def advance(self, parts: list[Part]) -> tuple[list[Call], list[Placed]]:
        """Make `parts` the context. Returns the calls and the outputs that are seen for the first time."""
        shared = shared_prefix(self.parts, parts)
        expected = _Queues([*self._rewind(shared), *self._pending])
        self.parts = parts
        new_calls: list[Call] = []
        new_outputs: list[Placed] = []
        for position in range(shared, len(parts)):
            part = parts[position]
            if part.category == "tool_calls":
                if not (call := self._recognise(part, expected)):
                    new_calls.append(call := self._issue(part))
                self._place_call(Placed(call, position))
            elif part.category == "tool_outputs":
                call = self._open.take(part) or expected.take(part) or self._last_with_id(part)
                self._place_output(output := Placed(call, position, self._answers.get(call, 0)))
                self.outputs.append(output)
                if call.conversation == self.conversation and output.nth >= call.outputs_seen:
                    call.outputs_seen = output.nth + 1
                    new_outputs.append(output)
        self._pending = [call for call in self._pending if call not in self._answers]
        return new_calls, new_outputs

    def issue(self, reply: Iterable[Part]) -> list[Call]:
        """Number the calls in a reply."""
        self._pending = [self._issue(part) for part in reply if part.category == "tool_calls"]
        return list(self._pending)

    def _issue(self, part: Part) -> Call:
        self.issued += 1
        call = Call(self.conversation, self.issued, part.call_id, part)
        self._by_key[part.key] = self._by_id[part.call_id] = call
        return call

    def _recognise(self, part: Part, expected: _Queues) -> Call | None:
        if call := expected.take(part):
            call.call_id = call.call_id or part.call_id  # Gemini CLI makes up ids afterwards
            self._by_key[part.key] = call
            return call
        call = self._by_key.get(part.key)  # back after a rewind
        return call if call and call not in self._answers else None

    def _last_with_id(self, part: Part) -> Call:
        if part.call_id not in self._by_id or (not part.call_id and self._by_id[None].name not in (None, part.name)):
            self._by_id[part.call_id] = Call(self.conversation, None, part.call_id, None)
        return self._by_id[part.call_id]

    def _place_call(self, placed: Placed) -> None:
        self._calls.append(placed)
        self._open.add(placed.call)
        self._answers[placed.call] = 0
        self._by_id[placed.call.call_id] = placed.call

    def _place_output(self, placed: Placed) -> None:
        self._answers[placed.call] = placed.nth + 1

    def _rewind(self, position: int) -> list[Call]:
        """Forget the context from `position` on, and return the calls that stood there."""
        if position == len(self.parts):
            return []
        kept = bisect_left(self._calls, position, key=_position)
        dropped = [placed.call for placed in self._calls[kept:]]
        del self._calls[kept:], self.outputs[bisect_left(self.outputs, position, key=_position) :]
        self._replay()
        return dropped

    def _replay(self) -> None:
        self._answers = {placed.call: 0 for placed in self._calls}
        for output in self.outputs:
            self._place_output(output)
        self._open = _Queues(call for call, answers in self._answers.items() if not answers)
        self._by_id |= {placed.call.call_id: placed.call for placed in self._calls}
