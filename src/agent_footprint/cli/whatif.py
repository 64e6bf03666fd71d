from pathlib import Path

import click

from .common import prices_option, read
from .options import Filters, input_options


@click.command("whatif")
@input_options
@click.option("--without", metavar="PATTERN", multiple=True, help="Leave out tools or servers that were never called.")
@click.option("--cap-output", metavar="TOKENS", type=int, help="Cut each tool output to this size.")
@click.option("--mask-after", metavar="REQUESTS", type=int, help="Hide each output once so many requests showed it.")
@click.option("--compact-at", metavar="TOKENS", type=int, help="Summarise a context that grows past this size.")
@click.option("--cache-lifetime", type=click.Choice(["5m", "1h"]), help="Buy the prompt cache for this long.")
@click.option("--model", metavar="NAME", help="Send every request to this model.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@prices_option
def command(
    captures: tuple[Path, ...],
    filters: Filters,
    without: tuple[str, ...],
    cap_output: int | None,
    mask_after: int | None,
    compact_at: int | None,
    cache_lifetime: str | None,
    model: str | None,
    as_json: bool,
    prices: Path | None,
) -> None:
    """Price the same work again under some changes.

    Cache breaks and summaries that a change causes are charged, so a saving can be negative. It assumes that the model
    would have acted the same. With no CAPTURE, it reads the clients' own session logs from the last 7 days.
    """
    from ..analysis.whatif.changes import Changes
    from ..render.console import json_text, new_console
    from ..session.memory import seldom_collecting

    changes = Changes(without, cap_output, mask_after, compact_at, cache_lifetime, model)
    profile = read(captures, prices, filters.selection(captures))
    from ..analysis.whatif.result import whatif
    from ..render.whatif import print_whatif

    with seldom_collecting():
        result = whatif(profile, changes).to_dict()
    if as_json:
        click.echo(json_text(result))
    else:
        print_whatif(result, new_console())
