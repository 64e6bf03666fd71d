"""What the commands that read captures share."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FootprintError
from ..escaping import printable

if TYPE_CHECKING:
    from ..analysis.profile import Profile
    from ..session.extracts import Progress
    from ..session.selection import Selection

PATH = click.Path(path_type=Path)
captures_argument = click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True, type=PATH)
prices_option = click.option("--prices", metavar="FILE", type=PATH, help="A TOML file that overrides the price list.")

_PROGRESS_FROM_BYTES = 20 << 20


def say(message: str) -> None:
    with despite_a_closed_pipe(stderr=True):
        click.echo(printable(message), err=True)


@contextmanager
def despite_a_closed_pipe(*, stderr: bool = False) -> Iterator[None]:
    """If the stream's reader has left, as `head` does, drop what is written to it and carry on."""
    try:
        yield
    except BrokenPipeError:
        # Python flushes the stream again as it exits, and would fail with a code of its own.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if stderr else sys.stdout).fileno())


def read(captures: Sequence[Path], prices: Path | None = None, selection: "Selection | None" = None) -> "Profile":
    """With no captures, the clients' own logs."""
    from ..analysis.query import query_of

    profile = query_of(captures or None, prices, selection, say).profile(progress=show_progress)
    warn(profile.warnings)
    return profile


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def refuse_to_overwrite(output: Path | None, profile: "Profile") -> None:
    if output and output.exists() and any(output.samefile(extract.path) for extract in profile.extracts):
        raise FootprintError(f"{output}: this is one of the captures; choose another file to write")


@contextmanager
def show_progress(total: int) -> Iterator["Progress | None"]:
    if total < _PROGRESS_FROM_BYTES:
        yield None
        return
    from rich.progress import Progress as Bar

    from ..render.console import new_console

    console = new_console(stderr=True)
    if not console.is_terminal:
        say(f"reading about {total >> 20:,} MiB")
        yield None
        return
    with Bar(console=console, transient=True) as bar:
        task = bar.add_task("reading", total=total)
        yield lambda size: bar.advance(task, size)
