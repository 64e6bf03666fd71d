"""Totals and cost in groups: the `conversations` table, and what `--by` prints."""

from collections.abc import Sequence
from datetime import date
from math import isnan

import pandas as pd

from ..session.selection import roots
from ..session.tracker import Step
from .charges import Charge
from .tables.schema import COST_PARTS, TABLES, column, from_columns

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_SUMMED = ["reported_input_tokens", "cached_input_tokens", "output_tokens", "cost_usd", *COST_PARTS]


def bill_lines(requests: pd.DataFrame, steps: Sequence[Step], charges: Sequence[Charge]) -> pd.DataFrame:
    """`requests`, with each one's project, the parts of its cost, and the conversation at the top of its own."""
    root_of = roots(steps)
    return requests.assign(
        project=column([step.call.project for step in steps], "string"),
        root=column([root_of[step.conversation] for step in steps], "string"),
        **{name: column([getattr(charge, name) for charge in charges], "Float64") for name in COST_PARTS},
    )


def conversations_table(lines: pd.DataFrame) -> pd.DataFrame:
    groups = lines.groupby("conversation", sort=False)
    table = (
        groups[["capture", "parent_conversation", "client", "project", "started_at"]]
        .first()
        .join(_sums(lines, "conversation"))
    )
    table = table.assign(peak_context_tokens=groups["reported_context_tokens"].max()).reset_index()
    return from_columns("conversations", {name: table[name].array for name in TABLES["conversations"]})


def totals_by(lines: pd.DataFrame, key: str) -> pd.DataFrame:
    """Days in order, and any other groups with the costliest first. A conversation includes those that it started."""
    if key == "day":
        # Each moment is converted by itself, so that a change to summer time is followed.
        seconds = (lines["started_at"] - _EPOCH).dt.total_seconds().tolist()
        days = [None if isnan(at) else date.fromtimestamp(at).isoformat() for at in seconds]
        return _sums(lines.assign(day=column(days, "string")), "day").sort_index().reset_index()
    if key != "conversation":
        return _costliest_first(_sums(lines, key).reset_index())
    about = lines.groupby("root", sort=False)[["client", "project", "started_at"]].first()
    sub_agents = lines[(lines["conversation"] != lines["root"]) & (lines["kind"] != "side")]
    table = about.join(_sums(lines, "root")).assign(sub_agents=sub_agents.groupby("root")["conversation"].nunique())
    table["sub_agents"] = table["sub_agents"].fillna(0).astype("Int64")
    return _costliest_first(table.rename_axis("conversation").reset_index())


def started_by_others(lines: pd.DataFrame) -> pd.DataFrame:
    """Each sub-agent's totals, and those of each conversation's side requests, with the `root` that includes them."""
    children = lines[lines["conversation"] != lines["root"]]
    about = children.groupby("conversation", sort=False)[["root", "started_at"]].first()
    return _costliest_first(about.join(_sums(children, "conversation")).reset_index())


def _sums(lines: pd.DataFrame, key: str) -> pd.DataFrame:
    groups = lines.groupby(key, sort=False, dropna=False)
    counts = pd.DataFrame({"requests": groups.size(), "priced_requests": groups["cost_usd"].count()})
    return counts.join(groups[_SUMMED].sum(min_count=1))


def _costliest_first(table: pd.DataFrame) -> pd.DataFrame:
    sizes = ["cost_usd", "reported_input_tokens", "requests"]  # each decides where those before it are unknown
    return table.sort_values(sizes, ascending=False, kind="stable", ignore_index=True)
