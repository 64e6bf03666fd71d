"""What the addon costs in the live path. docs/performance.md gives the method."""

import asyncio
import json
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import aiohttp
from mitmproxy import io

from agent_footprint.harness.proxy import Proxy
from agent_footprint.wire.decoding import zstd

from . import live_beside
from .live_proxies import BARE, OURS, PEERS, Running, started
from .live_traffic import PATH, Conversation, Timing, exchange, prose, upstream
from .results import Row

_FLAT = 1.05


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="footprint-bench-") as name, upstream() as url:
        folder = Path(name)
        with ExitStack() as stack:
            names = [BARE, OURS, *([] if quick else PEERS)]
            proxies = [stack.enter_context(started(name, url, folder / name)) for name in names]
            rows = [*_speed(proxies, 10 if quick else 40), _stalls(proxies, 3 if quick else 21)]
        measures = (_fifty_conversations, _http_memory, _websocket_memory)
        for measure in measures:
            with started(OURS, url, folder / measure.__name__) as proxy:
                rows.append(measure(proxy, quick))
        rows += live_beside.run(url, folder / "beside", quick)
        return [*rows, _compression(url, folder / "run.flow.zst")]


def _shuffled(proxies: list[Running], seed: int) -> list[Running]:
    return random.Random(seed).sample(proxies, len(proxies))


def _beside_peers(figures: dict[str, float], form: str, note: str) -> str:
    peers = "".join(f"; {name} {form.format(figures[name])}" for name in PEERS if name in figures)
    return f"{form.format(figures[OURS])} ({note}){peers}"


def _median_ratios(rounds: dict[str, list[float]]) -> dict[str, float]:
    return {name: median(a / b for a, b in zip(own, rounds[BARE], strict=False)) for name, own in rounds.items()}


def _speed(proxies: list[Running], rounds: int) -> list[Row]:
    conversation = Conversation("alone", 199)
    timings: dict[str, list[Timing]] = defaultdict(list)
    at_start = {proxy.name: proxy.cpu_seconds() for proxy in proxies}
    for number in range(rounds):
        body = conversation.next_body()
        for proxy in _shuffled(proxies, number):
            timings[proxy.name].append(exchange(proxy.port, body))
            proxy.settle()
    totals = {name: [timing.total for timing in own] for name, own in timings.items()}
    total = _median_ratios(totals)
    whole = {proxy.name: proxy.cpu_seconds() for proxy in proxies}
    spent = {name: whole[name] - at_start[name] for name in whole}
    cpu, with_start = {name: own / spent[BARE] for name, own in spent.items()}, whole[OURS] / whole[BARE]
    tenth = {name: 1000 * quantiles((timing.first_byte for timing in own), n=10)[0] for name, own in timings.items()}
    later = {name: own - tenth[BARE] for name, own in tenth.items()}
    cpu_note = f"bare: {1000 * spent[BARE] / rounds:.0f} ms; {with_start:.2f}× with start-up"
    return [
        Row(
            "Live: total time against bare mitmdump",
            "1.05×",
            _beside_peers(total, "{:.2f}×", f"bare: {1000 * median(totals[BARE]):.0f} ms"),
            total[OURS] <= 1.05,
        ),
        Row(
            "Live: CPU per request",
            "1.25×",
            _beside_peers(cpu, "{:.2f}×", cpu_note),
            max(cpu[OURS], with_start) <= 1.25,
        ),
        Row(
            "Live: first byte, tenth percentile",
            "+2 ms",
            _beside_peers(later, "{:+.1f} ms", f"bare: {tenth[BARE]:.1f} ms"),
            later[OURS] <= 2,
        ),
    ]


def _stalls(proxies: list[Running], rounds: int) -> Row:
    conversations = [Conversation(f"busy{number}", 199) for number in range(8)]
    longest: dict[str, list[float]] = defaultdict(list)

    def converse(port: int, place: int, bodies: list[bytes]) -> float:
        time.sleep(0.06 * place)
        return max(exchange(port, body).stall for body in bodies)

    with ThreadPoolExecutor(8) as pool:
        for number in range(rounds):
            bodies = [[conversation.next_body() for _ in range(2)] for conversation in conversations]
            for proxy in _shuffled(proxies, number):
                if proxy.name != "contextspy" or number < 3:  # a round takes it many seconds
                    longest[proxy.name].append(max(pool.map(converse, [proxy.port] * 8, range(8), bodies)))
                    proxy.settle()
    ratios = _median_ratios(longest)
    note = f"bare: {1000 * median(longest[BARE]):.0f} ms; {longest[OURS][0] / longest[BARE][0]:.1f}× at first sight"
    measured = _beside_peers(ratios, "{:.2f}×", note)
    return Row("Live: longest stall, 8 conversations at once", "1.25×", measured, ratios[OURS] <= 1.25)


def _fifty_conversations(proxy: Running, quick: bool) -> Row:
    turns, earlier = (2, 20) if quick else (4, 200)

    def converse(conversation: Conversation) -> None:
        for _ in range(turns):
            exchange(proxy.port, conversation.next_body())

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(converse, [Conversation(f"c{number}", earlier) for number in range(50)]))
    right, owners = 0, defaultdict(set)
    with (proxy.home / "run.flow").open("rb") as file:
        for flow in io.FlowReader(file).stream():
            tag = flow.metadata["footprint"]
            outputs, turn = json.loads(tag["outputs"]), tag["request_ordinal"]
            name, last = outputs[0]["call_id"].split("-")[0], earlier + turn
            expected = [(f"{name}-{n}", f"tool_{n % 20}", n, turn == 1 or n == last) for n in range(1, last + 1)]
            right += [(o["call_id"], o["tool"], o["call_ordinal"], o["new_in_request"]) for o in outputs] == expected
            owners[tag["conversation"]].add(name)
    measured = f"{right} of {50 * turns} saved and tagged rightly, in {len(owners)} conversations"
    met = right == 50 * turns and [len(names) for names in owners.values()] == [1] * 50
    return Row("Live: 50 conversations at once", "none lost or mis-tagged", measured, met)


def _memory_row(target: str, sizes: dict[int, float]) -> Row:
    (early, before), (late, after) = sizes.items()
    measured = f"{after / before:.2f}× ({before:.0f} MB after {early:,}, {after:.0f} MB after {late:,})"
    return Row(target, f"{_FLAT}×", measured, after <= _FLAT * before)


def _http_memory(proxy: Running, quick: bool) -> Row:
    marks, sizes = (500, 1000) if quick else (3000, 10_000), {}
    for number in range(marks[-1]):
        if number % 10 == 0:
            conversation = Conversation(f"m{number}", output_bytes=1500)
        exchange(proxy.port, conversation.next_body(), events=5, gap_ms=0)
        if number + 1 in marks:
            sizes[number + 1] = proxy.megabytes()
    return _memory_row(f"Live: memory over {marks[-1]:,} requests", sizes)


def _websocket_memory(proxy: Running, quick: bool) -> Row:
    marks, sizes = (80, 160) if quick else (100, 500), {}

    async def converse() -> None:
        async with aiohttp.ClientSession() as session, session.ws_connect(f"ws://127.0.0.1:{proxy.port}{PATH}") as ws:
            previous = None
            for number in range(1, marks[-1] + 1):
                output = {"type": "function_call_output", "call_id": f"c{number}", "output": prose(number, 200_000)}
                request = {"type": "response.create", "model": "gpt-5", "previous_response_id": previous}
                await ws.send_json(request | {"input": [output]})
                while (event := await ws.receive_json())["type"] != "response.completed":
                    pass
                previous = event["response"]["id"]
                if number in marks:
                    sizes[number] = proxy.megabytes()

    asyncio.run(converse())
    return _memory_row(f"Live: memory over {marks[-1]} turns of 200 kB on one WebSocket", sizes)


def _compression(url: str, capture: Path) -> Row:
    conversation = Conversation("long")
    with Proxy(capture, url) as proxy:
        for _ in range(200):
            exchange(proxy.port, conversation.next_body(), gap_ms=0)
    plain, packed = len(zstd.decompress(capture.read_bytes())), capture.stat().st_size
    measured = f"{plain / packed:.0f}× ({plain / 1e6:.0f} MB to {packed / 1e6:.2f} MB)"
    return Row("`.flow.zst` of a 200-turn conversation, smaller by", "at least 50×", measured, plain >= 50 * packed)
