"""What changed between two captures or probe reports: the losses, and the figures by tool and by category."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..formats.probe_losses import ABSENCES
from ..wire.values import Json, total
from .checks import inconclusive
from .figures import Figure, comparable, variants_run
from .loss_changes import LossChange, Side, loss_changes
from .loss_totals import RESULT_LOSSES, captured_losses, probed_losses

if TYPE_CHECKING:
    from .profile import Profile

FORMAT_VERSION = 1
TOOL_METRICS = ("definition_bytes", "definition_tokens", "calls", "output_bytes", "output_tokens", "carried_tokens")
INSTRUCTION_METRICS = ("instruction_bytes", "instruction_tokens")
CATEGORY_METRICS = ("bytes", "tokens")
TOTAL_METRICS = ("requests", "estimated_input_tokens", "reported_input_tokens", "cost_usd", "cache_breaks")
NOT_RUN = "not run"

_Values = dict[str, float | None]  # by metric


class _Subject(NamedTuple):
    variant: str | None
    server: str | None
    name: str | None  # of a tool or a category


def diff(before: "Profile", after: "Profile") -> Json:
    """The losses, the totals, and what changed by tool and by category, the largest change first."""
    old, new = comparable(before, after)
    probed = bool(before.probes and after.probes)
    ran: dict[str, list[str | None]] = {"before": [None], "after": [None]}
    if probed:
        ran = {"before": [*variants_run(before)], "after": [*variants_run(after)]}
    compared = [variant for variant in ran["before"] if variant in ran["after"]]
    losses = loss_changes(_side(before, old, probed), _side(after, new, probed), compared)

    def changes(scope: str, metrics: tuple[str, ...]) -> list[tuple[_Subject, Json]]:
        old_sums, new_sums = _sums(old, scope), _sums(new, scope)
        keys = [key for key in old_sums | new_sums if key.variant in compared]
        found = [(key, _change(old_sums.get(key), new_sums.get(key), metrics)) for key in keys]
        return sorted(found, key=lambda entry: -weight(entry[1]))

    totals = [{"variant": variant} | change for (variant, _, _), change in changes("conversation", TOTAL_METRICS)]
    tools = [
        {"variant": variant, "server": server, "tool": tool} | change
        for (variant, server, tool), change in changes("tool", TOOL_METRICS)
        if change["status"] != "same"
    ]
    instructions = [
        {"variant": variant, "server": server} | change
        for (variant, server, _), change in changes("server", INSTRUCTION_METRICS)
        if weight(change)
    ]
    categories = [
        {"variant": variant, "category": category} | change
        for (variant, _, category), change in changes("category", CATEGORY_METRICS)
        if change["status"] != "same"
    ]
    _mark_false_savings(
        tools + instructions, totals + categories, losses, _cut_short(after, tools) if probed else set()
    )
    return {
        "format_version": FORMAT_VERSION,
        "inconclusive": {"before": inconclusive(before), "after": inconclusive(after)},
        "losses": [_loss_entry(change) for change in losses],
        "totals": totals + list(_not_run(old, new, ran)),
        "tools": tools,
        "instructions": instructions,
        "categories": categories,
    }


def weight(change: Json) -> float:
    """How large an entry's change is."""
    sizes = [abs(values["change"] or 0) for name, values in change.items() if name.endswith(("tokens", "bytes"))]
    return float(max(sizes, default=0))


def _side(profile: "Profile", figures: list[Figure], probed: bool) -> Side:
    if not probed:
        return Side(captured_losses(profile), figures)
    older = {row.variant for report in profile.probes for row in report.rows if row.predates_losses}
    return Side(probed_losses(profile), figures, older)


def _sums(figures: list[Figure], scope: str) -> dict[_Subject, _Values]:
    sums: dict[_Subject, _Values] = defaultdict(dict)
    for figure in figures:
        if figure.scope == scope:
            values = sums[_Subject(figure.variant, figure.server, figure.name)]
            values[figure.metric] = total(values.get(figure.metric), figure.value)
    return dict(sums)


def _change(old: _Values | None, new: _Values | None, metrics: tuple[str, ...]) -> Json:
    change = {metric: _values(_value(old, new, metric), _value(new, old, metric)) for metric in metrics}
    if old is None or new is None:
        status = "added" if old is None else "removed"
    else:
        status = "changed" if any(values["change"] for values in change.values()) else "same"
        # A probe knows of a tool that the model was never shown, and has no size for it.
        if "definition_bytes" in metrics and _is_hidden(old) != _is_hidden(new):
            status = "hidden" if _is_hidden(new) else "shown"
    return {"status": status, **change}


def _is_hidden(tool: _Values) -> bool:
    return tool.get("declared_bytes") is not None and tool.get("definition_bytes") is None


def _values(before: float | None, after: float | None) -> Json:
    return {"before": before, "after": after, "change": None if before is None or after is None else after - before}


def _value(side: _Values | None, other: _Values | None, metric: str) -> float | None:
    """A tool that one side lacks, or never called, took up nothing there. That is known, and so it is zero."""
    absent = side is None or (metric not in side and metric.startswith(("output_", "calls")))
    if absent:
        return None if (other or {}).get(metric) is None else 0
    return (side or {}).get(metric)


def _not_run(old: list[Figure], new: list[Figure], ran: dict[str, list[str | None]]) -> Iterator[Json]:
    """The totals of each client and mode that one side lacks, or in which the client made no request."""
    before, after = _sums(old, "conversation"), _sums(new, "conversation")
    for key in before | after:
        if missing := [side for side, variants in ran.items() if key.variant not in variants]:
            first = {} if "before" in missing else before[key]
            second = {} if "after" in missing else after[key]
            figures = {metric: _values(first.get(metric), second.get(metric)) for metric in TOTAL_METRICS}
            yield {"variant": key.variant, "status": NOT_RUN, "not_run": missing, **figures}


def _cut_short(after: "Profile", tools: list[Json]) -> set[str | None]:
    """The clients and modes whose later run failed, or made fewer of the scripted calls."""
    failed: set[str | None] = {row.variant for each in after.probes for row in each.distinct_rows() if not row.passed}
    return failed | {tool["variant"] for tool in tools if (tool["calls"]["change"] or 0) < 0}


def _mark_false_savings(
    parts: list[Json], sums: list[Json], losses: list[LossChange], cut_short: set[str | None]
) -> None:
    """Gives `no_saving` to each figure that fell through a loss, or because less was run."""
    # However long a result has been cut, what arrives of it says nothing of its size.
    lossy = [
        each.loss
        for each in losses
        if each.status in ("new", "worse", "not compared")
        or (each.status == "standing" and each.loss.rule in RESULT_LOSSES)
    ]
    subjects = {(loss.variant, loss.server, loss.tool) for loss in lossy}
    servers = {(loss.variant, loss.server) for loss in lossy if loss.rule in ABSENCES and loss.tool is None}
    affected = {each.loss.variant for each in losses if each.status in ("new", "worse")}
    for entry in parts:
        variant, server = entry["variant"], entry["server"]
        if (variant, server, entry.get("tool")) in subjects or (variant, server) in servers:
            if _mark_falls(entry, "a loss"):
                affected.add(variant)
        elif variant in cut_short and "calls" in entry and (entry["calls"]["change"] or 0) < 0:
            _mark_falls(entry, "less was run")
    for entry in sums:
        if entry["variant"] in affected:
            _mark_falls(entry, "a loss")
        elif entry["variant"] in cut_short:
            _mark_falls(entry, "less was run")


def _mark_falls(entry: Json, cause: str) -> bool:
    fallen = [values for values in entry.values() if isinstance(values, dict) and (values["change"] or 0) < 0]
    for values in fallen:
        values["no_saving"] = cause
    return bool(fallen)


def _loss_entry(change: LossChange) -> Json:
    status, loss, before = change
    fields = {
        "status": status,
        **loss._asdict(),
        "lost_bytes_before": before.lost_bytes if before else None,
        "parameters_before": before.parameters if before else None,
        "words": loss.words,
    }
    if status == "fixed":
        fields |= {"lost_bytes": 0, "parameters": 0 if loss.parameters else None, "names": ()}
    return fields
