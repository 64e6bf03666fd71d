"""`footprint serve`"""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..escaping import printable

if TYPE_CHECKING:
    from ..harness.endpoint import ServedExchange


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8123, show_default=True, help="0 takes a free one.")
@click.option("--scenario", type=click.Path(path_type=Path), metavar="FILE", help="TOML steps of tool calls and texts.")
def command(port: int, scenario: Path | None) -> None:
    """Run a scripted model endpoint on loopback.

    It speaks Responses, Chat Completions, Anthropic Messages and Gemini, and prints its URL. With no scenario it
    answers every request with a short text.
    """
    from ..formats.endpoint_scenario import load_endpoint_scenario
    from ..harness.endpoint import Endpoint
    from ..harness.endpoint.scenario import script_of

    if scenario is None:
        endpoint = Endpoint(port=port, max_requests=None, on_end=_log)
    else:
        plan = load_endpoint_scenario(scenario)
        endpoint = Endpoint(script_of(plan), port=port, max_requests=plan.max_requests, models=plan.models, on_end=_log)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with endpoint:
        click.echo(endpoint.url)
        click.echo("The model is scripted and its usage figures are made up. Ctrl-C stops it.", err=True)
        while not stop.wait(0.2):  # a wait with no timeout keeps Ctrl-C out on Windows
            pass


def _log(served: "ServedExchange") -> None:
    # The query may hold a key.
    line = f"{served.status or '---'} {served.method} {served.path.partition('?')[0]}"
    if served.incoming and served.answer:
        incoming, answer = served.incoming, served.answer
        place: str = incoming.kind
        if incoming.kind == "turn":
            place = f"conversation {incoming.conversation}, turn {incoming.turn + 1}"
        called = ", ".join(call.name for call in answer.calls)
        line += f"  {place}: {called or answer.whole_text[:80] or 'nothing'}"
    if served.hung_up:
        line += " (the client left)"
    click.echo(printable(line), err=True)
