"""The `requests` table: one row for each step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...model import Reply, Usage
from ...pricing.prices import Prices
from ...session.tracker import Step
from ...wire.values import total
from ..cache.use import CacheUse
from ..charges import Charge
from ..windows import context_windows
from .schema import TABLES, column, from_columns

_NO_USAGE = Usage()

_Columns = dict[str, Any]


def requests_table(
    steps: Sequence[Step],
    charges: Sequence[Charge],
    caches: Sequence[CacheUse],
    prices: Prices,
    all_steps: Sequence[Step],
) -> pd.DataFrame:
    # A later or an earlier request may show that the window is a long one, chosen or not.
    windows = dict(zip(all_steps, context_windows(all_steps, prices), strict=True))
    sizes = _sizes(steps, [windows[step] for step in steps])
    return from_columns(
        "requests", _sent(steps) | _on_the_wire(steps) | sizes | _billed(steps, charges) | _cached(caches)
    )


def _sent(steps: Sequence[Step]) -> _Columns:
    calls, requests = [step.call for step in steps], [step.request for step in steps]
    return {
        "source": ["capture" if call.http else "log" for call in calls],
        "scripted": [bool(call.http and call.http.scripted) for call in calls],
        "capture": [call.capture for call in calls],
        "conversation": [step.conversation for step in steps],
        "request_ordinal": [step.ordinal for step in steps],
        "kind": [step.kind for step in steps],
        "outcome": [call.outcome for call in calls],
        "started_at": [call.started_at for call in calls],
        "model": [call.model for call in calls],
        "duration_ms": [_milliseconds(call.started_at, call.ended_at) for call in calls],
        "dialect": [request.dialect for request in requests],
        "bytes": [request.size for request in requests],
        "input_bytes": [request.input_bytes for request in requests],
        "tools_bytes": [request.tools_bytes for request in requests],
        "newly_added_output_bytes": [None if step.request.problem else _new_output_bytes(step) for step in steps],
        "client": [request.client for request in requests],
        "parent_conversation": [step.parent for step in steps],
        "problem": [step.problem for step in steps],
    }


def _on_the_wire(steps: Sequence[Step]) -> _Columns:
    """These are null for a step from a log."""
    seen = [(step, step.call.http) for step in steps if step.call.http]
    integrities = [step.call.integrity for step, _ in seen]
    known: dict[str, list[Any]] = {
        "flow_id": [http.flow_id for _, http in seen],
        "status": [http.status for _, http in seen],
        "ttfb_ms": [_milliseconds(step.call.started_at, http.first_byte_at) for step, http in seen],
        "transport": [http.transport for _, http in seen],
        "wire_bytes": [http.wire_bytes for _, http in seen],
        "previous_response_id": [None if step.request.problem else step.uses_server_state for step, _ in seen],
        "authorization_present": [http.audit.authorization_present for _, http in seen],
        "proxy_integrity": [is_unchanged for is_unchanged, _ in integrities],
        "integrity_fault": [fault for _, fault in integrities],
    }
    is_seen = np.array([step.call.http is not None for step in steps], bool)
    rows = np.where(is_seen, is_seen.cumsum() - 1, -1)
    return {
        name: column(values, TABLES["requests"][name]).take(rows, allow_fill=True) for name, values in known.items()
    }


def _sizes(steps: Sequence[Step], windows: list[int | None]) -> _Columns:
    estimated, reported = [step.estimate for step in steps], [step.reply.context_tokens for step in steps]
    return {
        "estimated_input_tokens": estimated,
        "reported_context_tokens": reported,
        "context_window": windows,
        "estimated_window_share": list(map(_share, estimated, windows)),
        "reported_window_share": list(map(_share, reported, windows)),
    }


def _billed(steps: Sequence[Step], charges: Sequence[Charge]) -> _Columns:
    usages = [step.reply.usage or _NO_USAGE for step in steps]
    return {
        "reported_input_tokens": [usage.input_tokens for usage in usages],
        "cached_input_tokens": [usage.cached_tokens for usage in usages],
        "cache_write_tokens": [usage.cache_write_tokens for usage in usages],
        "output_tokens": [usage.output_tokens for usage in usages],
        "reasoning_tokens": [usage.reasoning_tokens for usage in usages],
        "billed_input_tokens": [_billed_input_tokens(step.reply) for step in steps],
        "cost_usd": [charge.usd for charge in charges],
        "stated_cost_usd": [step.reply.stated_cost_usd for step in steps],
        "unpriced": [charge.unpriced for charge in charges],
    }


def _cached(uses: Sequence[CacheUse]) -> _Columns:
    return {
        "prefix_tokens": [use.prefix_tokens for use in uses],
        "prefix_share": [use.prefix_share for use in uses],
        "expected_cached_tokens": [use.expected_tokens for use in uses],
        "cache_break": [use.cause and use.cause.code for use in uses],
        "cache_break_detail": [use.cause and use.cause.words for use in uses],
        "cache_break_tokens": [use.tokens for use in uses],
        "cache_break_usd": [use.usd for use in uses],
    }


def _new_output_bytes(step: Step) -> int:
    size = 0
    for span in step.new_outputs:
        size += span.part.value_size
    return size


def _billed_input_tokens(reply: Reply) -> int | None:
    if reply.passes:
        return total(*[each.input_tokens for each in reply.passes])
    return reply.usage.input_tokens if reply.usage else None


def _milliseconds(start: float | None, end: float | None) -> float | None:
    return None if start is None or end is None or end < start else round((end - start) * 1000, 3)


def _share(tokens: int | None, window: int | None) -> float | None:
    return tokens / window if tokens is not None and window else None
