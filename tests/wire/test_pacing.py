import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from agent_footprint.wire import pacing
from agent_footprint.wire.pacing import PacedReader

MOST = 65535
DATA = bytes(range(256)) * 1000


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(pacing, "monotonic", lambda: clock.now)
    return clock


def reader_of(data, error=None):
    stream = asyncio.StreamReader()
    stream.feed_data(data)
    if error:
        stream.set_exception(error)
    else:
        stream.feed_eof()
    return PacedReader(stream, lambda: 0)


@pytest.mark.parametrize(("seconds_per_kilobyte", "largest_late_piece"), [(0.00001, MOST), (0.002, 1024)])
def test_a_piece_is_as_large_as_can_be_handled_quickly(clock, seconds_per_kilobyte, largest_late_piece):
    async def read_all():
        reader, pieces = reader_of(DATA), []
        while piece := await reader.read(MOST):
            pieces.append(piece)
            clock.now += seconds_per_kilobyte * len(piece) / 1000
        return pieces

    pieces = asyncio.run(read_all())
    assert b"".join(pieces) == DATA
    assert max(map(len, pieces[3:])) == largest_late_piece


@pytest.mark.parametrize(("size", "largest_late_piece"), [(4000, 256), (len(DATA), MOST)])
def test_turns_are_short_unless_a_connection_is_far_behind(clock, size, largest_late_piece):
    async def read_all():
        reader, sizes = reader_of(DATA[:size]), []
        while piece := await reader.read(MOST):
            sizes.append(len(piece))
            clock.now += 0.0005  # a slow machine takes this long over any piece
        return sizes

    assert max(asyncio.run(read_all())[1:]) == largest_late_piece


def test_a_connection_with_much_to_read_takes_turns_with_another(clock):
    order = []

    async def read_all(name, data):
        reader = reader_of(data)
        while await reader.read(MOST):
            order.append(name)

    async def both():
        await asyncio.gather(read_all("download", DATA), read_all("stream", b"data: 1\n\n"))

    asyncio.run(both())
    assert order[:3] == ["download", "stream", "download"]


def test_what_arrived_before_a_reset_is_still_read():
    pieces = []

    async def read_all():
        reader = reader_of(DATA, ConnectionResetError())
        while True:
            pieces.append(await reader.read(MOST))

    with pytest.raises(ConnectionResetError):
        asyncio.run(read_all())
    assert b"".join(pieces) == DATA


@pytest.mark.parametrize(
    ("error", "expected"), [(ConnectionResetError(), DATA), (None, DATA[:512])], ids=["reset", "open"]
)
def test_a_cancel_between_pieces_keeps_the_rest_only_of_a_connection_that_was_reset(error, expected):
    pieces = []

    async def read_as_mitmproxy_does():
        stream = asyncio.StreamReader()
        stream.feed_data(DATA)
        reader = PacedReader(stream, lambda: 0)
        with suppress(OSError, asyncio.CancelledError):
            while True:
                pieces.append(await reader.read(MOST))
                if error:
                    stream.set_exception(error)
                asyncio.current_task().cancel()

    with suppress(asyncio.CancelledError):
        asyncio.run(read_as_mitmproxy_does())
    assert b"".join(pieces) == expected
