"""A probe report in a terminal: the verdict, what went missing on the way to the model, then the figures."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from ..escaping import printable
from ..phrases import counted
from .console import safe
from .probe_notes import highlights, loss_lines
from .probe_tables import figures

if TYPE_CHECKING:
    from ..formats.probe_report import Report, Row

_MAX_HIGHLIGHTS = 8
LOST = "Lost on the way to the model"
WHY_NOT_PASSED = "Why it did not pass"
ALSO = "Also on the way"
TO_EVERY_SERVER = "What these clients do to every server"


def print_probe(report: "Report", console: Console, *, strict: bool = False) -> None:
    rows = report.distinct_rows()
    fails_strictly = strict and report.harness_status == "PASS" and bool(report.avoidable_losses())
    _print_verdict(report, console, failed=fails_strictly)
    _print_list(WHY_NOT_PASSED, list(problems(report)), "red", console)
    if strict:  # a repetition may lose what its pilot did not
        _print_list(LOST, loss_lines(report.rows, unavoidable=False, every_name=True), "red", console)
    else:
        _print_list(LOST, _first_few(loss_lines(rows, unavoidable=False)), "yellow", console)
    _print_list(ALSO, _first_few(highlights(rows)), "yellow", console)
    _print_list(TO_EVERY_SERVER, _first_few(loss_lines(rows, unavoidable=True)), "dim", console)
    for line in figures(rows, console.width):
        console.print(line)
    if note := price_note(report):
        console.print(Text(f"\n{printable(note)}", "dim"))


def price_note(report: "Report") -> str | None:
    if report.money:
        price = f"~${report.money.estimated_input_usd:,.2f} at the list price of {', '.join(report.money.price_models)}"
        return f"Nothing was billed. The input of these runs would cost {price}."
    unpriced = [row.model for row in report.distinct_rows() if row.model and _lacks_price(row)]
    if report.format_version and unpriced:
        names = ", ".join(dict.fromkeys(unpriced))
        return f"Nothing was billed. No price is known for {names}; --price-model names one."
    return None


def _lacks_price(row: "Row") -> bool:
    return row.estimated_input_tokens is not None and not row.price_model


def runs_in_words(report: "Report", *, failed: bool = False) -> str:
    """What follows the verdict. With `failed`, it passed but for `--strict`."""
    passed, requests = sum(row.passed for row in report.rows), sum(len(row.requests) for row in report.rows)
    clients = ", ".join(dict.fromkeys(f"{row.client} {row.client_version or ''}".strip() for row in report.rows))
    summary = f"{passed} of {counted(len(report.rows), 'run')} passed, {counted(requests, 'request')}"
    if failed:
        summary = f"--strict found losses in {counted(sum(map(_has_lost, report.rows)), 'run')} of {len(report.rows)}"
    return f"{summary}: {clients}" if clients else summary


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_HIGHLIGHTS
    return [*lines[:_MAX_HIGHLIGHTS], f"and {more} more, in the report"] if more > 0 else lines


def _print_verdict(report: "Report", console: Console, *, failed: bool) -> None:
    status = "FAIL" if failed else report.harness_status
    verdict = (status, "bold green" if status == "PASS" else "bold red")
    console.print(Text.assemble(verdict, "  ", printable(runs_in_words(report, failed=failed))))
    console.print(
        Text("The client was real and the model was scripted. Bytes are measured; ~ marks an estimate.", "dim")
    )


def _has_lost(row: "Row") -> bool:
    return any(not loss.unavoidable for loss in row.losses)


def problems(report: "Report") -> Iterator[str]:
    yield from report.problems
    if report.format_version is None:  # the published report gives no words
        if report.source_unchanged is False:
            yield "the server's source changed during the probe"
        if report.build_unchanged is False:
            yield "the server's build changed during the probe"
    found = ((row, problem) for row in report.rows for problem in row.problems)
    yield from dict.fromkeys(f"{row.variant}: {problem}" for row, problem in found)


def _print_list(title: str, lines: Sequence[str], colour: str, console: Console) -> None:
    if not lines:
        return
    console.print(Text(f"\n{title}", "bold"))
    for line in lines:
        for number, part in enumerate(safe(line).wrap(console, max(console.width - 4, 10), overflow="fold")):
            part.rstrip()
            console.print(Text.assemble("    " if number else ("  • ", colour), part))
