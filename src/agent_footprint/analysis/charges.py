"""What each step cost, and the prices behind that."""

from typing import NamedTuple

from ..model import ModelCall
from ..pricing.prices import Prices, Rates


class Charge(NamedTuple):
    """All None without reported usage: nothing then says what the cache held."""

    usd: float | None = None
    rates: Rates | None = None
    uncached_rate: float | None = None  # USD for a token that the cache did not hold, in this request


def charge(call: ModelCall, prices: Prices) -> Charge:
    reply, asked = call.reply, call.request.model
    usd = prices.cost(reply, asked, call.host, call.started_at)
    if usd is None or not (reply.usage and reply.usage.input_tokens):
        return Charge(usd)
    model = prices.billed_name(asked, reply.model, call.host)
    rates = prices.rates(model, call.host, call.started_at, reply.usage.input_tokens)
    return Charge(usd, rates, rates.uncached_rate(reply.usage) if rates else None)
