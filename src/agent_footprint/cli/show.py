from pathlib import Path

import click

from ..errors import FootprintError
from .common import captures_argument, read

_ORDINAL = click.IntRange(min=1)


@click.command("show")
@captures_argument
@click.option("--conversation", metavar="C", help="Its name, or the start of it. Needed where there are several.")
@click.option("--request", metavar="N", type=_ORDINAL, help="That request's whole context [default: the last].")
@click.option("--diff", is_flag=True, help="Only what changed since the request before.")
@click.option("--call", metavar="N", type=_ORDINAL, help="That call's arguments and output.")
@click.option("--tool", metavar="NAME", help="That tool's definition.")
@click.option("--client", metavar="NAME", help="Only what this client sent.")
def command(
    captures: tuple[Path, ...],
    conversation: str | None,
    request: int | None,
    diff: bool,
    call: int | None,
    tool: str | None,
    client: str | None,
) -> None:
    """Print the text that the model read.

    Shows a request, a call or a tool's definition. The numbers are the tables' request_ordinal and call_ordinal.
    """
    from ..analysis import lookup
    from ..render import show
    from ..render.console import new_console
    from ..render.show_difference import show_difference

    if [request is not None or diff, call is not None, tool is not None].count(True) > 1:
        raise click.UsageError("give only one of --request (with or without --diff), --call and --tool")
    profile, console = read(captures), new_console()
    session = profile.session
    steps = [step for step in profile.steps if client in (None, step.request.client)]
    if not steps:
        raise FootprintError("there is no model request to show" + (f" from the client {client!r}" if client else ""))
    if conversation or tool is None:
        steps = lookup.conversation_steps(steps, conversation)
    if tool is not None:
        show.show_definitions(session, lookup.find_definitions(steps, tool), console)
    elif call is not None:
        show.show_call(session, lookup.find_call(steps, call), console)
    elif diff:
        step = lookup.find_request(steps, request)
        show_difference(session, step, step.baseline, profile.caches[profile.steps.index(step)], console)
    else:
        show.show_request(session, lookup.find_request(steps, request), console)
