"""The figures that a person reads first, as plain data: what `footprint report` prints, and its `--json`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..model import CATEGORIES
from ..wire.values import Json
from .checks import faults

if TYPE_CHECKING:
    from .run import Run

FORMAT_VERSION = 1
_LARGEST_CALLS = 20
_PEAKS = ("estimated_input_tokens", "estimated_window_share", "reported_context_tokens", "reported_window_share")
_SUMMED = (
    "bytes",
    "estimated_input_tokens",
    "reported_input_tokens",
    "cached_input_tokens",
    "output_tokens",
    "cost_usd",
)


def plain(value: Any) -> Any:
    """A table's cell as a Python value, with None for unknown."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return value.item() if hasattr(value, "item") else value


def rows(table: pd.DataFrame) -> list[Json]:
    columns = [[plain(value) for value in table[name].tolist()] for name in table.columns]
    return [dict(zip(table.columns, values, strict=True)) for values in zip(*columns, strict=True)]


def known_sum(column: "pd.Series[Any]") -> Any:
    return plain(column.sum(min_count=1))


def summarise(run: "Run") -> Json:
    requests, findings = run.requests, run.findings
    main = requests[requests["kind"] != "side"]
    return {
        "format_version": FORMAT_VERSION,
        "captures": [parsed.capture for parsed in run._files],
        "clients": requests["client"].dropna().unique().tolist(),
        "models": main["model"].dropna().unique().tolist(),
        "scripted": bool(requests["scripted"].any()),
        "recording": sorted({how for step in run._steps if (how := step.record.audit.recording)}),
        "conversations": main["conversation"].nunique(),
        "calls": len(run.calls),
        "totals": _totals(requests),
        "kinds": {str(kind): _totals(group) for kind, group in requests.groupby("kind")},
        "outcomes": _counts(requests["outcome"].fillna("unknown")),
        "peak": {name: plain(requests[name].max()) for name in requests.columns if name in _PEAKS},
        "cache_breaks": _counts(requests["cache_break"]),
        "integrity": _counts(requests["proxy_integrity"].astype("string").str.lower().fillna("unknown")),
        "requests_with_credential": int(requests["authorization_present"].sum()),
        "faults": faults(run),
        "warnings": run.warnings,
        "wasted_tokens": known_sum(findings["wasted_tokens"]),
        "wasted_usd": known_sum(findings["wasted_usd"]),
        "findings": rows(findings),
        "categories": rows(by_category(run)),
        "tools": rows(run.tools),
        "inside_tools": rows(_inside_tools(run.calls)),
        "largest_calls": rows(
            run.calls.sort_values("carried_tokens", ascending=False, kind="stable").head(_LARGEST_CALLS)
        ),
    }


def by_category(run: "Run") -> pd.DataFrame:
    sums = run.context.groupby("category")[["bytes", "tokens", "attributed_tokens"]].sum(min_count=1)
    return sums.reindex([name for name in CATEGORIES if name in sums.index]).reset_index()


def _totals(requests: pd.DataFrame) -> Json:
    counts = {"requests": len(requests), "priced_requests": int(requests["cost_usd"].count())}
    return counts | {name: known_sum(requests[name]) for name in _SUMMED}


def _counts(column: "pd.Series[Any]") -> dict[str, int]:
    return {str(value): int(count) for value, count in column.value_counts().items()}


def _inside_tools(calls: pd.DataFrame) -> pd.DataFrame:
    groups = calls[calls["detail"].notna()].groupby(["tool", "server", "detail"], dropna=False)
    sums = groups[["serialized_bytes", "carried_tokens"]].sum(min_count=1).assign(calls=groups.size())
    return sums.reset_index().sort_values("carried_tokens", ascending=False, kind="stable")
