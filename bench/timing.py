"""Timing programs side by side. Each side is a fresh process, timed by the clock from its start to its exit."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from .results import Row

TIKTOKEN = f"""
sys.path.append({str(Path(__file__).parents[1])!r})
from bench.reference_tokens import reference_encoding
encoding = reference_encoding()
"""
FOOTPRINT = "from agent_footprint.cli import main\nmain()\n"


@dataclass(frozen=True)
class Cost:
    """What one program took."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def ratio_row(target: str, ours: Cost, other: Cost, limit: float) -> Row:
    def form(ratio: float) -> str:
        return f"1/{1 / ratio:.0f}" if limit < 1 else f"{ratio:.2f}×"

    ratio, cpu = ours.seconds / other.seconds, ours.cpu_seconds / other.cpu_seconds
    return Row(
        target,
        form(limit),
        f"{form(ratio)} ({ours.seconds:.2f} s, {other.seconds:.2f} s); CPU {form(cpu)}",
        ratio <= limit,
    )


def interleaved(sides: dict[str, tuple], rounds: int, once: dict[str, tuple] | None = None) -> dict[str, Cost]:
    """Medians over the rounds. What takes minutes runs `once`, in the middle round."""
    costs: defaultdict[str, list[Cost]] = defaultdict(list)
    for number in range(rounds):
        for name, side in (sides | (once or {} if number == rounds // 2 else {})).items():
            print(f"timing: {name}, round {number + 1}", file=sys.stderr)
            costs[name].append(measure(*side))
    return {
        name: Cost(median(cost.seconds for cost in runs), median(cost.cpu_seconds for cost in runs), 0)
        for name, runs in costs.items()
    }


def measure(code: str, *arguments: object, watch_memory: bool = False) -> Cost:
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
    return Cost(seconds, cpu, peak / 1e6)
