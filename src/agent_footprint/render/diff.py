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
    probed = any(entry["variant"] for entry in diff["totals"])
    for title, key, subject, metrics in (
        ("By tool", "tools", "tool", TOOL_METRICS),
        ("By category", "categories", "category", CATEGORY_METRICS),
        ("Totals", "totals", None, TOTAL_METRICS),
    ):
        headers = [subject] if subject else []
        if probed:
            headers.append("client")
        rows: list[list[str]] = []
        for entry in diff[key]:
            labels = [_name(entry)] if subject else []
            if probed:
                labels.append(entry["variant"] or "")
            rows += _rows(entry, labels, metrics, changed_only=subject is not None)
        if rows:
            yield _DiffSection(title, [*headers, "figure", ">before", ">after", ">change"], rows)


def _name(entry: Json) -> str:
    name: str = entry.get("category") or qualified(entry["server"], entry["tool"])
    return name if entry["status"] == "changed" else f"{name} ({entry['status']})"


def _rows(entry: Json, labels: list[str], metrics: tuple[str, ...], *, changed_only: bool) -> Iterator[list[str]]:
    """A row for each metric. Only the first has the labels."""
    for metric in metrics:
        before, after, change = (entry[metric][side] for side in ("before", "after", "change"))
        unknown = before is None and after is None
        if not change and (changed_only or unknown):
            continue
        difference = number(change, signed=True)
        if change and before:
            difference += f" ({change / before:+.0%})"
        yield [*labels, metric.replace("_", " "), number(before), number(after), difference]
        labels = [""] * len(labels)
