"""What the page knows about a run. Columns are listed by name, so that a new one is private until it is added here."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...analysis.row_text import RowText
from ...escaping import printable
from ...model import CATEGORIES, UNSEEN

if TYPE_CHECKING:
    from ...analysis.profile import Profile

TEXT_LIMIT = 4000  # characters of each output

_SHARED = {
    "requests": """conversation request_ordinal kind outcome started_at model duration_ms bytes estimated_input_tokens
        reported_input_tokens cached_input_tokens output_tokens cost_usd estimated_window_share reported_window_share
        cache_break cache_break_detail cache_break_tokens proxy_integrity scripted reported_context_tokens source""",
    "calls": """conversation call_ordinal tool server serialized_bytes tokens truncated requests_carried
        carried_tokens""",
    "tools": """tool server definition_tokens requests_offered calls output_bytes carried_tokens
        carried_definition_tokens cost_usd""",
    "findings": "kind subject message wasted_tokens wasted_usd server conversation request_ordinal call_ordinal",
}
_REQUEST = ["conversation", "request_ordinal"]


def report_data(profile: "Profile", *, include_text: bool) -> dict[str, Any]:
    tables = {name: getattr(profile, name)[columns.split()] for name, columns in _SHARED.items()}
    tables["requests"] = _with_categories(tables["requests"], profile.context)
    tables["calls"] = _with_first_request(tables["calls"], profile)
    if include_text:
        texts = [_shortened(text) for text in RowText(profile).of_calls()]
        tables["calls"] = tables["calls"].assign(detail=profile.calls["detail"], text=texts)

    # A conversation's id can be anything that a client chose, so the page gets numbers.
    numbers = {name: number for number, name in enumerate(profile.requests["conversation"].unique(), 1)}
    findings = tables["findings"]
    labels = {name: f"conversation {number}" for name, number in numbers.items()}
    tables["findings"] = findings.assign(subject=[labels.get(subject, subject) for subject in findings["subject"]])
    return {
        "categories": CATEGORIES,
        "includesText": include_text,
        "captures": _cells(PurePath(name).name for name in profile.requests["capture"].unique())
        if include_text
        else [],
        "warnings": len(profile.warnings),
        "conversations": _columns(_conversations(profile.requests, numbers), numbers),
        **{name: _columns(table, numbers) for name, table in tables.items()},
    }


def _conversations(requests: pd.DataFrame, numbers: dict[str, int]) -> pd.DataFrame:
    first = requests.drop_duplicates("conversation")
    parents = pd.array([numbers.get(name) for name in first["parent_conversation"]], dtype="Int64")
    return first[["conversation", "client"]].assign(parent=parents)


def _with_categories(requests: pd.DataFrame, context: pd.DataFrame) -> pd.DataFrame:
    wide = context.pivot(index=_REQUEST, columns="category", values="tokens").reindex(columns=CATEGORIES)
    if wide.empty:
        return requests
    unseen = context[context["category"] == UNSEEN].set_index(_REQUEST)["attributed_tokens"]
    return requests.join(wide.add_prefix("in_").assign(unseen_tokens=unseen), on=_REQUEST)


def _with_first_request(calls: pd.DataFrame, profile: "Profile") -> pd.DataFrame:
    """Adds the request that first held each call's output."""
    first = {span.answers: step.ordinal for step in reversed(profile.steps) for span in step.new_outputs}
    return calls.assign(request_ordinal=pd.array([first.get(call) for call in profile.spans.issued_in], dtype="Int64"))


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
