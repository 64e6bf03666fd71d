"""One model's rates under one set of terms, for any time and size.

genai-prices takes far too long over a request to be asked about each one. Within a price period and a size tier a
cost is linear in the usage, so the library is asked once what one more token of each kind costs there.
"""

import time
from bisect import bisect_left
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from .listing import Listing
from .rates import Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_MILLION = 1_000_000
_LAST_TIMESTAMP = 2.0**35
_MINUTE, _DAY = 60, 86_400


class Tiers(NamedTuple):
    """The sizes above which each further tier starts, and the rates of every tier."""

    starts: list[int]
    rates: list[Rates]


class Tariff:
    """Rates that hold at any time and size, or no rates at all."""

    def __init__(self, model: str | None, rates: Rates | None = None) -> None:
        self.subject = model or "a model with no name"  # what is priced, for a message
        self._fixed = None if rates is None else Tiers([], [rates])

    def rates(self, at: float | None, input_tokens: int) -> Rates | None:
        """The prices in force at time `at` (None: now) for a request of that size."""
        tiers = self.tiers(at)
        return None if tiers is None else tiers.rates[bisect_left(tiers.starts, input_tokens)]

    def tiers(self, at: float | None) -> Tiers | None:
        """The same for every size."""
        return self._fixed


class ListedTariff(Tariff):
    """Rates from the price list, with the user's own for the cache in place of the list's."""

    def __init__(
        self, model: str, listing: Listing, context: dict[str, str], premium: float, overrides: Mapping[str, float]
    ) -> None:
        terms = " and ".join(f"{name} {value}" for name, value in context.items())
        super().__init__(f"{model} with {terms}" if terms else model)
        self._listing, self._context, self._premium, self._overrides = listing, context, premium, overrides
        self._period_seconds = _period_seconds(listing)
        self._by_period: dict[float, Tiers | None] = {}
        self._by_prices: dict[str, Tiers] = {}

    def tiers(self, at: float | None) -> Tiers | None:
        if at is None or not 0 < at < _LAST_TIMESTAMP:
            at = time.time()
        period = at // self._period_seconds
        if period not in self._by_period:
            self._by_period[period] = self._tiers(datetime.fromtimestamp(at, UTC))
        return self._by_period[period]

    def _tiers(self, when: datetime) -> Tiers | None:
        if self._context and not self._lists_terms(when):
            return None  # the library would answer with the standard price
        prices = self._listing.model.get_prices(when, self._context)
        listed = [price for price in vars(prices).values() if price is not None]
        if listed and prices.input_mtok is None:
            return None  # it is not sold by the token; a model with no prices at all is free
        key = repr(prices)
        if key not in self._by_prices:
            starts = sorted({tier.start for price in listed for tier in getattr(price, "tiers", ())})
            rates = [self._overridden(self._ask(prices, start + 1)) for start in (0, *starts)]
            self._by_prices[key] = Tiers(starts, rates)
        return self._by_prices[key]

    def _lists_terms(self, when: datetime) -> bool:
        provider, model = self._listing
        if not any(model is own for own in provider.models):
            return False  # a reseller's entry is borrowed from the maker, whose terms it need not share
        return any(
            variant.when == self._context and (variant.constraint is None or variant.constraint.active(when))
            for variant in model.price_variants or ()
        )

    def _ask(self, prices: "ModelPrice", size: int) -> Rates:
        from genai_prices import Usage

        def total(input_tokens: int = 0, **counts: int) -> Decimal:
            return prices.calc_price(Usage(input_tokens=size + input_tokens, **counts))["total_price"]

        def token(**counts: int) -> float:
            return float(total(**counts) - base) * self._premium

        base = total()
        plain, output = token(input_tokens=1), token(output_tokens=1)
        read = token(input_tokens=1, cache_read_tokens=1)
        cached_audio = token(input_tokens=1, cache_read_tokens=1, input_audio_tokens=1, cache_audio_read_tokens=1)
        return Rates(
            input=plain,
            cache_read=read,
            cache_write=token(input_tokens=1, cache_write_tokens=1, cache_write_5m_tokens=1),
            cache_write_1h=token(input_tokens=1, cache_write_tokens=1, cache_write_1h_tokens=1),
            output=output,
            web_search=float(total(web_searches=1) - base),
            request=float(base - size * (total(input_tokens=1) - base)),
            input_audio_extra=token(input_tokens=1, input_audio_tokens=1) - plain,
            cached_audio_extra=cached_audio - read,
            output_audio_extra=token(output_tokens=1, output_audio_tokens=1) - output,
            output_image_extra=token(output_tokens=1, output_image_tokens=1) - output,
            reasoning_extra=token(output_tokens=1, output_reasoning_tokens=1) - output,
            lacks_web_search=prices.web_searches_kcount is None,
            lacks_cache_write_1h=prices.cache_write_1h_mtok is None,
        )

    def _overridden(self, rates: Rates) -> Rates:
        own: dict[str, Any] = {name: price / _MILLION for name, price in self._overrides.items()}
        if "cache_write" in own and rates.lacks_cache_write_1h:
            own.setdefault("cache_write_1h", own["cache_write"])
        if "cache_write_1h" in own:
            own["lacks_cache_write_1h"] = False
        return rates._replace(**own)


def own_rates(prices: Mapping[str, float]) -> Rates:
    """From a price file's entry that gives `input` and `output`, in USD per million tokens."""
    write = prices.get("cache_write", prices["input"])
    return Rates(
        input=prices["input"] / _MILLION,
        cache_read=prices.get("cache_read", prices["input"]) / _MILLION,
        cache_write=write / _MILLION,
        cache_write_1h=prices.get("cache_write_1h", write) / _MILLION,
        output=prices["output"] / _MILLION,
        lacks_web_search=True,
    )


def _period_seconds(listing: Listing) -> int:
    """Prices change at midnight UTC, or on a whole minute where they depend on the time of day."""
    from genai_prices.types import StartDateConstraint

    model = listing.model
    constraints = [variant.constraint for variant in model.price_variants or ()]
    if isinstance(model.prices, list):
        constraints += [conditional.constraint for conditional in model.prices]
    by_date = all(each is None or isinstance(each, StartDateConstraint) for each in constraints)
    return _DAY if by_date else _MINUTE
