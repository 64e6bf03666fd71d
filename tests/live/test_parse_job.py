import asyncio
import json

import pytest

from agent_footprint.live import parse_job
from agent_footprint.live.parse_job import ParseJob
from agent_footprint.sources.parser import Parser
from agent_footprint.wire.exchange import Exchange
from tests.support.synthetic import ask, user


def exchange(items):
    body = json.dumps(ask(*(user(f"text {n}") for n in range(items)))).encode()
    return Exchange("id", "POST", "host", "/v1/responses", {}, body)


def test_a_short_request_is_not_held_up_by_a_long_one_and_both_come_out_right(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(parse_job, "monotonic", lambda: next(ticks) * parse_job._SLICE_SECONDS / 10)

    async def read_both():
        parser, queue = Parser(), asyncio.Lock()
        long, short = (ParseJob(parser.request_with_pauses(exchange(items)), queue) for items in (500, 3))
        task = long.start()
        await short.wait()
        assert not task.done()
        return long.result(), short.result()

    for request, items in zip(asyncio.run(read_both()), (500, 3), strict=True):
        alone = Parser().request(exchange(items))
        assert [part.key for part in request.history] == [part.key for part in alone.history]
        assert (len(request.history), request.input_bytes) == (items, alone.input_bytes)


def test_a_fault_is_kept_for_whoever_asks_for_the_result():
    def steps():
        yield
        raise KeyError("ours")

    failing = ParseJob(steps(), asyncio.Lock())
    asyncio.run(failing.wait())
    with pytest.raises(KeyError):
        failing.result()
