from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..model import GROUPINGS
from .common import PATH, prices_option, refuse_to_overwrite, say, show_progress, warn
from .options import Filters, input_options

if TYPE_CHECKING:
    from ..analysis.query import Query
    from ..wire.values import Json


@click.command("report")
@input_options
@click.option("--by", type=click.Choice(GROUPINGS), help="Totals and cost in groups.")
@click.option("--html", metavar="FILE", type=PATH, help="Also write a report that works offline in a browser.")
@click.option("--include-text", is_flag=True, help="Put outputs and file names in the HTML report.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--follow", is_flag=True, help="Keep the report current while the input grows.")
@prices_option
def command(
    captures: tuple[Path, ...],
    filters: Filters,
    by: str | None,
    html: Path | None,
    include_text: bool,
    as_json: bool,
    follow: bool,
    prices: Path | None,
) -> None:
    """Print the summary to read first.

    Takes captures, session logs, probe reports and lifecycle matrices. With no CAPTURE, it reads the clients' own
    session logs from the last 7 days.
    """
    from ..analysis.query import query_of
    from ..render.console import new_console
    from ..session.memory import kept_until_exit

    if include_text and not html:
        raise click.UsageError("--include-text goes with --html")
    if follow and (html or as_json):
        raise click.UsageError("--follow shows the terminal report; leave out --html and --json")
    selection = filters.selection(captures)
    if follow:
        from ..render.follow import follow_report

        follow_report(captures or None, prices, selection, by, new_console())
        return
    if len(captures) == 1 and not html and _print_matrix(captures[0], as_json):
        return
    query = query_of(captures or None, prices, selection, say)
    with kept_until_exit():
        summary = _with_html(query, by, html, include_text) if html else query.summary(by, show_progress)
    warn(summary["warnings"])
    if html:
        say(f"wrote {html}")
    again = ["footprint", "report", *map(str, captures), *filters.arguments()]
    if prices:
        again += ["--prices", str(prices)]
    _print_summary(summary, query, as_json, [] if filters.conversation else again)


def _with_html(query: "Query", by: str | None, html: Path, include_text: bool) -> "Json":
    from ..analysis.summary import summarise
    from ..render.html.shared_file import write_html

    profile = query.profile(progress=show_progress)
    refuse_to_overwrite(html, profile)
    write_html(profile, html, query.inputs.probe_folders, include_text=include_text)
    return summarise(profile, by)


def _print_summary(summary: "Json", query: "Query", as_json: bool, again: list[str]) -> None:
    from ..render.console import json_text, new_console
    from ..render.findings import print_findings
    from ..render.terminal import print_report

    probes, console = query.inputs.probes, new_console()
    if as_json:
        click.echo(json_text(summary | {"probes": [report.model_dump(mode="json") for report in probes]}))
    elif probes and "by" not in summary:
        from ..render.probe import print_probe

        for report in probes:
            print_probe(report, console)
        if summary["captures"] or summary["findings"]:
            print_findings(summary, console)
    else:
        print_report(summary, console, again)


def _print_matrix(path: Path, as_json: bool) -> bool:
    """False if `path` is no lifecycle matrix, nor a folder with one."""
    from ..analysis.inputs import report_data

    path = path / "matrix.json" if path.is_dir() else path
    if (data := report_data(path)) is None:
        return False
    from ..formats.lifecycle_matrix import is_matrix, load_matrix
    from ..render.console import json_text, new_console
    from ..render.matrix import print_matrix

    if not is_matrix(data):
        return False
    matrix = load_matrix(path)
    if as_json:
        click.echo(json_text(matrix.model_dump(mode="json")))
    else:
        print_matrix(matrix, new_console())
    return True
