import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import click

from .common import prices_option, say, show_progress, warn
from .options import Filters, input_options

no_open_option = click.option("--no-open", is_flag=True, help="Print the viewer's URL, and open no browser.")


@click.command("view")
@input_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Listen here [default: any port].")
@no_open_option
@prices_option
def command(captures: tuple[Path, ...], filters: Filters, port: int, no_open: bool, prices: Path | None) -> None:
    """Look inside the context in a browser, live.

    Serves captures, session logs or a probe on loopback until Ctrl-C, and shows new requests as they end. With no
    CAPTURE, it reads the clients' own session logs from the last 7 days. The first line of output is the URL, and
    whoever has it on this machine can read the prompts.
    """
    from ..cache_folder import index_path
    from ..session.memory import seldom_collecting
    from ..viewer.server import Viewer

    # Logs that were read before will hardly be refused now, so the browser can load the page while we read them.
    opens_early = not captures and index_path().exists()
    with Viewer(port) as viewer:
        if opens_early:
            announce(viewer.url, opens=not no_open)
        with seldom_collecting():
            from ..analysis.query import query_of
            from ..viewer.analyst import Analyst

            analyst = Analyst(query_of(captures or None, prices, filters.selection(captures), say), captures or None)
            warnings = analyst.prepare(show_progress)
        viewer.answer_with(analyst)
        if not opens_early:
            announce(viewer.url, opens=not no_open)
        warn(warnings)
        wait_for_ctrl_c()


def announce(url: str, *, opens: bool) -> None:
    click.echo(url)
    # Without a screen, Python would start a text browser on the terminal that we, or a client, are using.
    has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if opens and has_screen:
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers do not return


def wait_for_ctrl_c() -> None:
    with suppress(KeyboardInterrupt):
        say("the viewer is running; Ctrl-C stops it")
        while True:
            time.sleep(0.2)  # a signal that lands in another thread is noticed only when this one wakes
