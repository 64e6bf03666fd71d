"""What reported usage costs, from the price list inside genai-prices and the user's overrides. Nothing is fetched."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model import Reply, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

    from ..formats.price_file import PriceOverride

_MILLION = 1_000_000
_LAST_TIMESTAMP = 2.0**35
# The price list leaves out the window of some Gemini models; Google documents one size for all of these.
_GEMINI_TEXT_MODEL = re.compile(r"gemini-[23][.\d]*-(pro|flash|flash-lite)(-preview)?")
_GEMINI_WINDOW = 1_048_576


@dataclass(slots=True, frozen=True)
class Rates:
    """USD per token."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    web_search: float = 0.0  # per search
    request: float = 0.0  # per request

    def cost(self, usage: Usage) -> float:
        plain, written, written_1h = _uncached(usage)
        return (
            plain * self.input
            + (usage.cached_tokens or 0) * self.cache_read
            + written * self.cache_write
            + written_1h * self.cache_write_1h
            + (usage.output_tokens or 0) * self.output
            + (usage.web_searches or 0) * self.web_search
            + self.request
        )

    def uncached_rate(self, usage: Usage) -> float:
        """What a token cost that the cache did not hold: a blend of plain input and cache writes."""
        plain, written, written_1h = tokens = _uncached(usage)
        spent = plain * self.input + written * self.cache_write + written_1h * self.cache_write_1h
        return spent / sum(tokens) if any(tokens) else self.input


def _uncached(usage: Usage) -> tuple[int, int, int]:
    """The input that the cache did not hold: plain, written for five minutes, and written for an hour."""
    written_1h = usage.cache_write_1h_tokens or 0
    written = max((usage.cache_write_tokens or 0) - written_1h, 0)
    return max((usage.input_tokens or 0) - (usage.cached_tokens or 0) - written - written_1h, 0), written, written_1h


class Prices:
    def __init__(self, overrides: Path | None = None) -> None:
        self._overrides: dict[str, PriceOverride] = {}
        self._matches: dict[str, PriceOverride | None] = {}
        if overrides is not None:
            from ..formats.price_file import read_overrides

            self._overrides = read_overrides(overrides)

    def cost(self, reply: Reply, model: str | None, host: str | None, at: float | None) -> float | None:
        """None where the provider reported no usage, or the price of any pass is unknown."""
        total = None
        for usage in reply.passes or ((reply.usage,) if reply.usage else ()):
            if usage.input_tokens is None:
                return None
            name = usage.model or self.billed_name(model, reply.model, host)
            rates = self.rates(name, host, at, usage.input_tokens)
            if rates is None:
                return None
            total = (total or 0.0) + rates.cost(usage)
        return total

    def rates(self, model: str | None, host: str | None, at: float | None, input_tokens: int | None) -> Rates | None:
        """The prices in force at time `at` (None: now) for a request of that size."""
        if not model:
            return None
        override = self._override(model)
        prices = override.prices() if override else {}
        if not {"input", "output"} <= prices.keys():
            prices = _listed_prices(model, host, at, input_tokens or 0) | prices
        if "input" not in prices:
            return None
        write = prices.get("cache_write", prices["input"])
        return Rates(
            input=prices["input"] / _MILLION,
            cache_read=prices.get("cache_read", prices["input"]) / _MILLION,
            cache_write=write / _MILLION,
            cache_write_1h=prices.get("cache_write_1h", write) / _MILLION,
            output=prices.get("output", 0.0) / _MILLION,
            web_search=prices.get("web_searches", 0.0) / 1000,
            request=prices.get("requests", 0.0) / 1000,
        )

    def context_window(self, model: str | None) -> int | None:
        if not model:
            return None
        override = self._override(model)
        if override and override.context_window:
            return override.context_window
        listed = _listed_model(model, None)
        if listed is None:
            return None
        return listed.context_window or (_GEMINI_WINDOW if _GEMINI_TEXT_MODEL.fullmatch(listed.id) else None)

    def billed_name(self, asked: str | None, answered: str | None, host: str | None) -> str | None:
        """The model that answered, since the request may name a router or a deployment; but the user's word wins."""
        if asked and self._override(asked):
            return asked
        if answered and (self._override(answered) or _listed_model(answered, host)):
            return answered
        return asked

    def _override(self, model: str) -> "PriceOverride | None":
        if model not in self._matches:
            name = model.lower()
            patterns = (override for pattern, override in self._overrides.items() if fnmatchcase(name, pattern))
            self._matches[model] = self._overrides.get(name) or next(patterns, None)
        return self._matches[model]


def _listed_prices(model: str, host: str | None, at: float | None, input_tokens: int) -> dict[str, float]:
    if at is None or not 0 < at < _LAST_TIMESTAMP:
        at = time.time()
    # Prices change by date and by time of day, always on a whole minute.
    tiered = _tiered_prices(model, host, int(at // 60))
    return {name: next(price for start, price in tiers if input_tokens > start) for name, tiers in tiered.items()}


@lru_cache(maxsize=1024)
def _tiered_prices(model: str, host: str | None, minute: int) -> dict[str, list[tuple[float, float]]]:
    """Each price with the input size above which it applies, to the whole request; the highest tier first."""
    listed = _listed_model(model, host)
    if listed is None:
        return {}
    prices = vars(listed.get_prices(datetime.fromtimestamp(minute * 60, UTC)))
    tiered = {key.rpartition("_")[0]: _tiers(price) for key, price in prices.items() if price is not None}
    return tiered or {"input": _tiers(0)}  # A listed model without prices is free.


def _tiers(price: Any) -> list[tuple[float, float]]:
    upper = [(tier.start, float(tier.price)) for tier in reversed(getattr(price, "tiers", []))]
    return [*upper, (float("-inf"), float(getattr(price, "base", price)))]


@lru_cache(maxsize=1024)
def _listed_model(model: str, host: str | None) -> "ModelInfo | None":
    """The host's own entry, or else the maker's: behind a gateway or a local proxy the host says nothing."""
    from genai_prices.data_snapshot import get_snapshot

    for url in (f"https://{host}/", None) if host else (None,):
        for name in _spellings(model[:200].lower()):
            try:
                return get_snapshot().find_provider_model(name, None, None, url)[1]
            except LookupError:
                continue
    return None


def _spellings(name: str) -> Iterator[str]:
    yield name
    # `openai/gpt-5`, `models/gemini-2.5-pro`, `us.anthropic.claude-opus-4-6-v1:0`, `claude-opus-4-6[1m]`
    bare = re.sub(r"^.*/|^(?:[a-z]+\.)+|\[\w+\]$|-v\d+:\d+$", "", name)
    yield bare
    if bare.startswith("claude"):
        yield bare.replace(".", "-")
