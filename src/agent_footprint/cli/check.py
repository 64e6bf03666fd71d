from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FootprintError
from ..escaping import printable
from .common import PATH, captures_argument, despite_a_closed_pipe, prices_option, read, say

if TYPE_CHECKING:
    from ..analysis.profile import Profile


@click.command("check")
@captures_argument
@click.option("--budget", metavar="FILE", type=PATH, help="A TOML file of limits to enforce.")
@click.option("--write-budget", metavar="FILE", type=PATH, help="Write a starting budget that this input meets.")
@prices_option
def command(captures: tuple[Path, ...], budget: Path | None, write_budget: Path | None, prices: Path | None) -> None:
    """Check integrity, credentials and budgets, for CI.

    Takes captures and probe reports. Exits 1 if a check fails.
    """
    from ..analysis.checks import faults
    from ..phrases import counted

    profile = read(captures, prices)
    failures, passed = faults(profile), _checked(profile)
    if write_budget:
        _write_budget(profile, write_budget)
    if budget:
        from ..analysis.budget import check_budget

        verdict = check_budget(profile, budget)
        failures += verdict.failures
        passed.append(f"{counted(verdict.limits, 'limit')} met")
        for note in verdict.notes:
            say(f"note: {note}")
    with despite_a_closed_pipe():  # the exit code is the verdict, whether or not anyone reads on
        for failure in failures:
            click.echo(f"FAIL {printable(failure)}")
        if not failures:
            click.echo(f"ok: {'; '.join(passed)}")
    if failures:
        raise SystemExit(1)


def _checked(profile: "Profile") -> list[str]:
    from ..phrases import counted

    if not profile.extracts:
        return ["the probe's verdict is PASS", "its captures are not beside it"]
    requests = profile.requests
    counts = {
        "unchanged": requests["proxy_integrity"].sum(),
        "not verifiable": requests["proxy_integrity"].isna().sum(),
        "cancelled by the client": (requests["outcome"] == "cancelled").sum(),
    }
    details = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return [counted(len(requests), "request") + (f" ({details})" if details else ""), "no unexpected credential"]


def _write_budget(profile: "Profile", path: Path) -> None:
    from ..analysis.starting_budget import starting_budget

    text = starting_budget(profile)
    try:
        with path.open("x", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except FileExistsError:
        raise FootprintError(f"{path}: already exists; remove it or choose another name") from None
    say(f"wrote {path}")
