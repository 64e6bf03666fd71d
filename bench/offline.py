"""How fast captures become tables. Each side is a fresh process, timed by the clock from its start to its exit."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from .offline_capture import write_capture, write_har
from .results import Row

_SMALL_CAPTURE = Path(__file__).parents[1] / "captures" / "codex-code-mode.flow"

_ALL_TABLES = """
from agent_footprint import load
run = load(sys.argv[1:])
assert run.requests["proxy_integrity"].all()
run.outputs, run.calls, run.tools, run.context, run.findings
"""
_READ_AND_PARSE = """
import json
from mitmproxy.io import FlowReader
for flow in FlowReader(open(sys.argv[1], "rb")).stream():
    json.loads(flow.request.content)
"""
_VOCABULARY = "from agent_footprint.tokens.counting import _encoding\nencoding = _encoding()\n"
_PLAIN_WAY = _VOCABULARY + _READ_AND_PARSE + "    encoding.encode_ordinary(flow.request.content.decode())\n"
_BARE_IMPORTS = "import click, mitmproxy.io, pandas, rich.console\nfrom genai_prices import data\n" + _VOCABULARY
_FOOTPRINT = "from agent_footprint.cli import main\nmain()\n"


@dataclass(frozen=True)
class _Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(quick: bool) -> list[Row]:
    size, rounds = (10**8, 1) if quick else (10**9, 5)
    with tempfile.TemporaryDirectory(prefix="footprint-bench-") as name:
        large, tenth, folder = Path(name, "large.flow"), Path(name, "tenth.flow"), Path(name, "folder")
        write_capture(large, size)
        write_capture(tenth, size // 10)
        folder.mkdir()
        for seed in range(2, 8):
            write_capture(folder / f"{seed}.flow", size // 6, seed)
        sides = {"ours": (_ALL_TABLES, large), "parse": (_READ_AND_PARSE, large), "tenth": (_ALL_TABLES, tenth)}
        sides["folder"] = (_ALL_TABLES, folder)
        costs = _interleaved(sides, rounds, once={"plain": (_PLAIN_WAY, large)})
        peak = _cost(_ALL_TABLES, large, watch_memory=True).megabytes
    small = _interleaved(
        {"report": (_FOOTPRINT, "report", _SMALL_CAPTURE), "imports": (_BARE_IMPORTS,)}, 2 * rounds + 1
    )
    ours, plain, parse, cores = costs["ours"], costs["plain"], costs["parse"], costs["folder"]
    return [
        _ratio("Offline: 1 GB to all tables, against the plain way", ours, plain, 1 / 20),
        _ratio("Offline: the same, against the reader and `json.loads` alone", ours, parse, 1),
        Row("Offline: peak memory, all processes", "500 MB", f"{peak:.0f} MB", peak < 500),
        _ratio("Offline: ten times the input", ours, costs["tenth"], 11),
        Row(
            "Offline: cores busy on a folder",
            "over 1.3 of 2",
            f"{cores.cpu_seconds / cores.seconds:.1f}",
            cores.cpu_seconds > 1.3 * cores.seconds,
        ),
        _ratio("A small report, against its imports and vocabulary", small["report"], small["imports"], 1.3),
        _har_row(quick),
        _help_row(),
    ]


def _ratio(target: str, ours: _Cost, other: _Cost, limit: float) -> Row:
    def form(ratio: float) -> str:
        return f"1/{1 / ratio:.0f}" if limit < 1 else f"{ratio:.2f}×"

    ratio, cpu = ours.seconds / other.seconds, ours.cpu_seconds / other.cpu_seconds
    return Row(
        target,
        form(limit),
        f"{form(ratio)} ({ours.seconds:.2f} s, {other.seconds:.2f} s); CPU {form(cpu)}",
        ratio <= limit,
    )


def _har_row(quick: bool) -> Row:
    size = 40_000_000 if quick else 400_000_000
    with tempfile.TemporaryDirectory(prefix="footprint-bench-") as name:
        har = Path(name, "large.har")
        entries = write_har(har, size)
        print("offline: a HAR file", file=sys.stderr)
        cost = _cost(f"{_ALL_TABLES}assert len(run.requests) == {entries}", har, watch_memory=True)
    measured = f"{cost.megabytes:.0f} MB ({cost.seconds:.1f} s)"
    return Row("Offline: peak memory on a 400 MB HAR file", "500 MB", measured, cost.megabytes < 500)


def _help_row() -> Row:
    command = [sys.executable, "-X", "importtime", "-m", "agent_footprint", "--help"]
    imported = " pandas\n" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return Row("`footprint --help` imports pandas", "no", "yes" if imported else "no", not imported)


def _interleaved(sides: dict[str, tuple], rounds: int, once: dict[str, tuple] | None = None) -> dict[str, _Cost]:
    """Medians over the rounds. What takes minutes runs `once`, in the middle round."""
    costs: defaultdict[str, list[_Cost]] = defaultdict(list)
    for number in range(rounds):
        for name, side in (sides | (once or {} if number == rounds // 2 else {})).items():
            print(f"offline: {name}, round {number + 1}", file=sys.stderr)
            costs[name].append(_cost(*side))
    return {
        name: _Cost(median(cost.seconds for cost in runs), median(cost.cpu_seconds for cost in runs), 0)
        for name, runs in costs.items()
    }


def _cost(code: str, *arguments: object, watch_memory: bool = False) -> _Cost:
    """Watching memory takes CPU, so it has a run of its own."""
    before, start, peak = os.times(), time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, "-c", f"import sys\n{code}", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while watch_memory and process.poll() is None:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))
        time.sleep(0.01)
    if process.wait():
        raise SystemExit(f"this failed:\n{code}")
    seconds, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return _Cost(seconds, cpu, peak / 1e6)
