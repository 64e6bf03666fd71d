from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FootprintError
from ..escaping import printable
from ..phrases import counted
from .common import PATH, captures_argument, despite_a_closed_pipe, prices_option, read, say

if TYPE_CHECKING:
    from ..analysis.profile import Profile


@click.command("check")
@captures_argument
@click.option("--budget", metavar="FILE", type=PATH, help="A TOML file of limits to enforce.")
@click.option("--write-budget", metavar="FILE", type=PATH, help="Write a starting budget that this input meets.")
@click.option("--strict", is_flag=True, help="Also fail on a loss that the server's author could avoid.")
@click.option("--check-losses", is_flag=True, help="Forbid losses where the budget has no `allowed_losses`.")
@prices_option
def command(
    captures: tuple[Path, ...],
    budget: Path | None,
    write_budget: Path | None,
    strict: bool,
    check_losses: bool,
    prices: Path | None,
) -> None:
    """Check integrity, credentials, budgets and losses, for CI.

    Takes captures and probe reports. Exits 1 if a check fails.
    """
    from ..analysis.checks import faults, inconclusive
    from ..analysis.loss_totals import servers_losses

    if check_losses and not budget:
        raise click.UsageError("--check-losses needs --budget; without one, use --strict")
    profile = read(captures, prices)
    failures, passed = faults(profile), _checked(profile)
    losses = servers_losses(profile) if strict else []
    if write_budget and inconclusive(profile):
        failures.append(f"{write_budget} was not written, as the figures of an inconclusive probe make no budget")
    elif write_budget:
        _write_budget(profile, write_budget)
    if budget:
        from ..analysis.budget import check_budget

        verdict = check_budget(profile, budget, prices=prices, check_losses=check_losses)
        failures += verdict.failures
        passed.append(f"{counted(verdict.limits, 'limit')} met")
        losses = [loss for loss in losses if loss not in verdict.losses]
        if verdict.unchecked_losses and not strict:
            passed.append(f"losses not checked: {verdict.unchecked_losses:,}")
        elif verdict.checks_losses:
            passed.append("no new loss")
        if verdict.not_run:
            say(f"note: not run, so not checked: {', '.join(verdict.not_run)}")
            passed.append(f"not run: {', '.join(verdict.not_run)}")
        for note in verdict.notes:
            say(f"note: {note}")
    if strict:
        failures += [f"{loss.rule}: {loss.sentence}" for loss in losses]
        passed.append("no avoidable loss" if profile.probes else "no server's result is marked as cut")
    with despite_a_closed_pipe():  # the exit code is the verdict, whether or not anyone reads on
        for failure in failures:
            click.echo(f"FAIL {printable(failure)}")
        if not failures:
            click.echo(f"ok: {'; '.join(passed)}")
    if failures:
        raise SystemExit(1)


def _checked(profile: "Profile") -> list[str]:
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
