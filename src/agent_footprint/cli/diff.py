from pathlib import Path

import click

from .common import PATH, prices_option, read


@click.command("diff")
@click.argument("before", type=PATH)
@click.argument("after", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@prices_option
def command(before: Path, after: Path, as_json: bool, markdown: bool, prices: Path | None) -> None:
    """Show what changed, by tool and by category.

    BEFORE and AFTER are captures or probe reports.
    """
    from ..analysis.diff import diff
    from ..render.console import json_text, new_console
    from ..render.diff import markdown_diff, print_diff

    if as_json and markdown:
        raise click.UsageError("give either --json or --markdown")
    changes = diff(read([before], prices), read([after], prices))
    if as_json:
        click.echo(json_text(changes))
    elif markdown:
        click.echo(markdown_diff(changes), nl=False)
    else:
        print_diff(changes, new_console())
