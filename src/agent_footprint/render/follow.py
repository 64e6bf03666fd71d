"""The terminal report, redrawn while its captures grow."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

from ..analysis.summary import summarise
from ..analysis.watch import Watch
from ..session.selection import Selection
from ..wire.values import Json
from .console import new_console, safe
from .terminal import print_report

_POLL_SECONDS = 0.5
_HINT = "following; Ctrl-C stops"


def follow_report(
    paths: Sequence[Path] | None, prices: Path | None, selection: Selection, by: str | None, console: Console
) -> None:
    """Runs until Ctrl-C. Where the output is no terminal, each new report follows the last."""
    watch = Watch(paths, prices, selection)
    absent = "".join(f"waiting for {path}; " for path in paths or () if not path.exists())
    new_console(stderr=True).print(safe(absent + _HINT, "dim"))
    with suppress(KeyboardInterrupt):
        while True:
            started = time.monotonic()
            if profile := watch.poll():
                _draw(summarise(profile, by), console)
            # On a large capture, leave most of the time to the agent that is being recorded.
            time.sleep(max(_POLL_SECONDS, 2 * (time.monotonic() - started)))


def _draw(summary: Json, console: Console) -> None:
    if not console.is_terminal:
        print_report(summary, console)
        console.print()
        return
    with console.capture() as whole:
        print_report(summary, console)
    with console:  # one write, so the screen does not flicker
        console.clear()
        for line in whole.get().splitlines()[: max(console.height - 2, 1)]:  # the top is what matters
            console.print(Text.from_ansi(line))
        console.print(safe(_HINT, "dim"))
