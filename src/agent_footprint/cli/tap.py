"""`footprint tap`"""

from pathlib import Path

import click


@click.command("tap", context_settings={"allow_interspersed_args": False})
@click.option(
    "--log",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON Lines file that each frame is appended to.",
)
@click.argument("server", nargs=-1, required=True, type=click.UNPROCESSED)
def command(log: Path, server: tuple[str, ...]) -> None:
    """Log a stdio MCP server's traffic, unchanged.

    It exits with the server's exit code. Put it in front of the server's command in a client's config:

    \b
    footprint tap --log FILE -- SERVER ARGS...
    """
    from ..harness import tap

    raise SystemExit(tap.run(log, server))
