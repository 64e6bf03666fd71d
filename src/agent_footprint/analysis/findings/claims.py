"""The account that keeps findings from counting a token twice."""

from dataclasses import dataclass

import numpy as np

from ...wire.values import total
from ..cache import CacheUse
from ..carriage import Carriage, Rows

MIN_TOKENS = 250
MIN_SHARE = 0.001  # of all input tokens


@dataclass(slots=True)
class Finding:
    kind: str
    subject: str
    message: str
    wasted_tokens: int | None
    wasted_usd: float | None = None
    server: str | None = None
    conversation: str | None = None
    request_ordinal: int | None = None
    call_ordinal: int | None = None


class Claims:
    def __init__(self, carriage: Carriage, caches: list[CacheUse]) -> None:
        self.carriage = carriage
        self.caches = caches
        self.request_tokens = carriage.tokens.sum(axis=1)
        self.threshold = max(MIN_TOKENS, MIN_SHARE * self.request_tokens.sum())
        # The tokens that are still unclaimed.
        self.requests = self.request_tokens.copy()
        self.outputs = carriage.output_own_tokens.copy()
        self.definitions = carriage.part_tokens[carriage.definitions.part]

    def take_requests(self, steps: list[int]) -> tuple[int, float | None]:
        """Claim whole requests. Their cost is what the provider reported."""
        tokens = int(self.requests[steps].sum())
        self.requests[steps] = 0
        self.outputs[np.isin(self.carriage.outputs.step, steps)] = 0
        self.definitions[np.isin(self.carriage.definitions.step, steps)] = 0
        return tokens, total(*(self.carriage.steps[step].cost for step in steps))

    def take_outputs(self, rows: np.ndarray, tokens: np.ndarray) -> tuple[int, float | None]:
        self.outputs[rows] -= tokens
        return self._take(self.carriage.outputs, rows, tokens)

    def take_definitions(self, rows: np.ndarray) -> tuple[int, float | None]:
        tokens = self.definitions[rows]
        self.definitions[rows] = 0
        return self._take(self.carriage.definitions, rows, tokens)

    def _take(self, held: Rows, rows: np.ndarray, tokens: np.ndarray) -> tuple[int, float | None]:
        steps = held.step[rows]
        np.subtract.at(self.requests, steps, tokens)
        # Where we estimate more tokens than were reported, the saving must still fit within the bill.
        usd = tokens * held.price[rows] * np.minimum(self.carriage.scale[steps], 1)
        return int(tokens.sum()), None if np.isnan(usd).all() else float(np.nansum(usd))


def groups(keys: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows` split by their value in `keys`."""
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(keys[ordered])) + 1) if len(rows) else []
