import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from ..errors import FootprintError
from ..escaping import printable
from .common import read
from .view import announce, no_open_option, wait_for_ctrl_c


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    "capture",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The capture to write: FILE.flow, or FILE.flow.zst to compress it.",
)
@click.option("--upstream", metavar="URL", help="Send the client to this endpoint, and not to its own.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The proxy's port [default: any].")
@click.option(
    "--auth",
    type=click.Choice(["flag", "block", "allow"]),
    help="What to do with a credential [default: allow, or flag for a loopback upstream].",
)
@click.option(
    "--keep-header",
    "kept_headers",
    multiple=True,
    metavar="NAME",
    help="Also save this header's value, or with ?NAME a query parameter's. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace the capture if it exists.")
@click.option("--view", is_flag=True, help="Watch the recording in a browser, as `footprint view` would show it.")
@no_open_option
@click.argument("client", nargs=-1, type=click.UNPROCESSED, metavar="[-- CLIENT ARGS...]")
def command(
    capture: Path,
    upstream: str | None,
    port: int,
    auth: str | None,
    kept_headers: tuple[str, ...],
    force: bool,
    view: bool,
    no_open: bool,
    client: tuple[str, ...],
) -> None:
    """Record a client's model requests, then print the summary.

    The client keeps its own login, upstream and settings. Without a client, this prints how to point one at the
    proxy, and records until Ctrl-C.

    \b
    footprint record -o run.flow -- codex
    footprint record -o run.flow -- python my_agent.py
    """
    from ..clients.base.upstream import Upstream
    from ..recording.recorder import Recorder

    if no_open and not view:
        raise click.UsageError("--no-open goes with --view")
    recorder = Recorder(capture, None if upstream is None else Upstream.parse(upstream), client, _say)
    with ExitStack() as running:
        on_start = partial(_start_viewer, capture, not no_open, running) if view else None
        code = recorder.run(port=port, auth=auth, force=force, kept_headers=kept_headers, on_start=on_start)
        if recorder.requests and recorder.capture.is_file():
            _summarise(recorder.capture)
            # A person may still be reading. A script has nobody to press Ctrl-C.
            if view and client and sys.stdin.isatty() and sys.stdout.isatty():
                wait_for_ctrl_c()
    raise SystemExit(code)


def _start_viewer(capture: Path, opens: bool, running: ExitStack) -> None:
    from ..analysis.inputs import Inputs
    from ..analysis.query import Query
    from ..viewer.analyst import Analyst
    from ..viewer.server import Viewer

    viewer = running.enter_context(Viewer())
    viewer.answer_with(Analyst(Query(Inputs([capture])), [capture]))
    announce(viewer.url, opens=opens)


def _say(message: str) -> None:
    click.echo(f"footprint: {printable(message, keep_lines=True)}", err=True)


def _summarise(capture: Path) -> None:
    from ..analysis.summary import summarise
    from ..render.console import new_console
    from ..render.terminal import print_report

    try:
        print_report(summarise(read((capture,))), new_console(stderr=True))
    except FootprintError as error:  # the exit code stays the client's
        _say(str(error))
