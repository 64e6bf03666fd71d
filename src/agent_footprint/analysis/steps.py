"""The second stage: records from all files, in time order, through the tracker."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..pricing.prices import Prices, Rates
from ..session.tracker import Tracker, Turn
from .records import Parsed, Record


@dataclass(slots=True, eq=False)
class Step:
    """One row of `requests`."""

    record: Record
    turn: Turn
    cost: float | None
    rates: Rates | None  # None without reported usage: nothing says what the cache held

    @property
    def model(self) -> str | None:
        return self.record.request.model or self.record.reply.model

    @property
    def uncached_rate(self) -> float | None:
        usage = self.record.reply.usage
        return self.rates.uncached_rate(usage) if usage and self.rates else None


def track(files: Iterable[Parsed], prices: Prices) -> list[Step]:
    tracker = Tracker()
    return [_step(record, tracker.add(record.request, record.reply), prices) for record in _in_order(files)]


def _in_order(files: Iterable[Parsed]) -> list[Record]:
    """By start time, since a file lists flows as they ended. A flow that was saved twice counts once."""
    timed: dict[object, tuple[float, Record]] = {}
    for parsed in files:
        at = 0.0
        for record in parsed.records:
            at = at if record.started_at is None else record.started_at
            key = (record.flow_id, at, record.request.size) if record.started_at else id(record)
            if key in timed and record.transport == "websocket" and timed[key][1].capture == record.capture:
                key = id(record)  # turns share their flow, and some writers give them one time
            if key not in timed or record.reply.finished:
                timed[key] = (at, record)
    return [record for _, record in sorted(timed.values(), key=lambda entry: entry[0])]


def _step(record: Record, turn: Turn, prices: Prices) -> Step:
    reply, asked = record.reply, record.request.model
    cost = prices.cost(reply, asked, record.host, record.started_at)
    rates = None
    if cost is not None and reply.usage and reply.usage.input_tokens:
        model = prices.billed_name(asked, reply.model, record.host)
        rates = prices.rates(model, record.host, record.started_at, reply.usage.input_tokens)
    return Step(record, turn, cost, rates)
