from pathlib import Path

import click

from ..errors import FootprintError
from .common import read
from .options import Filters, input_options

_ORDINAL = click.IntRange(min=1)


@click.command("show")
@input_options
@click.option("--request", metavar="N", type=_ORDINAL, help="That request's whole context [default: the last].")
@click.option("--diff", is_flag=True, help="Only what changed since the request before.")
@click.option("--call", metavar="N", type=_ORDINAL, help="That call's arguments and output.")
@click.option("--tool", metavar="NAME", help="That tool's definition. For a probe, also what its server sent.")
def command(
    captures: tuple[Path, ...], filters: Filters, request: int | None, diff: bool, call: int | None, tool: str | None
) -> None:
    """Print the text that the model read.

    Shows a request, a call or a tool's definition. The numbers are the tables' request_ordinal and call_ordinal.
    With no CAPTURE, it reads the clients' own session logs.
    """
    from ..analysis import lookup
    from ..render import show
    from ..render.console import new_console
    from ..render.show_difference import show_difference

    if [request is not None or diff, call is not None, tool is not None].count(True) > 1:
        raise click.UsageError("give only one of --request (with or without --diff), --call and --tool")
    if tool is not None and len(captures) == 1 and _show_probed_tool(captures[0], tool, filters.client):
        return
    profile, console = read(captures, selection=filters.selection(captures)), new_console()
    session, steps = profile.session, profile.steps
    if not steps:
        raise FootprintError("there is no model request to show")
    if tool is not None:
        show.show_definitions(session, lookup.find_definitions(steps, tool), console)
        return
    steps = lookup.conversation_steps(steps, filters.conversation)
    if call is not None:
        show.show_call(session, lookup.find_call(steps, call, session.steps), console)
    elif diff:
        step = lookup.find_request(steps, request)
        show_difference(session, step, step.baseline, profile.caches[profile.steps.index(step)], console)
    else:
        show.show_request(session, lookup.find_request(steps, request), console)


def _show_probed_tool(path: Path, name: str, client: str | None) -> bool:
    """False if `path` is no probe, or if the tool is a client's own."""
    from ..analysis.inputs import sort_inputs

    probes = sort_inputs([path]).probes
    if not probes:
        return False
    from ..probe.side_by_side import passages
    from ..render.console import new_console
    from ..render.probe_show import show_passages

    found = passages(probes[0], path if path.is_dir() else path.parent, name, client)
    show_passages(found, new_console())
    return bool(found)
