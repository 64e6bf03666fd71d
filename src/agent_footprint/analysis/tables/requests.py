"""The `requests` table: one row for each step."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...model import ModelCall, Usage
from ...pricing.prices import Prices
from ...session.tracker import Step
from ...wire.values import total
from ..cache.use import CacheUse
from ..charges import Charge
from ..windows import context_windows
from .schema import from_rows

_NO_USAGE = Usage()


def requests_table(
    steps: Sequence[Step],
    charges: Sequence[Charge],
    caches: Sequence[CacheUse],
    prices: Prices,
    all_steps: Sequence[Step],
) -> pd.DataFrame:
    # A later or an earlier request may show that the window is a long one, chosen or not.
    windows = dict(zip(all_steps, context_windows(all_steps, prices), strict=True))
    rows = (
        {**_sent(step), **_on_the_wire(step.call), **_billed(step, charge, windows[step]), **_cached(use)}
        for step, charge, use in zip(steps, charges, caches, strict=True)
    )
    return from_rows("requests", rows)


def _sent(step: Step) -> dict[str, Any]:
    call, request = step.call, step.request
    new_bytes = sum([span.part.value_size for span in step.new_outputs])
    return {
        "capture": call.capture,
        "conversation": step.conversation,
        "request_ordinal": step.ordinal,
        "kind": step.kind,
        "outcome": call.outcome,
        "started_at": call.started_at,
        "model": call.model,
        "duration_ms": _milliseconds(call.started_at, call.ended_at),
        "dialect": request.dialect,
        "bytes": request.size,
        "input_bytes": request.input_bytes,
        "tools_bytes": request.tools_bytes,
        "newly_added_output_bytes": None if request.problem else new_bytes,
        "previous_response_id": None if request.problem or call.http is None else step.uses_server_state,
        "client": request.client,
        "parent_conversation": step.parent,
        "problem": step.problem,
    }


def _on_the_wire(call: ModelCall) -> dict[str, Any]:
    if call.http is None:
        return {"source": "log", "scripted": False}
    integrity, fault = call.integrity
    return {
        "source": "capture",
        "flow_id": call.http.flow_id,
        "status": call.http.status,
        "ttfb_ms": _milliseconds(call.started_at, call.http.first_byte_at),
        "transport": call.http.transport,
        "wire_bytes": call.http.wire_bytes,
        "authorization_present": call.http.audit.authorization_present,
        "proxy_integrity": integrity,
        "integrity_fault": fault,
        "scripted": call.http.scripted,
    }


def _billed(step: Step, charge: Charge, window: int | None) -> dict[str, Any]:
    reply = step.reply
    usage, estimate = reply.usage or _NO_USAGE, step.estimate
    return {
        "estimated_input_tokens": estimate,
        "reported_input_tokens": usage.input_tokens,
        "cached_input_tokens": usage.cached_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": usage.reasoning_tokens,
        "cost_usd": charge.usd,
        "stated_cost_usd": reply.stated_cost_usd,
        "unpriced": charge.unpriced,
        "billed_input_tokens": total(*[each.input_tokens for each in reply.passes or (usage,)]),
        "reported_context_tokens": reply.context_tokens,
        "context_window": window,
        "estimated_window_share": _share(estimate, window),
        "reported_window_share": _share(reply.context_tokens, window),
    }


def _cached(use: CacheUse) -> dict[str, Any]:
    return {
        "prefix_tokens": use.prefix_tokens,
        "prefix_share": use.prefix_share,
        "expected_cached_tokens": use.expected_tokens,
        "cache_break": use.cause and use.cause.code,
        "cache_break_detail": use.cause and use.cause.words,
        "cache_break_tokens": use.tokens,
        "cache_break_usd": use.usd,
    }


def _milliseconds(start: float | None, end: float | None) -> float | None:
    return None if start is None or end is None or end < start else round((end - start) * 1000, 3)


def _share(tokens: int | None, window: int | None) -> float | None:
    return tokens / window if tokens is not None and window else None
