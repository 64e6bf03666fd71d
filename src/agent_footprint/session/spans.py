"""A context as spans: a part enters at one request, and stays until a later one no longer holds it.

Consecutive requests share nearly all of their spans, so a conversation takes memory in proportion to its length, and
so does any sum over it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from ..model import Part
from ..tokens.estimate import Totals
from ..tokens.meter import Measure
from .tool_call import ToolCall

_NO_TOTALS = Totals()
_NO_MEASURE = Measure()


@dataclass(slots=True, eq=False)
class Span:
    """One part's stay at one position of a conversation's context."""

    part: Part
    below: "Span | None" = field(repr=False)  # the span before it, in every request that holds it
    position: int
    first: int  # the ordinal of the request with which it entered
    end: int | None = None  # and of the first one that lacks it

    call: ToolCall | None = None  # that it holds, or that it answers
    # For an output: its place among that call's outputs, and the request that first showed it.
    nth: int = 0
    new_in: int | None = None

    # A session fills these in. The addon counts no tokens, and leaves them.
    number: int = 0  # in order of entry, over the whole session
    measure: Measure = _NO_MEASURE
    nested_tokens: Sequence[int] = ()  # of each part that it nests
    totals: Totals = _NO_TOTALS  # of this span and all below it

    @property
    def is_output(self) -> bool:
        return self.part.category == "tool_outputs"

    @property
    def answers(self) -> ToolCall:
        """The call of an output, or the one that this span holds."""
        assert self.call is not None
        return self.call


def spans_up_to(top: Span | None) -> list[Span]:
    """`top` and the spans below it, in the order that the model reads them."""
    spans = []
    while top is not None:
        spans.append(top)
        top = top.below
    return spans[::-1]


def totals_up_to(top: Span | None) -> Totals:
    return _NO_TOTALS if top is None else top.totals


def tokens_in(spans: Sequence[Span]) -> int:
    return sum(span.measure.tokens for span in spans)


def length_up_to(top: Span | None) -> int:
    return 0 if top is None else top.position + 1


class Context(NamedTuple):
    """All that the model read for one request.

    The preamble and the history are two piles of spans, so that a change to the tools or the system prompt does not
    make the whole history enter again.
    """

    tools: tuple[Part, ...] = ()  # also the deferred ones, which have no span until something loads them
    preamble: Span | None = None  # the last span of each pile
    history: Span | None = None
    entered_preamble: Sequence[Span] = ()  # the spans that are new with this request
    entered_history: Sequence[Span] = ()
    inherited: int = 0  # how many leading parts of the history the server held, so that they were not sent
    gap: str | None = None  # names state on the server that the source lacks

    def entered(self) -> list[Span]:
        return [*self.entered_preamble, *self.entered_history]

    def spans(self) -> list[Span]:
        return spans_up_to(self.preamble) + spans_up_to(self.history)


class Pile:
    """The spans that a conversation's preamble, or its history, holds now."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.parts: list[Part] = []  # of those spans, for comparing whole lists at once
        self.loaded = Counter[str]()  # the deferred definitions that those parts load

    @property
    def top(self) -> Span | None:
        return self.spans[-1] if self.spans else None

    def change_to(self, base: Span | None, parts: list[Part], ordinal: int, *, anew: bool = False) -> list[Span]:
        """Hold the parts up to `base`, and then `parts`. Returns the spans that enter; with `anew`, that is all."""
        if not (parts or self.spans or base):
            return []
        missing = []
        while base is not None and (anew or not self._holds(base)):
            missing.append(base.part)
            base = base.below
        if missing:
            parts = missing[::-1] + parts
        start = length_up_to(base)
        same = 0 if anew else equal_start(self.parts[start:], parts)
        if start + same < len(self.spans):
            self._cut_to(start + same, ordinal)
        self._push(parts[same:], ordinal)
        return self.spans[start + same :]

    def _holds(self, span: Span) -> bool:
        return span.position < len(self.spans) and self.spans[span.position] is span

    def _cut_to(self, length: int, ordinal: int) -> None:
        for span in self.spans[length:]:
            span.end = ordinal
            if span.part.loads:
                self.loaded -= Counter(span.part.loads)
        del self.spans[length:], self.parts[length:]

    def _push(self, parts: list[Part], ordinal: int) -> None:
        top = self.top
        for position, part in enumerate(parts, len(self.spans)):
            top = Span(part, top, position, ordinal)
            self.spans.append(top)
            if part.loads:
                self.loaded.update(part.loads)
        self.parts += parts


def equal_start[T](one: list[T], other: list[T]) -> int:
    """How many leading items are equal."""
    if not one:
        return 0
    shortest = min(len(one), len(other))
    if one[:shortest] == other[:shortest]:  # quick where they are the same objects, as is usual
        return shortest
    return next(compress(count(), map(ne, one, other)))
