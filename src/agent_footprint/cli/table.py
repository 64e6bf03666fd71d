import sys
from pathlib import Path

import click

from ..errors import FootprintError, require_extra
from .common import PATH, prices_option, read, refuse_to_overwrite, say
from .options import Filters, input_options

_TABLES = ("requests", "outputs", "calls", "tools", "context", "instructions", "conversations", "findings")
_FORMATS = {".txt": "text", ".csv": "csv", ".json": "json", ".parquet": "parquet", ".md": "markdown"}


@click.command("table")
@click.argument("name", metavar="NAME", type=click.Choice(_TABLES))
@input_options
@click.option(
    "--format", "format_name", type=click.Choice(list(_FORMATS.values())), help="Default: by FILE's suffix, or text."
)
@click.option("-o", "--output", metavar="FILE", type=PATH, help="Write here, not to stdout.")
@click.option("--columns", metavar="A,B,...", help="Only these columns, in this order.")
@prices_option
def command(
    name: str,
    captures: tuple[Path, ...],
    filters: Filters,
    format_name: str | None,
    output: Path | None,
    columns: str | None,
    prices: Path | None,
) -> None:
    """Print one table.

    NAME is requests, outputs, calls, tools, context, instructions, conversations or findings. With no CAPTURE, it
    reads the clients' own session logs.
    """
    from ..render.exports import write_table

    format_name = format_name or _FORMATS.get(output.suffix.lower() if output else "", "text")
    if format_name == "parquet":
        require_extra("parquet", "pyarrow", "the parquet format")
        if not output and sys.stdout.isatty():
            raise FootprintError("parquet is a binary format: give -o FILE")
    profile = read(captures, prices, filters.selection(captures))
    if profile.probes and not profile.extracts and name != "findings":
        say("warning: the probe's captures are not beside its report, so this table is empty")
    refuse_to_overwrite(output, profile)
    table = getattr(profile, name)
    if columns:
        chosen = list(dict.fromkeys(column.strip() for column in columns.split(",")))
        if unknown := [column for column in chosen if column not in table.columns]:
            raise FootprintError(f"{name} has no column {unknown[0]!r}; it has {', '.join(table.columns)}")
        table = table[chosen]
    with click.open_file(output or "-", "wb") as out:
        write_table(table, format_name, out)
