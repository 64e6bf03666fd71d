"""What changed between two captures or probe reports, by tool and by category."""

from collections import defaultdict
from typing import TYPE_CHECKING

from ..wire.values import Json, total
from .figures import Figure, comparable

if TYPE_CHECKING:
    from .profile import Profile

FORMAT_VERSION = 1
TOOL_METRICS = ("definition_bytes", "definition_tokens", "calls", "output_bytes", "output_tokens", "carried_tokens")
CATEGORY_METRICS = ("bytes", "tokens")
TOTAL_METRICS = ("requests", "estimated_input_tokens", "reported_input_tokens", "cost_usd", "cache_breaks")

_Key = tuple[str | None, str | None, str | None]  # variant, server and name
_Sums = dict[_Key, dict[str, float | None]]


def diff(before: "Profile", after: "Profile") -> Json:
    """Totals, and the tools and categories that changed, the largest change first."""
    old, new = comparable(before, after)

    def changes(scope: str, metrics: tuple[str, ...]) -> list[tuple[_Key, Json]]:
        sums = _sums(old, scope), _sums(new, scope)
        found = [(key, _change(sums[0].get(key), sums[1].get(key), metrics)) for key in sums[0] | sums[1]]
        return sorted(found, key=lambda entry: -_weight(entry[1]))

    return {
        "format_version": FORMAT_VERSION,
        "totals": [{"variant": variant} | change for (variant, _, _), change in changes("conversation", TOTAL_METRICS)],
        "tools": [
            {"variant": variant, "server": server, "tool": tool} | change
            for (variant, server, tool), change in changes("tool", TOOL_METRICS)
            if change["status"] != "same"
        ],
        "categories": [
            {"variant": variant, "category": category} | change
            for (variant, _, category), change in changes("category", CATEGORY_METRICS)
            if change["status"] != "same"
        ],
    }


def _sums(figures: list[Figure], scope: str) -> _Sums:
    sums: _Sums = defaultdict(dict)
    for figure in figures:
        if figure.scope == scope:
            values = sums[figure.variant, figure.server, figure.name]
            values[figure.metric] = total(values.get(figure.metric), figure.value)
    return dict(sums)


def _change(old: dict[str, float | None] | None, new: dict[str, float | None] | None, metrics: tuple[str, ...]) -> Json:
    change: Json = {}
    for metric in metrics:
        before, after = _value(old, new, metric), _value(new, old, metric)
        change[metric] = {
            "before": before,
            "after": after,
            "change": None if before is None or after is None else after - before,
        }
    differs = any(values["change"] for values in change.values())
    return {
        "status": "added" if old is None else "removed" if new is None else "changed" if differs else "same"
    } | change


def _value(side: dict[str, float | None] | None, other: dict[str, float | None] | None, metric: str) -> float | None:
    """A tool that one side lacks, or never called, took up nothing there. That is known, and so it is zero."""
    absent = side is None or (metric not in side and metric.startswith(("output_", "calls")))
    if absent:
        return None if (other or {}).get(metric) is None else 0
    return (side or {}).get(metric)


def _weight(change: Json) -> float:
    sizes = [abs(values["change"] or 0) for name, values in change.items() if name.endswith(("tokens", "bytes"))]
    return float(max(sizes, default=0))
