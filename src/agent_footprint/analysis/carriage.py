"""What each request carried, as arrays. A part is described once, however many requests hold it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter

import numpy as np

from ..model import CATEGORIES, Part
from ..session.ledger import Call, Placed
from ..tokens.meter import request_overhead
from .steps import Step

_CATEGORY = {name: index for index, name in enumerate(CATEGORIES)}
_DEFINITIONS, _OTHER = _CATEGORY["tool_definitions"], _CATEGORY["other"]


@dataclass(slots=True)
class Rows:
    """One entry for each time that a request held one of some parts."""

    step: np.ndarray
    part: np.ndarray
    price: np.ndarray  # USD per token at that place in the request; NaN where unknown

    @staticmethod
    def joined(chunks: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Rows":
        step = np.repeat(np.arange(len(chunks), dtype=np.int32), [len(part) for part, _ in chunks])
        return Rows(step, _joined([part for part, _ in chunks], np.int32), _joined([p for _, p in chunks], np.float64))


class Carriage:
    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        numbers: defaultdict[Part, int] = defaultdict(count().__next__)
        contexts = [
            np.fromiter(map(numbers.__getitem__, chain(step.turn.visible_preamble(), step.turn.history)), np.int32)
            for step in steps
        ]
        self.parts = list(numbers)
        self.part_tokens = self.of_parts("tokens")
        self._part_size = self.of_parts("size")
        self._part_category = np.fromiter((_CATEGORY[part.category] for part in self.parts), np.int8)

        self.tokens = np.zeros((len(steps), len(CATEGORIES)), np.int64)
        self.bytes = np.zeros_like(self.tokens)
        self.scale = np.ones(len(steps))  # reported tokens per estimated token
        placed: defaultdict[Placed, int] = defaultdict(count().__next__)
        places = [np.fromiter(map(placed.__getitem__, step.turn.outputs), np.int32) for step in steps]
        positions = np.fromiter((output.position for output in placed), np.int32)

        outputs, definitions = [], []
        for index, (step, context) in enumerate(zip(steps, contexts, strict=True)):
            price, offered = self._add(index, step, context)
            at = positions[places[index]] + (len(context) - len(step.turn.history))
            outputs.append((context[at], price[at]))
            definitions.append((context[offered], price[offered]))
        self.outputs, self.definitions = Rows.joined(outputs), Rows.joined(definitions)
        self._describe_outputs(placed, _joined(places, np.int32), positions)

    def of_parts(self, attribute: str) -> np.ndarray:
        return np.fromiter(map(attrgetter(attribute), self.parts), np.int64, len(self.parts))

    def _add(self, index: int, step: Step, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum one request by category. Returns the price at each position, and where the definitions are."""
        turn, request = step.turn, step.record.request
        categories, tokens, sizes = self._part_category[context], self.part_tokens[context], self._part_size[context]
        start = len(context) - len(turn.history)
        sizes[: start + turn.inherited] = 0
        self.tokens[index] = np.bincount(categories, tokens, len(CATEGORIES))
        self.bytes[index] = np.bincount(categories, sizes, len(CATEGORIES))
        for part in request.preamble:  # a deferred definition is sent, though the model may not see it
            self.bytes[index, _CATEGORY[part.category]] += part.size
        _settle(self.bytes[index], request.size or 0)

        offered = np.flatnonzero(categories == _DEFINITIONS)
        if not request.problem:
            definitions = [self.parts[number] for number in context[offered].tolist()]
            for category, extra in request_overhead(request, definitions).items():
                self.tokens[index, _CATEGORY[category]] += extra
            np.maximum(self.tokens[index], 0, out=self.tokens[index])
        if (reported := step.record.reply.context_tokens) and not turn.partial:
            self.scale[index] = reported / max(self.tokens[index].sum(), 1)
        return _prices(step, tokens), offered

    def _describe_outputs(self, placed: dict[Placed, int], place: np.ndarray, positions: np.ndarray) -> None:
        calls: defaultdict[Call, int] = defaultdict(count().__next__)
        self.issued_in = {call: index for index, step in enumerate(self.steps) for call in step.turn.new_calls}
        for call in self.issued_in:
            calls[call]
        self.output_call = np.fromiter((calls[output.call] for output in placed), np.int32)[place]
        self.calls = list(calls)  # those that were issued, then stand-ins for those that were never seen

        step = self.outputs.step
        inherited = np.array([each.turn.inherited for each in self.steps], np.int32)
        self.output_sent = positions[place] >= inherited[step]
        new_in = np.full(len(placed), -1, np.int32)
        for index, each in enumerate(self.steps):
            for output in each.turn.new_outputs:
                new_in[placed[output]] = index
        self.output_new = new_in[place] == step

        # What an output nests counts as its own; but a definition that it loads is charged to that tool.
        own = self.part_tokens + _nested_tokens(self.parts, "media")
        self.output_own_tokens = own[self.outputs.part]
        self.output_tokens = (own + _nested_tokens(self.parts, "tool_definitions"))[self.outputs.part]
        self.output_bytes = self.of_parts("value_size")[self.outputs.part]


def _nested_tokens(parts: list[Part], category: str) -> np.ndarray:
    sums = (
        sum(inner.tokens for inner in part.nested if inner.category == category) if part.nested else 0 for part in parts
    )
    return np.fromiter(sums, np.int64, len(parts))


def _settle(sizes: np.ndarray, body_size: int) -> None:
    """Give the envelope to `other`. A body can be the shorter one, where it spells 1000000000.0 as 1e9."""
    rest = body_size - sizes.sum()
    sizes[_OTHER if rest >= 0 else sizes.argmax()] += rest


def _prices(step: Step, tokens: np.ndarray) -> np.ndarray:
    """A cache holds a prefix, so the reported cached share is the leading share of the context."""
    usage, uncached = step.record.reply.usage, step.uncached_rate
    if not (usage and usage.input_tokens and step.rates) or uncached is None:
        return np.full(len(tokens), np.nan)
    ends = tokens.cumsum()
    cached_up_to = (usage.cached_tokens or 0) / usage.input_tokens * tokens.sum()
    cached_share = np.clip((cached_up_to - (ends - tokens)) / np.maximum(tokens, 1), 0, 1)
    return np.asarray(uncached + cached_share * (step.rates.cache_read - uncached))


def _joined(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate(arrays) if arrays else np.empty(0, dtype)


def sum_by(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(groups, values, size).round().astype(np.int64)


def distinct_steps_by(groups: np.ndarray, steps: np.ndarray, size: int) -> np.ndarray:
    """For each group, the number of requests that held it."""
    pairs = np.sort(steps.astype(np.int64) * size + groups)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] % max(size, 1), minlength=size)
