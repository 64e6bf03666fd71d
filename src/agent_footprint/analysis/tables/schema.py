"""Every table's columns and dtypes, once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...session.tracker import Step

_TEXT, _INT, _FLOAT, _BOOL, _TIME = "string", "Int64", "Float64", "boolean", "datetime64[us, UTC]"
_WHERE = {"capture": _TEXT, "conversation": _TEXT}

COST_PARTS = ("cache_read_usd", "cache_write_usd", "input_usd", "output_usd", "other_usd")

TABLES: dict[str, dict[str, str]] = {
    "requests": _WHERE
    | {
        "request_ordinal": _INT,
        "kind": _TEXT,
        "outcome": _TEXT,
        "flow_id": _TEXT,
        "started_at": _TIME,
        "model": _TEXT,
        "status": _INT,
        "ttfb_ms": _FLOAT,
        "duration_ms": _FLOAT,
        "dialect": _TEXT,
        "transport": _TEXT,
        "bytes": _INT,
        "wire_bytes": _INT,
        "input_bytes": _INT,
        "tools_bytes": _INT,
        "newly_added_output_bytes": _INT,
        "previous_response_id": _BOOL,
        "authorization_present": _BOOL,
        "proxy_integrity": _BOOL,
        "integrity_fault": _TEXT,
        "estimated_input_tokens": _INT,
        "reported_input_tokens": _INT,
        "cached_input_tokens": _INT,
        "output_tokens": _INT,
        "reasoning_tokens": _INT,
        "cost_usd": _FLOAT,
        "cache_write_tokens": _INT,
        "billed_input_tokens": _INT,
        "reported_context_tokens": _INT,
        "context_window": _INT,
        "estimated_window_share": _FLOAT,
        "reported_window_share": _FLOAT,
        "prefix_tokens": _INT,
        "prefix_share": _FLOAT,
        "cache_break": _TEXT,
        "cache_break_detail": _TEXT,
        "cache_break_tokens": _INT,
        "cache_break_usd": _FLOAT,
        "client": _TEXT,
        "parent_conversation": _TEXT,
        "scripted": _BOOL,
        "problem": _TEXT,
        "expected_cached_tokens": _INT,
        "source": _TEXT,
        "stated_cost_usd": _FLOAT,
        "unpriced": _TEXT,
    },
    "outputs": _WHERE
    | {
        "request_ordinal": _INT,
        "call_id": _TEXT,
        "tool": _TEXT,
        "server": _TEXT,
        "call_ordinal": _INT,
        "new_in_request": _BOOL,
        "sent": _BOOL,
        "serialized_bytes": _INT,
        "tokens": _INT,
        "truncated": _BOOL,
        "structured_key_present": _BOOL,
        "call_conversation": _TEXT,
    },
    "calls": _WHERE
    | {
        "call_ordinal": _INT,
        "call_id": _TEXT,
        "tool": _TEXT,
        "server": _TEXT,
        "arguments_bytes": _INT,
        "serialized_bytes": _INT,
        "tokens": _INT,
        "truncated": _BOOL,
        "requests_carried": _INT,
        "carried_tokens": _INT,
        "carried_bytes": _INT,
        "detail": _TEXT,
        "uncut_bytes": _INT,
        "argument_tokens": _INT,
        "carried_argument_tokens": _INT,
    },
    "tools": {
        "tool": _TEXT,
        "server": _TEXT,
        "definition_bytes": _INT,
        "definition_tokens": _INT,
        "requests_offered": _INT,
        "calls": _INT,
        "output_bytes": _INT,
        "carried_tokens": _INT,
        "cost_usd": _FLOAT,
        "carried_definition_tokens": _INT,
        "origin": _TEXT,
    },
    "context": _WHERE
    | {"request_ordinal": _INT, "category": _TEXT, "bytes": _INT, "tokens": _INT, "attributed_tokens": _INT},
    "conversations": _WHERE
    | {
        "parent_conversation": _TEXT,
        "client": _TEXT,
        "project": _TEXT,
        "started_at": _TIME,
        "requests": _INT,
        "peak_context_tokens": _INT,
        "reported_input_tokens": _INT,
        "cached_input_tokens": _INT,
        "output_tokens": _INT,
        "cost_usd": _FLOAT,
        **dict.fromkeys(COST_PARTS, _FLOAT),
        "priced_requests": _INT,
    },
    "instructions": {
        "kind": _TEXT,
        "name": _TEXT,
        "tokens": _INT,
        "requests_carried": _INT,
        "carried_tokens": _INT,
        "cost_usd": _FLOAT,
    },
    "findings": {
        "kind": _TEXT,
        "subject": _TEXT,
        "message": _TEXT,
        "wasted_tokens": _INT,
        "wasted_usd": _FLOAT,
        "server": _TEXT,
        "conversation": _TEXT,
        "request_ordinal": _INT,
        "call_ordinal": _INT,
        "basis": _TEXT,
        "remedy": _TEXT,
    },
}


def column(values: Any, dtype: Any) -> Any:
    if dtype == _TIME and isinstance(values, list):
        micros = pd.array([None if value is None else round(value * 1e6) for value in values], dtype="Int64")
        return pd.to_datetime(pd.Series(micros), unit="us", utc=True).astype(dtype)
    if isinstance(values, list) and values and values[0] is None and values.count(None) == len(values):
        return pd.array([None], dtype=dtype).repeat(len(values))  # logs leave many columns empty
    if dtype in (_INT, _FLOAT, _BOOL) and isinstance(values, list):
        values = np.array(values, float)  # None becomes NaN, three times as fast as pandas finds it
    return pd.array(values, dtype=dtype)


def spread(values: Sequence[Any], rows: np.ndarray, dtype: str = _TEXT) -> Any:
    """`values[row]` for each row, converting each distinct value only once."""
    return column(values, dtype).take(rows)


def step_columns(steps: Sequence[Step], rows: np.ndarray) -> dict[str, Any]:
    """The columns that say which request each row belongs to. `rows` holds indexes of `steps`."""
    return {
        "capture": spread([step.call.capture for step in steps], rows),
        "conversation": spread([step.conversation for step in steps], rows),
        "request_ordinal": np.array([step.ordinal for step in steps], np.int64)[rows],
    }


def unknown_where(unknown: np.ndarray, values: np.ndarray) -> pd.api.extensions.ExtensionArray:
    if values.dtype == bool:
        return pd.arrays.BooleanArray(values, unknown)
    return pd.arrays.IntegerArray(values, unknown)


def from_columns(name: str, columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({key: column(columns[key], dtype) for key, dtype in TABLES[name].items()}, copy=False)


def from_rows(name: str, rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """A row may leave out what is unknown."""
    return from_columns(name, {key: [row.get(key) for row in rows] for key in TABLES[name]})
