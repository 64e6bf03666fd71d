"""A summary's findings in the terminal: those that lose nothing first, and apart from them those that do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from ..phrases import dollars, number
from ..wire.values import Json
from .console import grid, heading, print_more, safe, shortened

_SHOWN, _SHOWN_TRADEOFFS = 5, 3
_NAME_WIDTH = 48


class FindingGroup(NamedTuple):
    """Findings under one heading, of which the first few are shown."""

    title: str
    note: str
    findings: list[Json]
    shown: int


def print_findings(summary: Json, console: Console) -> None:
    for title, note, findings, shown in finding_groups(summary):
        heading(console, title, note)
        if summary["conversations"] > 1:
            findings = list(map(_with_conversation, findings))
        _print_some(findings, shown, console)


def finding_groups(summary: Json) -> Iterator[FindingGroup]:
    findings = summary["findings"]
    # What never reached the model has no saving to rank it by, and must not drop off the list for that.
    losses = [each for each in findings if each["wasted_tokens"] is None]
    savings = [each for each in findings if each["wasted_tokens"] is not None]
    lossless = [each for each in savings if each["basis"] == "lossless"]
    tradeoffs = [each for each in savings if each["basis"] != "lossless"]
    yield FindingGroup("What to change", _at_stake(summary) if lossless else _nothing(bool(findings)), lossless, _SHOWN)
    if tradeoffs:
        note = "the model would see less; they overlap, so try them with footprint whatif"
        yield FindingGroup("Tradeoffs", note, tradeoffs, _SHOWN_TRADEOFFS)
    if losses:
        yield FindingGroup("No saving to count", "such as what was lost on the way to the model", losses, _SHOWN)


def is_about_requests(finding: Json) -> bool:
    """Whether it speaks of one conversation's requests by their ordinals."""
    return finding["request_ordinal"] is not None and finding["subject"] == finding["conversation"]


def _with_conversation(finding: Json) -> Json:
    if not is_about_requests(finding):
        return finding
    return finding | {"message": f"{shortened(finding['conversation'], _NAME_WIDTH)}: {finding['message']}"}


def _nothing(has_others: bool) -> str:
    return "no saving above the thresholds that loses nothing" if has_others else "nothing above the thresholds"


def _at_stake(summary: Json) -> str:
    tokens, usd, totals = summary["wasted_tokens"], summary["wasted_usd"], summary["totals"]
    if usd and totals["cost_usd"]:
        return f"together about {dollars(usd)}, {usd / totals['cost_usd']:.0%} of the cost, with nothing lost"
    total = max(totals["estimated_input_tokens"] or 0, totals["reported_input_tokens"] or 0, 1)
    return f"{tokens:,} estimated tokens at stake, {tokens / total:.0%} of the input, with nothing lost"


def _print_some(findings: Sequence[Json], count: int, console: Console) -> None:
    shown = findings[:count]
    if not shown:
        return
    columns = {">tokens": ("wasted_tokens", number), ">cost": ("wasted_usd", dollars)}
    columns = {header: pair for header, pair in columns.items() if any(each[pair[0]] is not None for each in shown)}
    rows = (
        [
            *(safe(words(each[name]), "yellow") for name, words in columns.values()),
            Text("\n").join([safe(each["message"]), safe(each["remedy"], "cyan")]),
        ]
        for each in shown
    )
    console.print(grid([*columns, "finding and remedy"], rows, wrap=["finding and remedy"]))
    print_more(console, len(findings) - count, "findings")
