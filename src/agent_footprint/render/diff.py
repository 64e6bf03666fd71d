"""A diff in full for the terminal, or on one screen for a pull request. Both open with the losses."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from ..analysis.diff import CATEGORY_METRICS, INSTRUCTION_METRICS, NOT_RUN, TOOL_METRICS, TOTAL_METRICS, weight
from ..escaping import markdown_text
from ..formats.probe_losses import ABSENCES
from ..phrases import counted, number, qualified
from ..wire.values import Json
from .console import grid, heading, safe, shortened
from .exports import markdown_table

_NOTE = "Tokens are estimates unless they are called reported."
_UNCHANGED = "No tool or category changed."
# The labels of the opening lines, in their order.
_COLOURS = {
    "Inconclusive": "red",
    "Newly cut": "red",
    "Newly hidden": "red",
    "Fixed": "green",
    "Not run": "yellow",
    "Not measured before": "yellow",
}
# What a pull request's comment has room for.
_HEADLINES_OF_A_KIND = 3
_COMMENT_ROWS = 20
_NAME_WIDTH = 140
_HEADLINE_WIDTH = 360


class _DiffSection(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def print_diff(diff: Json, console: Console) -> None:
    for label, lines in _headlines(diff).items():
        for line in lines:
            console.print(Text.assemble((f"{label}: ", f"bold {_COLOURS[label]}"), safe(line)))
    console.print(safe(_remark(diff), "dim"))
    for section in (
        _section("By tool", "tool", _tools(diff)),
        _section("By category", "category", diff["categories"]),
        _section("Totals", None, diff["totals"]),
    ):
        if section.rows:
            heading(console, section.title)
            console.print(grid(section.headers, section.rows, wrap=section.headers))


def markdown_diff(diff: Json) -> str:
    bullets = list(_bullets(diff))
    # With several clients, one row for each keeps the comment short.
    metrics = TOTAL_METRICS if len(diff["totals"]) == 1 else ("estimated_input_tokens",)
    totals = _section("Totals", None, diff["totals"], metrics)
    # The categories matter where no tool explains the change.
    tools = _tools(diff)
    subject, changes = ("tool", tools) if tools else ("category", diff["categories"])
    shown = _largest(changes, max(_COMMENT_ROWS - len(bullets) - len(totals.rows), len(TOOL_METRICS)))
    blocks = ["### Context footprint\n", "".join(bullets), f"{_remark(diff)}\n"]
    for section in (_section("Changes", subject, shown), totals):
        if section.rows:
            rows = [[shortened(cell, _NAME_WIDTH) for cell in row] for row in section.rows]
            blocks.append("".join(markdown_table(section.headers, rows)))
    if left_out := len(changes) - len(shown):
        blocks.append(f"Left out, as smaller or alike in another client: {counted(left_out, 'change')}.\n")
    return "\n".join(block for block in blocks if block)


def _bullets(diff: Json) -> Iterator[str]:
    for label, lines in _headlines(diff).items():
        shown = [markdown_text(_clipped(line)) for line in lines[:_HEADLINES_OF_A_KIND]]
        if len(lines) > len(shown):
            shown[-1] += f" **and {len(lines) - len(shown):,} more**"
        yield from (f"- **{label}:** {line}\n" for line in shown)


def _clipped(line: str) -> str:
    return line if len(line) <= _HEADLINE_WIDTH else f"{line[:_HEADLINE_WIDTH]}…"


def _tools(diff: Json) -> list[Json]:
    return sorted(diff["tools"] + diff["instructions"], key=lambda entry: -weight(entry))


def _largest(entries: list[Json], room: int) -> list[Json]:
    """As many as fit in `room` rows, each subject once, in the client where it changed most."""
    chosen: dict[str, Json] = {}
    for entry in entries:
        if _subject(entry) not in chosen:
            room -= len(list(_rows(entry, [], _metrics(entry), changed_only=True)))
            if room < 0:
                break
            chosen[_subject(entry)] = entry
    return list(chosen.values())


def _headlines(diff: Json) -> dict[str, list[str]]:
    """The lines that come first, under each label."""
    lines: dict[str, list[str]] = {label: [] for label in _COLOURS}
    lines["Inconclusive"] = [f"{side}, {causes[0]}" for side, causes in diff["inconclusive"].items() if causes]
    alike: defaultdict[tuple[str, str, str], list[Json]] = defaultdict(list)
    for loss in diff["losses"]:
        if loss["status"] != "standing":
            alike[_label(loss), qualified(loss["server"], loss["tool"]), loss["rule"]].append(loss)
    for (label, subject, _), losses in alike.items():
        lines[label].append(_loss_line(shortened(subject, _NAME_WIDTH), losses))
    for side in ("before", "after"):
        if variants := [entry["variant"] for entry in diff["totals"] if side in entry.get("not_run", ())]:
            lines["Not run"].append(f"{', '.join(variants)} (not run {side} the change, so not compared)")
    return lines


def _label(loss: Json) -> str:
    if loss["status"] == "fixed":
        return "Fixed"
    if loss["rule"] == "unprobed_server":
        return "Not run"
    if loss["status"] == "not compared":
        return "Not measured before"
    return "Newly hidden" if loss["rule"] in ABSENCES else "Newly cut"


def _loss_line(subject: str, losses: list[Json]) -> str:
    """One loss in several clients, by the first, which is the largest."""
    first, *others = losses
    line = f"{subject} in {first['variant']}" if first["variant"] else subject
    if first["status"] == "fixed":
        line += f" (was: {first['words']})"
    else:
        line += f": {first['words']}"
    if first["status"] == "worse" and first["lost_bytes_before"]:
        line += f", up from {first['lost_bytes_before']:,} B"
    if first["status"] == "worse" and first["parameters_before"]:
        line += f", up from {counted(first['parameters_before'], 'parameter')}"
    if others:
        line += f". Also in {', '.join(loss['variant'] for loss in others)}"
    if first["status"] != "fixed" and (quoted := next((loss for loss in losses if loss["reason"]), None)):
        line += f'. {quoted["variant"]} says: "{quoted["reason"]}"'
    return line


def _remark(diff: Json) -> str:
    statuses = Counter(loss["status"] for loss in diff["losses"])
    if diff["totals"] and all(entry["status"] == NOT_RUN for entry in diff["totals"]):
        return "No client ran on both sides, so nothing is compared."
    sentences = []
    if not (statuses["new"] or statuses["worse"] or diff["inconclusive"]["after"]):
        nothing = "Nothing that was compared" if statuses["not compared"] else "Nothing"
        sentences.append(f"{nothing} is newly cut or hidden.")
    if statuses["standing"]:
        sentences.append(f"Losses that were there before and remain: {statuses['standing']:,}.")
    sentences.append(_NOTE if _tools(diff) or diff["categories"] else _UNCHANGED)
    return " ".join(sentences)


def _section(title: str, subject: str | None, entries: list[Json], metrics: tuple[str, ...] = ()) -> _DiffSection:
    probed = any(entry["variant"] for entry in entries)
    headers = [subject] if subject else []
    if probed:
        headers.append("client")
    rows: list[list[str]] = []
    for entry in entries:
        labels = [_name(entry)] if subject else []
        if probed:
            labels.append(entry["variant"] or "")
        rows += _rows(entry, labels, metrics or _metrics(entry), changed_only=subject is not None)
    return _DiffSection(title, [*headers, "figure", ">before", ">after", ">change"], rows)


def _metrics(entry: Json) -> tuple[str, ...]:
    kinds = (TOOL_METRICS, INSTRUCTION_METRICS, CATEGORY_METRICS, TOTAL_METRICS)
    return next(metrics for metrics in kinds if metrics[0] in entry)


def _subject(entry: Json) -> str:
    name: str = entry.get("category") or qualified(entry["server"], entry.get("tool"))
    return name


def _name(entry: Json) -> str:
    return _subject(entry) if entry["status"] == "changed" else f"{_subject(entry)} ({entry['status']})"


def _rows(entry: Json, labels: list[str], metrics: tuple[str, ...], *, changed_only: bool) -> Iterator[list[str]]:
    """A row for each metric. Only the first has the labels."""
    for metric in metrics:
        values = entry[metric]
        is_unknown = values["before"] is None and values["after"] is None
        came_or_went = entry["status"] in ("hidden", "shown") and values["change"] is None
        if is_unknown or (changed_only and not values["change"] and not came_or_went):
            continue
        sides = [NOT_RUN if side in entry.get("not_run", ()) else number(values[side]) for side in ("before", "after")]
        yield [*labels, metric.replace("_", " "), *sides, _difference(values)]
        labels = [""] * len(labels)


def _difference(values: Json) -> str:
    if "no_saving" in values:
        return f"no saving: {values['no_saving']}"
    difference = number(values["change"], signed=True)
    if values["change"] and values["before"]:
        difference += f" ({values['change'] / values['before']:+.0%})"
    return difference
