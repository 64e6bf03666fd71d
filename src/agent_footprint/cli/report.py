from pathlib import Path
from typing import TYPE_CHECKING

import click

from .common import PATH, captures_argument, prices_option, read, refuse_to_overwrite, say

if TYPE_CHECKING:
    from ..analysis.profile import Profile


@click.command("report")
@captures_argument
@click.option("--html", metavar="FILE", type=PATH, help="Also write a report that works offline in a browser.")
@click.option("--include-text", is_flag=True, help="Put outputs and file names in the HTML report.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--follow", is_flag=True, help="Keep the report current while the capture grows.")
@prices_option
def command(
    captures: tuple[Path, ...], html: Path | None, include_text: bool, as_json: bool, follow: bool, prices: Path | None
) -> None:
    """Print the summary to read first.

    Takes captures, probe reports and lifecycle matrices.
    """
    if include_text and not html:
        raise click.UsageError("--include-text goes with --html")
    if follow and (html or as_json):
        raise click.UsageError("--follow shows the terminal report; leave out --html and --json")
    if follow:
        from ..render.console import new_console
        from ..render.follow import follow_report

        follow_report(captures, prices, new_console())
        return
    if len(captures) == 1 and not html and _print_matrix(captures[0], as_json):
        return
    profile = read(captures, prices)
    if html:
        from ..render.html import write_html

        refuse_to_overwrite(html, profile)
        write_html(profile, html, include_text=include_text)
        say(f"wrote {html}")
    _print_profile(profile, as_json)


def _print_profile(profile: "Profile", as_json: bool) -> None:
    from ..analysis.summary import summarise
    from ..render.console import new_console
    from ..render.exports import json_text
    from ..render.terminal import print_findings, print_report

    if as_json:
        click.echo(
            json_text(summarise(profile) | {"probes": [report.model_dump(mode="json") for report in profile.probes]})
        )
    elif profile.probes:
        from ..render.probe import print_probe

        console = new_console()
        for report in profile.probes:
            print_probe(report, console)
        if profile.extracts or len(profile.findings):
            print_findings(summarise(profile), console)
    else:
        print_report(profile, new_console())


def _print_matrix(path: Path, as_json: bool) -> bool:
    """False if `path` is no lifecycle matrix, nor a folder with one."""
    from ..analysis.inputs import report_data

    path = path / "matrix.json" if path.is_dir() else path
    if (data := report_data(path)) is None:
        return False
    from ..formats.lifecycle_matrix import is_matrix, load_matrix
    from ..render.console import new_console
    from ..render.exports import json_text
    from ..render.matrix import print_matrix

    if not is_matrix(data):
        return False
    matrix = load_matrix(path)
    if as_json:
        click.echo(json_text(matrix.model_dump(mode="json")))
    else:
        print_matrix(matrix, new_console())
    return True
