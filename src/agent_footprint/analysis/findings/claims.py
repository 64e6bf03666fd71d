"""The account that keeps findings from counting a token twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...wire.values import total
from ..cache.use import CacheUse
from ..charges import Charge
from ..span_sums import SpanPrices
from ..span_table import SpanColumns, SpanTable, integers

MIN_TOKENS = 250
MIN_SHARE = 0.001  # of all input tokens


@dataclass(slots=True)
class Finding:
    """One row of the `findings` table."""

    kind: str
    subject: str
    message: str
    wasted_tokens: int | None
    wasted_usd: float | None = None
    server: str | None = None
    conversation: str | None = None
    request_ordinal: int | None = None
    call_ordinal: int | None = None


class SpanAccount:
    """The unclaimed tokens of some spans, in the requests that no finding has claimed whole."""

    def __init__(
        self, spans: SpanColumns, tokens: np.ndarray, open_steps: np.ndarray, prices: SpanPrices, usd: np.ndarray
    ) -> None:
        self.spans = spans
        self.requests = spans.count(open_steps)  # that held each span
        self.tokens = np.where(self.requests > 0, tokens, 0)  # of each span, in one request
        self._tokens_at_first = self.tokens.copy()
        self._usd_per_token = usd[spans.number]
        self._is_priced = spans.count(open_steps & prices.priced) > 0

    def carried(self, rows: np.ndarray) -> int:
        return int((self.tokens[rows] * self.requests[rows]).sum())

    def take(self, rows: np.ndarray, tokens: np.ndarray | None = None) -> tuple[int, float | None]:
        """Claim that many tokens of each of those spans, or all of them, in every request that held it."""
        tokens = self.tokens[rows] if tokens is None else tokens
        self.tokens[rows] -= tokens
        usd = float((tokens * self._usd_per_token[rows]).sum()) if self._is_priced[rows].any() else None
        return int((tokens * self.requests[rows]).sum()), usd

    def claimed_by_step(self) -> np.ndarray:
        return self.spans.per_step(self._tokens_at_first - self.tokens)


class Claims:
    """What is left to claim. Whole requests are claimed first, and the spans' accounts start from the rest."""

    def __init__(
        self, table: SpanTable, charges: Sequence[Charge], caches: Sequence[CacheUse], prices: SpanPrices
    ) -> None:
        self.table = table
        self.steps = table.steps
        self.caches = caches
        self.request_tokens = integers(step.estimate or 0 for step in self.steps)
        self.threshold = max(MIN_TOKENS, MIN_SHARE * self.request_tokens.sum())
        self.open_steps = table.timeline.readable.copy()  # those that no finding has claimed whole
        self._charges = charges
        self._prices = prices

    def open_tokens(self, steps: list[int]) -> int:
        return int((self.request_tokens * self.open_steps)[steps].sum())

    def take_requests(self, steps: list[int]) -> tuple[int, float | None]:
        """Claim whole requests. Their cost is what the provider reported."""
        tokens = self.open_tokens(steps)
        self.open_steps[steps] = False
        return tokens, total(*(self._charges[step].usd for step in steps))

    def claimed_by_step(self) -> np.ndarray:
        parts = self.outputs.claimed_by_step() + self.definitions.claimed_by_step()
        return np.where(self.open_steps, parts, self.request_tokens)

    @cached_property
    def outputs(self) -> SpanAccount:
        return SpanAccount(self.table.outputs, self.table.output_own_tokens, self.open_steps, self._prices, self._usd)

    @cached_property
    def definitions(self) -> SpanAccount:
        spans = self.table.definitions
        return SpanAccount(spans, spans.tokens, self.open_steps, self._prices, self._usd)

    @cached_property
    def _usd(self) -> np.ndarray:
        # Where we estimate more tokens than were reported, the saving must still fit within the bill.
        return self._prices.usd_per_token(np.minimum(self._prices.scale, 1) * self.open_steps)


def groups(keys: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows` split by their value in `keys`."""
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(keys[ordered])) + 1) if len(rows) else []
