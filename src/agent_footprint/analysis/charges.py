"""What each step cost, and the prices behind that."""

from operator import add
from typing import NamedTuple

from ..model import ModelCall, Usage
from ..pricing.prices import Prices
from ..pricing.rates import Cost, Rates
from ..pricing.tariff import Tariff
from ..pricing.terms import shared_terms


class Charge(NamedTuple):
    """All None without reported usage: nothing then says what the cache held."""

    usd: float | None = None
    rates: Rates | None = None  # of the request's own model, under the terms that it was served on
    uncached_rate: float | None = None  # USD for a token that the cache did not hold, in this request
    # The parts of `usd`.
    cache_read_usd: float | None = None
    cache_write_usd: float | None = None
    input_usd: float | None = None
    output_usd: float | None = None
    other_usd: float | None = None
    unpriced: str | None = None  # what has no price, so that `usd` is None or leaves it out


_NO_USAGE = Charge()


def charge(call: ModelCall, prices: Prices) -> Charge:
    """Each pass is priced at its own model and size. One pass without a price leaves the whole cost unknown."""
    reply = call.reply
    cost = own_rates = uncached_rate = unpriced = None
    for usage in reply.passes or (reply.usage,):
        if usage is None or usage.input_tokens is None:
            return _NO_USAGE
        tariff = _tariff(call, usage, prices)
        rates = tariff.rates(call.started_at, usage.input_tokens)
        if rates is None:
            return Charge(unpriced=tariff.subject)
        cost = rates.cost(usage) if cost is None else Cost(*map(add, cost, rates.cost(usage)))
        if unlisted := rates.unlisted(usage):
            unpriced = f"{unlisted} on {tariff.subject}"
        if usage.input_tokens and (own_rates is None or usage.model in (None, reply.model)):
            own_rates, uncached_rate = rates, rates.uncached_rate(usage)
    assert cost is not None
    return Charge(sum(cost), own_rates, uncached_rate, *cost, unpriced)


def _tariff(call: ModelCall, usage: Usage, prices: Prices) -> Tariff:
    request, reply = call.request, call.reply
    if usage.model in (None, reply.model):
        return prices.tariff(request.model, call.host, request.terms, reply.terms, reply.model)
    return prices.tariff(usage.model, call.host, shared_terms(request.terms, reply.terms))
