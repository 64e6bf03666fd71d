"""The `requests`, `outputs`, `calls`, `tools` and `context` tables."""

from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from ..model import CATEGORIES, Part, Usage
from ..pricing.prices import Prices
from ..wire.values import total
from .attribution import UNKNOWN, attribute
from .cache import CacheUse
from .carriage import Carriage, distinct_steps_by, sum_by
from .schema import from_columns, from_rows, spread
from .steps import Step

ToolKey = tuple[str | None, str]  # server and tool


def requests(carriage: Carriage, caches: list[CacheUse], prices: Prices) -> pd.DataFrame:
    estimates = carriage.tokens.sum(axis=1).tolist()
    rows = zip(carriage.steps, estimates, caches, strict=True)
    return from_rows(
        "requests", (_sent(step) | _billed(step, tokens, prices) | _cached(use) for step, tokens, use in rows)
    )


def _sent(step: Step) -> dict[str, Any]:
    record, turn, request = step.record, step.turn, step.record.request
    integrity, fault = record.integrity
    new_bytes = sum(turn.history[output.position].value_size for output in turn.new_outputs)
    return {
        "capture": record.capture,
        "conversation": turn.conversation,
        "request_ordinal": turn.ordinal,
        "kind": request.kind,
        "outcome": record.outcome,
        "flow_id": record.flow_id,
        "started_at": record.started_at,
        "model": step.model,
        "status": record.status,
        "ttfb_ms": _milliseconds(record.started_at, record.first_byte_at),
        "duration_ms": _milliseconds(record.started_at, record.ended_at),
        "dialect": request.dialect,
        "transport": record.transport,
        "bytes": request.size,
        "wire_bytes": record.wire_bytes,
        "input_bytes": request.input_bytes,
        "tools_bytes": request.tools_bytes,
        "newly_added_output_bytes": None if request.problem else new_bytes,
        "previous_response_id": None if request.problem else request.stateful,
        "authorization_present": record.audit.authorization_present,
        "proxy_integrity": integrity,
        "integrity_fault": fault,
        "client": request.client,
        "parent_conversation": turn.parent,
        "scripted": record.scripted,
        "problem": problem(step),
    }


def problem(step: Step) -> str | None:
    if cause := step.record.request.problem:
        return f"the request body is {cause}"
    if cause := step.record.reply.problem:
        return f"the response body is {cause}"
    return "it continues server-side state that is not in the capture" if step.turn.partial else None


def _billed(step: Step, estimate: int, prices: Prices) -> dict[str, Any]:
    reply, window = step.record.reply, prices.context_window(step.model)
    usage, estimated = reply.usage or Usage(), None if step.record.request.problem else estimate
    return {
        "estimated_input_tokens": estimated,
        "reported_input_tokens": usage.input_tokens,
        "cached_input_tokens": usage.cached_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": usage.reasoning_tokens,
        "cost_usd": step.cost,
        "billed_input_tokens": total(*(each.input_tokens for each in reply.passes or (usage,))),
        "reported_context_tokens": reply.context_tokens,
        "context_window": window,
        "estimated_window_share": _share(estimated, window),
        "reported_window_share": _share(reply.context_tokens, window),
    }


def _cached(use: CacheUse) -> dict[str, Any]:
    return {
        "prefix_tokens": use.prefix_tokens,
        "prefix_share": use.prefix_share,
        "cache_break": use.cause,
        "cache_break_detail": use.detail,
        "cache_break_tokens": use.tokens,
        "cache_break_usd": use.usd,
    }


def _milliseconds(start: float | None, end: float | None) -> float | None:
    return None if start is None or end is None or end < start else round((end - start) * 1000, 3)


def _share(tokens: int | None, window: int | None) -> float | None:
    return tokens / window if tokens is not None and window else None


def _where(steps: list[Step], rows: np.ndarray) -> dict[str, Any]:
    return {
        "capture": spread([step.record.capture for step in steps], rows),
        "conversation": spread([step.turn.conversation for step in steps], rows),
        "request_ordinal": np.array([step.turn.ordinal for step in steps], np.int64)[rows],
    }


def _unknown_where(missing: np.ndarray, values: np.ndarray) -> Any:
    array_type = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
    return array_type(values, missing)


def outputs(carriage: Carriage) -> pd.DataFrame:
    calls, call, part = carriage.calls, carriage.output_call, carriage.outputs.part
    columns = {
        "call_id": spread([each.call_id for each in calls], call),
        "tool": spread([each.tool for each in calls], call),
        "server": spread([each.server for each in calls], call),
        "call_ordinal": spread([each.ordinal for each in calls], call, "Int64"),
        "call_conversation": spread([each.conversation if each.part else None for each in calls], call),
        "new_in_request": carriage.output_new,
        "sent": carriage.output_sent,
        "serialized_bytes": carriage.output_bytes,
        "tokens": carriage.output_tokens,
        "truncated": carriage.of_parts("truncated").astype(bool)[part],
        "structured_key_present": carriage.of_parts("structured_key_present").astype(bool)[part],
    }
    return from_columns("outputs", _where(carriage.steps, carriage.outputs.step) | columns)


def calls(carriage: Carriage) -> pd.DataFrame:
    issued, call, new = list(carriage.issued_in), carriage.output_call, carriage.output_new

    def per_call(values: np.ndarray) -> np.ndarray:
        return sum_by(call, values, len(carriage.calls))[: len(issued)]

    unanswered = per_call(new) == 0
    truncated = carriage.of_parts("truncated")[carriage.outputs.part]
    columns = {
        "call_ordinal": [each.ordinal for each in issued],
        "call_id": [each.call_id for each in issued],
        "tool": [each.tool for each in issued],
        "server": [each.server for each in issued],
        "arguments_bytes": [each.part and each.part.value_size for each in issued],
        "serialized_bytes": _unknown_where(unanswered, per_call(carriage.output_bytes * new)),
        "tokens": _unknown_where(unanswered, per_call(carriage.output_tokens * new)),
        "truncated": _unknown_where(unanswered, per_call(truncated * new) > 0),
        "requests_carried": distinct_steps_by(call, carriage.outputs.step, len(carriage.calls))[: len(issued)],
        "carried_tokens": per_call(carriage.output_tokens),
        "carried_bytes": per_call(carriage.output_bytes * carriage.output_sent),
        "detail": [each.part and each.part.detail for each in issued],
    }
    return from_columns("calls", _where(carriage.steps, np.fromiter(carriage.issued_in.values(), np.int64)) | columns)


def tool_key(part: Part | None) -> ToolKey | None:
    return (part.server, part.tool) if part and part.tool else None


def definitions_by_tool(carriage: Carriage) -> dict[ToolKey, Part]:
    """Each tool's latest definition, deferred ones included."""
    preambles = {step.record.request.preamble: index for index, step in enumerate(carriage.steps)}
    last_sent = [(index, part) for preamble, index in preambles.items() for part in preamble]
    offers = carriage.definitions
    last_offered = dict(zip(offers.part.tolist(), offers.step.tolist(), strict=True))
    last_sent += [(index, carriage.parts[number]) for number, index in last_offered.items()]
    # The first pass sets the order of the tools, and the second their definitions.
    parts = [part for _, part in (*last_sent, *sorted(last_sent, key=itemgetter(0)))]
    return {key: part for part in parts if part.category == "tool_definitions" and (key := tool_key(part))}


def tools(carriage: Carriage) -> pd.DataFrame:
    defined = definitions_by_tool(carriage)
    known = {key: call.part for call in carriage.calls if call.part and (key := tool_key(call.part))} | defined
    numbers: dict[ToolKey | None, int] = {key: number for number, key in enumerate([*known, None])}
    size, offers, held = len(numbers), carriage.definitions, carriage.outputs
    offer_tool = np.fromiter((numbers.get(tool_key(part), size - 1) for part in carriage.parts), np.int64)[offers.part]
    call_tool = np.fromiter((numbers[tool_key(call.part)] for call in carriage.calls), np.int64)
    output_tool, offer_tokens = call_tool[carriage.output_call], carriage.part_tokens[offers.part]

    tool = np.concatenate([offer_tool, output_tool])
    tokens = np.concatenate([offer_tokens, carriage.output_own_tokens])
    usd = tokens * np.concatenate([rows.price * carriage.scale[rows.step] for rows in (offers, held)])
    priced = ~np.isnan(usd)
    cost = np.where(np.bincount(tool[priced], minlength=size), np.bincount(tool[priced], usd[priced], size), np.nan)
    answered = sum_by(output_tool, carriage.output_new, size) > 0
    call_count = np.bincount(call_tool, minlength=size)
    columns = {
        "tool": [name for _, name in known],
        "server": [server for server, _ in known],
        "definition_bytes": [defined[key].value_size if key in defined else None for key in known],
        "definition_tokens": [defined[key].tokens if key in defined else None for key in known],
        "origin": [part.origin for part in known.values()],
    }
    sums = {
        "requests_offered": distinct_steps_by(offer_tool, offers.step, size),
        "calls": call_count,
        "output_bytes": _unknown_where(
            (call_count > 0) & ~answered, sum_by(output_tool, carriage.output_bytes * carriage.output_new, size)
        ),
        "carried_tokens": sum_by(tool, tokens, size),
        "carried_definition_tokens": sum_by(offer_tool, offer_tokens, size),
        "cost_usd": cost,
    }
    table = from_columns("tools", columns | {name: values[:-1] for name, values in sums.items()})
    return table.sort_values("carried_tokens", ascending=False, kind="stable", ignore_index=True)


def context(carriage: Carriage, caches: list[CacheUse]) -> pd.DataFrame:
    steps, width = carriage.steps, len(CATEGORIES)
    step = np.repeat(np.arange(len(steps)), width)
    category = np.tile(np.arange(width), len(steps))
    attributed = attribute(carriage, [use.extends for use in caches]).ravel()
    unread = np.array([each.record.request.problem is not None for each in steps], bool)[step]
    unsized = np.array([each.record.request.size is None for each in steps], bool)[step]
    columns = {
        "category": spread(CATEGORIES, category),
        "bytes": _unknown_where(unsized, carriage.bytes.ravel()),
        "tokens": _unknown_where(unread, carriage.tokens.ravel()),
        "attributed_tokens": _unknown_where(attributed == UNKNOWN, attributed),
    }
    table = from_columns("context", _where(steps, step) | columns)
    # Of a body that could not be read, only the size is known.
    known: pd.DataFrame = table[~unread | (category == CATEGORIES.index("other"))]
    return known.reset_index(drop=True)
