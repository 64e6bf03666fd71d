"""The terminal report, redrawn while its captures grow."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from ..analysis.watch import Watch
from .console import new_console, safe
from .terminal import print_report

_POLL_SECONDS = 0.5


def follow_report(paths: Iterable[Path], prices: Path | None, console: Console) -> None:
    """Runs until Ctrl-C. Where the output is no terminal, each new report follows the last."""
    watch = Watch(paths, prices)
    new_console(stderr=True).print(safe("following; Ctrl-C stops", "dim"))
    with suppress(KeyboardInterrupt):
        while True:
            started = time.monotonic()
            if run := watch.poll():
                with console:  # one write, so the screen does not flicker
                    console.clear()
                    print_report(run, console)
                    console.print()
            # On a large capture, leave most of the time to the agent that is being recorded.
            time.sleep(max(_POLL_SECONDS, 2 * (time.monotonic() - started)))
