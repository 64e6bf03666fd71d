"""A diff for the terminal, or for a pull request."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console

from ..analysis.diff import CATEGORY_METRICS, TOOL_METRICS, TOTAL_METRICS
from ..phrases import number, qualified
from ..wire.values import Json
from .console import grid, heading, safe
from .exports import markdown_table

_NOTE = "Tokens are estimates unless they are called reported."
_UNCHANGED = "No tool or category changed."
_MARKDOWN_ROWS = 60  # a pull request's comment has a size limit


class _DiffSection(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def print_diff(diff: Json, console: Console) -> None:
    console.print(safe(_NOTE if diff["tools"] or diff["categories"] else _UNCHANGED, "dim"))
    for section in _sections(diff):
        heading(console, section.title)
        console.print(grid(section.headers, section.rows, wrap=section.headers))


def markdown_diff(diff: Json) -> str:
    lines = ["### Context footprint\n\n", f"{_NOTE if diff['tools'] or diff['categories'] else _UNCHANGED}\n"]
    for title, headers, rows in _sections(diff):
        lines += [f"\n**{title}**\n\n", *markdown_table(headers, rows[:_MARKDOWN_ROWS])]
        if len(rows) > _MARKDOWN_ROWS:
            lines.append(f"\n{len(rows) - _MARKDOWN_ROWS} smaller changes are left out.\n")
    return "".join(lines)


def _sections(diff: Json) -> Iterator[_DiffSection]:
    probed = ["client"] * any(entry["variant"] for entry in diff["totals"])
    for title, key, label, metrics in (
        ("By tool", "tools", ["tool"], TOOL_METRICS),
        ("By category", "categories", ["category"], CATEGORY_METRICS),
        ("Totals", "totals", [], TOTAL_METRICS),
    ):
        rows = [row for entry in diff[key] for row in _rows(entry, metrics, bool(probed), changed_only=bool(label))]
        if rows:
            yield _DiffSection(title, [*label, *probed, "figure", ">before", ">after", ">change"], rows)


def _rows(entry: Json, metrics: tuple[str, ...], probed: bool, *, changed_only: bool) -> Iterator[list[str]]:
    labels = [entry["variant"] or ""] * probed
    if changed_only:
        name = entry.get("category") or qualified(entry["server"], entry["tool"])
        labels.insert(0, name + (f" ({entry['status']})" if entry["status"] != "changed" else ""))
    for metric in metrics:
        before, after, change = (entry[metric][side] for side in ("before", "after", "change"))
        if change or not (changed_only or before is after is None):
            percent = f" ({change / before:+.0%})" if change and before else ""
            yield [
                *labels,
                metric.replace("_", " "),
                number(before),
                number(after),
                number(change, signed=True) + percent,
            ]
            labels = [""] * len(labels)
