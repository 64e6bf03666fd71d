"""The account that keeps findings from counting a token twice, and that prices what they claim through the replay."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...wire.values import total
from ..cache.use import CacheUse
from ..span_table import SpanColumns, SpanTable, integers
from ..whatif.costs import Saving, weight_of
from ..whatif.replay import Replay, replay
from ..whatif.workload import Workload

MIN_TOKENS = 250
MIN_SHARE = 0.001  # of all input tokens


class SpanAccount:
    """The unclaimed tokens of some spans, in the requests that no finding has claimed whole."""

    def __init__(self, claims: "Claims", spans: SpanColumns, tokens: np.ndarray) -> None:
        self.spans = spans
        self.requests = spans.count(claims.open_steps)  # that held each span
        self.tokens = np.where(self.requests > 0, tokens, 0)  # of each span, in one request
        self._claims = claims

    def carried(self, rows: np.ndarray) -> int:
        return int((self.tokens[rows] * self.requests[rows]).sum())

    def take(self, rows: np.ndarray, tokens: np.ndarray | None = None) -> Saving:
        """Claim that many tokens of each of those spans, or all of them, in every request that held it."""
        tokens = self.tokens[rows] if tokens is None else tokens
        self.tokens[rows] -= tokens
        return self._claims.take_spans(self.spans.number[rows], tokens)


class Claims:
    """What is left to claim. Whole requests are claimed first, and the spans' accounts start from the rest.

    A step is named by its row in the `requests` table, and `places` gives each row's place in the workload.
    """

    def __init__(self, table: SpanTable, work: Workload, caches: Sequence[CacheUse], *, is_probe: bool) -> None:
        self.table = table
        self.steps = table.steps
        self.work = work
        self.places = work.places
        self.caches = caches
        self.is_probe = is_probe  # a script then decides what is called, and how long the session is
        self.request_tokens = integers(step.estimate or 0 for step in self.steps)
        self.threshold = max(MIN_TOKENS, MIN_SHARE * self.request_tokens.sum())
        self.open_steps = table.timeline.readable.copy()  # those that no finding has claimed whole
        self._claimed = np.zeros(len(work.spans.tokens), np.int64)

    def price_spans(self, numbers: np.ndarray, tokens: np.ndarray) -> Saving:
        """What the replay saves if those tokens of those spans were never there. `numbers` are `Span.number`."""
        return replay(self.work, removed=self._by_span(numbers, tokens)).saving(self.places[self.open_steps])

    def take_spans(self, numbers: np.ndarray, tokens: np.ndarray) -> Saving:
        """The same, and the tokens are claimed. Take outputs and definitions from their accounts instead."""
        self._claimed += self._by_span(numbers, tokens)
        return self.price_spans(numbers, tokens)

    def open_tokens(self, steps: list[int]) -> int:
        return int((self.request_tokens * self.open_steps)[steps].sum())

    def take_requests(self, steps: list[int]) -> Saving:
        """Claim whole requests. Their cost is what the provider reported."""
        places = self.places[[step for step in steps if self.open_steps[step]]]
        self.open_steps[steps] = False
        usd = total(*(cost for cost in self.work.steps.usd[places].tolist() if not np.isnan(cost)))
        load = self.work.load.at(places)
        return Saving(round(load.size.sum()), usd, float(weight_of(load).sum()))

    def without_claimed(self) -> Replay:
        """The work without all that was claimed of spans so far."""
        return replay(self.work, removed=self._claimed)

    @cached_property
    def outputs(self) -> SpanAccount:
        return SpanAccount(self, self.table.outputs, self.table.output_own_tokens)

    @cached_property
    def definitions(self) -> SpanAccount:
        return SpanAccount(self, self.table.definitions, self.table.definitions.tokens)

    def _by_span(self, numbers: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        return np.bincount(self.work.span_indexes(numbers), tokens, len(self._claimed)).round().astype(np.int64)


def groups(keys: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows` split by their value in `keys`."""
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(keys[ordered])) + 1) if len(rows) else []
