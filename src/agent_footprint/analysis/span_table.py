"""A session's outputs and tool definitions as arrays, with one entry for each span.

Steps are laid on one timeline, conversation after conversation, so that a span covers a range of places on it. A sum
over the requests that held a span is then the difference of two running sums.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..session.session import Session
from ..session.spans import Span
from ..session.tool_call import ToolCall
from ..session.tracker import Step


class Timeline:
    """The place of each step, and of each span's first and last request."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._ordinals: defaultdict[str, list[int]] = defaultdict(list)
        for step in steps:
            self._ordinals[step.conversation].append(step.ordinal)
        self._starts: dict[str, int] = {}
        length = 0
        for conversation, ordinals in self._ordinals.items():
            self._starts[conversation] = length
            length += len(ordinals)
        self.place_of_step = integers(self._place(step.conversation, step.ordinal) for step in steps)
        self.step_at = np.argsort(self.place_of_step)
        self.readable = np.array([step.has_context for step in steps], bool)

    def has(self, conversation: str) -> bool:
        return conversation in self._starts

    def range_of(self, span: Span, conversation: str) -> tuple[int, int]:
        """Empty where none of these steps held it."""
        start, ordinals = self._starts[conversation], self._ordinals[conversation]
        end = len(ordinals) if span.end is None else bisect_left(ordinals, span.end)
        return start + bisect_left(ordinals, span.first), start + end

    def _place(self, conversation: str, ordinal: int) -> int:
        """Of the first step from that ordinal on."""
        return self._starts[conversation] + bisect_left(self._ordinals[conversation], ordinal)


class SpanColumns:
    """Some of a session's spans."""

    def __init__(self, timeline: Timeline, entered: list[tuple[Span, str]]) -> None:
        """`entered` has each span with its conversation. Those that no step of the timeline held are left out."""
        self._timeline = timeline
        self.spans: list[Span] = []
        self.conversations: list[str] = []
        ranges = []
        for span, conversation in entered:
            start, end = timeline.range_of(span, conversation)
            if start < end:
                self.spans.append(span)
                self.conversations.append(conversation)
                ranges.append((start, end))
        self.start, self.end = np.array(ranges, np.int64).reshape(-1, 2).T
        self.number = integers(span.number for span in self.spans)
        self.tokens = integers(span.measure.tokens for span in self.spans)
        self.held = self.count(timeline.readable)  # by how many requests

    def count(self, steps: np.ndarray) -> np.ndarray:
        """For each span, how many of the chosen steps held it. `steps` is true or false for every step."""
        running = self._running(steps)
        return np.asarray(running[self.end] - running[self.start])

    def count_any(self, rows: np.ndarray, steps: np.ndarray) -> int:
        """How many of the chosen steps held at least one of these spans."""
        return int(self.count_any_by(np.zeros(len(rows), np.int64), 1, steps, rows)[0])

    def count_any_by(
        self, groups: np.ndarray, size: int, steps: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """The same for each of `size` groups of spans."""
        running, length = self._running(steps), len(steps) + 1
        # Each group gets a timeline of its own, after the last group's, so that one pass joins all overlaps.
        order = np.lexsort((self.start[rows], groups))
        shift = groups[order] * length
        start, end = self.start[rows][order] + shift, self.end[rows][order] + shift
        covered = np.concatenate([[0], np.maximum.accumulate(end)])[:-1]
        start = np.clip(covered, start, end)
        return sum_by(groups[order], running[end - shift] - running[start - shift], size)

    def expanded(self) -> tuple[np.ndarray, np.ndarray]:
        """A step and a span for each time that a request held one. This alone grows with the square of the turns."""
        lengths = self.end - self.start
        row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        place = np.arange(len(row)) - np.repeat(lengths.cumsum() - self.end, lengths)
        step = self._timeline.step_at.astype(np.int32)[place]
        # Within a request, the order of entry is the order of position.
        order = np.argsort(step, kind="stable")
        order = order[self._timeline.readable[step[order]]]
        return step[order], row[order]

    def _running(self, steps: np.ndarray) -> np.ndarray:
        return np.concatenate([[0], steps[self._timeline.step_at].cumsum()])


class SpanTable:
    """The spans of outputs, definitions and arguments, and the tool calls that the outputs answer."""

    def __init__(self, session: Session, steps: Sequence[Step]) -> None:
        """`steps` are the chosen ones. They may hold spans that entered with others."""
        self.session = session
        self.steps = steps
        self.timeline = Timeline(steps)
        outputs, definitions, arguments = [], [], []
        for step in session.steps:
            if not self.timeline.has(step.conversation):
                continue
            for span in step.context.entered():
                if span.is_output:
                    outputs.append((span, step.conversation))
                elif span.part.category == "tool_definitions":
                    definitions.append((span, step.conversation))
                elif span.call is not None:
                    arguments.append((span, step.conversation))
        self.outputs = SpanColumns(self.timeline, outputs)
        self.definitions = SpanColumns(self.timeline, definitions)
        self.arguments = SpanColumns(self.timeline, arguments)

        self.issued_in = {call: index for index, step in enumerate(self.steps) for call in step.new_calls}
        numbers: dict[ToolCall, int] = {call: number for number, call in enumerate(self.issued_in)}
        self.output_call = integers(numbers.setdefault(span.answers, len(numbers)) for span in self.outputs.spans)
        self.calls = list(numbers)  # those that were issued, then those that were only carried, or never seen

        spans, new = self.outputs.spans, {span for step in steps for span in step.new_outputs}
        self.output_is_new = np.array([span in new for span in spans], bool)
        self.output_is_cut = np.array([span.part.truncated for span in spans], bool)
        self.output_bytes = integers(span.part.value_size for span in spans)
        # What an output nests counts as its own; but a definition that it loads is charged to that tool.
        self.output_own_tokens = self.outputs.tokens + integers(_nested_tokens(span, "media") for span in spans)
        self.output_tokens = self.output_own_tokens + integers(
            _nested_tokens(span, "tool_definitions") for span in spans
        )

    @cached_property
    def output_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The step and the span of each row of the `outputs` table."""
        return self.outputs.expanded()


def _nested_tokens(span: Span, category: str) -> int:
    if not span.part.nested:
        return 0
    nested = zip(span.part.nested, span.nested_tokens, strict=True)
    return sum(tokens for part, tokens in nested if part.category == category)


def integers(values: Iterable[int]) -> np.ndarray:
    return np.fromiter(values, np.int64)


def sum_by(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(groups, values, size).round().astype(np.int64)
