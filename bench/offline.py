"""How fast captures become tables."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import chain
from .offline_capture import write_capture, write_har
from .results import Row
from .timing import FOOTPRINT, TIKTOKEN, interleaved, measure, ratio_row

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
_PLAIN_WAY = TIKTOKEN + _READ_AND_PARSE + "    encoding.encode_ordinary(flow.request.content.decode())\n"
_BARE_IMPORTS = """
import click, mitmproxy.io, pandas, rich.console
from genai_prices import data
from agent_footprint.tokens.counting import load_vocabulary
load_vocabulary()
"""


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
        costs = interleaved(sides, rounds, once={"plain": (_PLAIN_WAY, large)})
        peak = measure(_ALL_TABLES, large, watch_memory=True).megabytes
    small = interleaved({"report": (FOOTPRINT, "report", _SMALL_CAPTURE), "imports": (_BARE_IMPORTS,)}, 2 * rounds + 1)
    ours, plain, parse, cores = costs["ours"], costs["plain"], costs["parse"], costs["folder"]
    return [
        ratio_row("Offline: 1 GB to all tables, against the plain way", ours, plain, 1 / 20),
        ratio_row("Offline: the same, against the reader and `json.loads` alone", ours, parse, 1),
        Row("Offline: peak memory, all processes", "500 MB", f"{peak:.0f} MB", peak < 500),
        ratio_row("Offline: ten times the input", ours, costs["tenth"], 11),
        Row(
            "Offline: cores busy on a folder",
            "over 1.3 of 2",
            f"{cores.cpu_seconds / cores.seconds:.1f}",
            cores.cpu_seconds > 1.3 * cores.seconds,
        ),
        ratio_row("A small report, against its imports and vocabulary", small["report"], small["imports"], 1.3),
        _har_row(quick),
        *chain.rows(quick),
        _help_row(),
    ]


def _har_row(quick: bool) -> Row:
    size = 40_000_000 if quick else 400_000_000
    with tempfile.TemporaryDirectory(prefix="footprint-bench-") as name:
        har = Path(name, "large.har")
        entries = write_har(har, size)
        print("offline: a HAR file", file=sys.stderr)
        cost = measure(f"{_ALL_TABLES}assert len(run.requests) == {entries}", har, watch_memory=True)
    measured = f"{cost.megabytes:.0f} MB ({cost.seconds:.1f} s)"
    return Row("Offline: peak memory on a 400 MB HAR file", "500 MB", measured, cost.megabytes < 500)


def _help_row() -> Row:
    command = [sys.executable, "-X", "importtime", "-m", "agent_footprint", "--help"]
    imported = " pandas\n" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return Row("`footprint --help` imports pandas", "no", "yes" if imported else "no", not imported)
