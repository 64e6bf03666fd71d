"""`footprint view` in a real Chromium: its first screen on many sessions, and its work in a long conversation."""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

from mitmproxy.io import FlowWriter
from mitmproxy.io.har import request_to_flow
from playwright.sync_api import Browser, Page, sync_playwright

from .chain import har_entry
from .log_sessions import claude_turns, write_logs
from .results import Row
from .timing import FOOTPRINT, measure

_LONGEST_WAIT_MS = 300_000
_TRIALS = 9
_PAUSE_SECONDS = 2  # between new requests, as a model takes
_SETTLE_SECONDS = 1  # opening or closing a window keeps Chromium busy for a while, which would slow either side
_FIRST_SCREEN = "() => ['.tile', '.entry .figure', '.group', '.findings'].every((part) => document.querySelector(part))"
_REQUEST_SHOWN = """(number) => document.querySelector('h1').textContent === `Request ${number}`
    && document.querySelector('.edits .text') && document.querySelector('.parts .text')"""


def run(quick: bool) -> list[Row]:
    sessions, rounds, turns = (40, 1, 400) if quick else (400, 11, 2000)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory(prefix="footprint-bench-") as name:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        home = Path(name, "home")
        # Only the home that we make may be read.
        with patch.dict(os.environ, PATH=os.environ["PATH"], HOME=str(home), clear=True):
            write_logs(home, sessions)
            rows = [_first_screen(browser, rounds)]
            for kind, suffix, source in (("log", ".jsonl", _log_turns), ("capture", ".flow", _chain_turns)):
                long, short = (
                    _in_conversation(browser, Path(name, f"{length}{suffix}"), source(), length)
                    for length in (turns, turns // 10)
                )
                for work, *seconds in zip(("opening a request", "showing a new one"), long, short, strict=True):
                    rows.append(_row(f"View: {work} in a {kind} of 2,000 turns, against 200", *seconds, limit=2))
    return rows


def _first_screen(browser: Browser, rounds: int) -> Row:
    """From the start of the process until the totals, the conversations and the findings are on the page."""
    report = (FOOTPRINT, "report", "--since", "all")
    measure(*report)  # builds the index
    reports, views = [], []
    for number in range(rounds):
        print(f"timing: the first screen, round {number + 1}", file=sys.stderr)
        time.sleep(_SETTLE_SECONDS)
        reports.append(measure(*report).seconds)
        with _new_page(browser) as page:
            time.sleep(_SETTLE_SECONDS)
            started = time.perf_counter()
            with _viewer("--since", "all") as url:
                page.goto(url, wait_until="commit")
                page.wait_for_function(_FIRST_SCREEN)
                views.append(time.perf_counter() - started)
    target = "View: the first screen on 400 sessions, against a second report"
    return _row(target, median(views), median(reports), limit=1.5)


def _in_conversation(browser: Browser, path: Path, turns: Iterator[bytes], length: int) -> tuple[float, float]:
    """The median time to open a request from the summary, and from a request's end until its text is on the page."""
    print(f"timing: the viewer on {path.name}", file=sys.stderr)
    path.write_bytes(b"".join(islice(turns, length)))
    openings, showings = [], []
    with _viewer(path) as url, _new_page(browser) as page:
        page.goto(url)
        page.wait_for_selector(".treemap")
        summary = page.url
        request = summary.replace("#/?", "#/request?")
        for number in range(length, length // 2, -length // (2 * _TRIALS)):
            time.sleep(_PAUSE_SECONDS / 4)
            started = time.perf_counter()
            page.goto(f"{request}&request={number}")
            page.wait_for_function(_REQUEST_SHOWN, arg=number)
            openings.append(time.perf_counter() - started)
            page.goto(summary)
        page.goto(f"{request}&request=latest")
        for number, turn in enumerate(islice(turns, _TRIALS), length + 1):
            page.wait_for_timeout(1000 * _PAUSE_SECONDS)
            with path.open("ab") as file:
                file.write(turn)
            started = time.perf_counter()
            page.wait_for_function(_REQUEST_SHOWN, arg=number)
            showings.append(time.perf_counter() - started)
    print(f"  opening: {_each(openings)}\n  showing: {_each(showings)}", file=sys.stderr)
    return median(openings), median(showings)


def _log_turns() -> Iterator[bytes]:
    for records in claude_turns():
        yield "".join(f"{json.dumps(record)}\n" for record in records).encode()


def _chain_turns() -> Iterator[bytes]:
    for turn in count():
        entry = har_entry(turn)
        entry["request"] |= {"headers": [], "httpVersion": "HTTP/1.1"}
        entry["response"] |= {"headers": [], "httpVersion": "HTTP/1.1"}
        flow = request_to_flow(entry | {"startedDateTime": "2026-01-01T00:00:00Z", "time": 0})
        flow.request.timestamp_start += turn
        written = io.BytesIO()
        FlowWriter(written).add(flow)
        yield written.getvalue()


@contextmanager
def _viewer(*arguments: object) -> Iterator[str]:
    command = [sys.executable, "-c", FOOTPRINT, "view", "--no-open", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def _new_page(browser: Browser) -> Iterator[Page]:
    with browser.new_context() as context:
        context.set_default_timeout(_LONGEST_WAIT_MS)
        yield context.new_page()


def _row(target: str, ours: float, other: float, *, limit: float) -> Row:
    return Row(target, f"{limit:.2f}×", f"{ours / other:.2f}× ({ours:.2f} s, {other:.2f} s)", ours / other <= limit)


def _each(seconds: list[float]) -> str:
    return ", ".join(f"{each:.2f} s" for each in seconds)
