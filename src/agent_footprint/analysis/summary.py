"""The figures that a person reads first, as plain data: what `footprint report` prints, and its `--json`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..wire.values import Json
from .bill import started_by_others, totals_by
from .checks import faults
from .tables.schema import COST_PARTS

if TYPE_CHECKING:
    from .profile import Profile

FORMAT_VERSION = 1
_LARGEST_CALLS = 20
_COSTLIEST = 5
_ROUNDING = 0.01  # of a cost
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


def summarise(profile: "Profile", by: str | None = None) -> Json:
    """`by` adds the totals by day, project, model or conversation."""
    requests, findings = profile.requests, profile.findings
    main = requests[requests["kind"] != "side"]
    on_the_wire = (step.call.http for step in profile.steps if step.call.http)
    summary = {
        "format_version": FORMAT_VERSION,
        "captures": [extract.name for extract in profile.extracts],
        "logs": sum(extract.is_log for extract in profile.extracts),
        "clients": requests["client"].dropna().unique().tolist(),
        "models": main["model"].dropna().unique().tolist(),
        "scripted": bool(requests["scripted"].any()),
        "recording": sorted({http.audit.recording for http in on_the_wire if http.audit.recording}),
        "conversations": main["conversation"].nunique(),
        "calls": len(profile.calls),
        "totals": _totals(requests) | {name: known_sum(profile.bill[name]) for name in COST_PARTS},
        "sources": _counts(requests["source"]),
        "period": {"first": plain(requests["started_at"].min()), "last": plain(requests["started_at"].max())},
        "omitted": _omitted(profile),
        "costliest_conversations": rows(totals_by(profile.bill, "conversation").head(_COSTLIEST)),
        "kinds": {str(kind): _totals(group) for kind, group in requests.groupby("kind")},
        "unpriced": _counts(requests["unpriced"]),
        "stated_cost": _stated_cost(requests),
        "outcomes": _counts(requests["outcome"].fillna("unknown")),
        "peak": {name: plain(requests[name].max()) for name in requests.columns if name in _PEAKS},
        "window_share_at_peak": {
            "estimated": _share_at_peak(requests["estimated_input_tokens"], requests["estimated_window_share"]),
            "reported": _share_at_peak(requests["reported_context_tokens"], requests["reported_window_share"]),
        },
        "cache_breaks": _counts(requests["cache_break"]),
        "integrity": _counts(requests["proxy_integrity"].astype("string").str.lower().fillna("unknown")),
        "requests_with_credential": int(requests["authorization_present"].sum()),
        "faults": faults(profile),
        "warnings": profile.warnings,
        "wasted_tokens": profile.lossless_saving.tokens,
        "wasted_usd": profile.lossless_saving.usd,
        "findings": rows(findings),
        "categories": rows(profile.categories),
        "instructions": rows(profile.instructions),
        "tools": rows(profile.tools),
        "inside_tools": rows(_inside_tools(profile.calls)),
        "largest_calls": rows(
            profile.calls.sort_values("carried_tokens", ascending=False, kind="stable").head(_LARGEST_CALLS)
        ),
    }
    return summary | grouped(profile, by) if by else summary


def grouped(profile: "Profile", key: str) -> Json:
    """What `--by` adds to a summary."""
    bill = profile.bill
    groups = rows(totals_by(bill, key))
    if key == "conversation":
        started: dict[str, list[Json]] = {group["conversation"]: group.setdefault("started", []) for group in groups}
        for child in rows(started_by_others(bill)):
            started[child.pop("root")].append(child)
    return {"by": key, "groups": groups}


def _share_at_peak(tokens: "pd.Series[Any]", shares: "pd.Series[Any]") -> Any:
    """Windows differ, so the largest context need not have the largest share."""
    return plain(shares[tokens == tokens.max()].max())


def _omitted(profile: "Profile") -> dict[str, list[str]]:
    """By client, what its logs lack of what the model read."""
    omitted: dict[str, list[str]] = {}
    for client, things in dict.fromkeys((step.request.client, step.request.omitted) for step in profile.steps):
        if things:
            omitted[client or ""] = list(dict.fromkeys([*omitted.get(client or "", ()), *things]))
    return omitted


def _totals(requests: pd.DataFrame) -> Json:
    counts = {"requests": len(requests), "priced_requests": int(requests["cost_usd"].count())}
    return counts | {name: known_sum(requests[name]) for name in _SUMMED}


def _stated_cost(requests: pd.DataFrame) -> Json | None:
    """What a gateway or a client says that requests cost, where we have no figure or another one."""
    stated, ours = requests["stated_cost_usd"], requests["cost_usd"]
    agrees = ((stated - ours).abs() <= _ROUNDING * ours).fillna(False)
    differing = requests[stated.notna() & ~agrees]
    if differing.empty:
        return None
    return {
        "differing_requests": len(differing),
        "stated_cost_usd": known_sum(differing["stated_cost_usd"]),
        "cost_usd": plain(differing["cost_usd"].sum(skipna=False)),
    }


def _counts(column: "pd.Series[Any]") -> dict[str, int]:
    return {str(value): int(count) for value, count in column.value_counts().items()}


def _inside_tools(calls: pd.DataFrame) -> pd.DataFrame:
    groups = calls[calls["detail"].notna()].groupby(["tool", "server", "detail"], dropna=False)
    sums = groups[["serialized_bytes", "carried_tokens"]].sum(min_count=1).assign(calls=groups.size())
    return sums.reset_index().sort_values("carried_tokens", ascending=False, kind="stable")
