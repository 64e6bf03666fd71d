"""What the page knows about a run. Columns are listed by name, so that a new one is private until it is added here."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...escaping import printable
from ...model import CATEGORIES

if TYPE_CHECKING:
    from ...analysis.run import Run

TEXT_LIMIT = 4000  # characters of each output

_SHARED = {
    "requests": """conversation request_ordinal kind outcome started_at model duration_ms bytes estimated_input_tokens
        reported_input_tokens cached_input_tokens output_tokens cost_usd estimated_window_share reported_window_share
        cache_break cache_break_detail cache_break_tokens proxy_integrity scripted""",
    "calls": """conversation call_ordinal tool server serialized_bytes tokens truncated requests_carried
        carried_tokens""",
    "tools": """tool server definition_tokens requests_offered calls output_bytes carried_tokens
        carried_definition_tokens cost_usd""",
    "findings": "kind subject message wasted_tokens wasted_usd server conversation request_ordinal call_ordinal",
}
_REQUEST = ["conversation", "request_ordinal"]
_CALL = ["conversation", "call_ordinal"]


def report_data(run: "Run", *, include_text: bool) -> dict[str, Any]:
    tables = {name: getattr(run, name)[columns.split()] for name, columns in _SHARED.items()}
    tables["requests"] = _with_categories(tables["requests"], run.context)
    tables["calls"] = _with_first_request(tables["calls"], run.outputs)
    if include_text:
        texts = [_shortened(run.text(call)) for call in run.calls.itertuples()]
        tables["calls"] = tables["calls"].assign(detail=run.calls["detail"], text=texts)

    # A conversation's id can be anything that a client chose, so the page gets numbers.
    numbers = {name: number for number, name in enumerate(run.requests["conversation"].unique(), 1)}
    findings = tables["findings"]
    labels = {name: f"conversation {number}" for name, number in numbers.items()}
    tables["findings"] = findings.assign(subject=[labels.get(subject, subject) for subject in findings["subject"]])
    return {
        "categories": CATEGORIES,
        "includesText": include_text,
        "captures": _cells(PurePath(name).name for name in run.requests["capture"].unique()) if include_text else [],
        "warnings": len(run.warnings),
        "conversations": _columns(_conversations(run.requests, numbers), numbers),
        **{name: _columns(table, numbers) for name, table in tables.items()},
    }


def _conversations(requests: pd.DataFrame, numbers: dict[str, int]) -> pd.DataFrame:
    first = requests.drop_duplicates("conversation")
    parents = pd.array([numbers.get(name) for name in first["parent_conversation"]], dtype="Int64")
    return first[["conversation", "client"]].assign(parent=parents)


def _with_categories(requests: pd.DataFrame, context: pd.DataFrame) -> pd.DataFrame:
    wide = context.pivot(index=_REQUEST, columns="category", values="tokens").reindex(columns=CATEGORIES)
    return requests.join(wide.add_prefix("in_"), on=_REQUEST) if len(wide) else requests


def _with_first_request(calls: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
    first = outputs.loc[outputs["new_in_request"], [*_CALL, "request_ordinal"]].dropna().drop_duplicates(_CALL)
    return calls.merge(first, on=_CALL, how="left")


def _shortened(text: str) -> str:
    left_out = len(text) - TEXT_LIMIT
    return text if left_out <= 0 else f"{text[:TEXT_LIMIT]}\n… {left_out:,} more characters"


def _columns(table: pd.DataFrame, numbers: dict[str, int]) -> dict[str, list[Any]]:
    return {
        name: [numbers.get(value) for value in values] if name == "conversation" else _cells(values.tolist(), name)
        for name, values in ((name, table[name]) for name in table.columns)
    }


def _cells(values: Iterable[Any], name: str = "") -> list[Any]:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return printable(value.expandtabs(4), keep_lines=True) if name == "text" else printable(value)
        if pd.isna(value):
            return None
        return round(value.timestamp() * 1000) if isinstance(value, pd.Timestamp) else value

    return list(map(cell, values))
