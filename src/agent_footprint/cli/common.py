"""What the commands that read captures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FootprintError
from ..escaping import printable

if TYPE_CHECKING:
    from ..analysis.loading import Progress
    from ..analysis.run import Run

PATH = click.Path(path_type=Path)
captures_argument = click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True, type=PATH)
prices_option = click.option("--prices", metavar="FILE", type=PATH, help="A TOML file that overrides the price list.")

_PROGRESS_FROM_BYTES = 100 << 20


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def read(captures: Sequence[Path], prices: Path | None = None) -> "Run":
    from ..analysis.run import read_run

    run = read_run(captures, prices=prices, progress=_progress)
    for warning in run.warnings:
        say(f"warning: {warning}")
    return run


def refuse_to_overwrite(output: Path | None, run: "Run") -> None:
    if output and output.exists() and any(output.samefile(parsed.path) for parsed in run._files):
        raise FootprintError(f"{output}: this is one of the captures; choose another file to write")


@contextmanager
def _progress(total: int) -> Iterator["Progress | None"]:
    if total < _PROGRESS_FROM_BYTES:
        yield None
        return
    from rich.progress import Progress as Bar

    from ..render.console import new_console

    console = new_console(stderr=True)
    if not console.is_terminal:
        console.print(f"reading about {total >> 20:,} MiB")
        yield None
        return
    with Bar(console=console, transient=True) as bar:
        task = bar.add_task("reading", total=total)
        yield lambda size: bar.advance(task, size)
