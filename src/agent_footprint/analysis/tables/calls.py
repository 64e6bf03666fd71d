"""The `calls` table: one row for each tool call."""

import numpy as np
import pandas as pd

from ...session.session import family_for
from ..span_sums import times_sent
from ..span_table import SpanTable, integers, sum_by
from .schema import from_columns, step_columns, unknown_where


def calls_table(table: SpanTable) -> pd.DataFrame:
    issued, outputs, is_new = list(table.issued_in), table.outputs, table.output_is_new

    def per_call(values: np.ndarray) -> np.ndarray:
        return sum_by(table.output_call, values, len(table.calls))[: len(issued)]

    unanswered = per_call(is_new) == 0
    uncut_bytes = per_call(integers(span.part.uncut_size or 0 for span in outputs.spans) * is_new)
    requests = outputs.count_any_by(table.output_call, len(table.calls), table.timeline.readable)
    argument_tokens, carried_argument_tokens = _argument_tokens(table)
    columns = {
        "call_ordinal": [call.ordinal for call in issued],
        "call_id": [call.call_id for call in issued],
        "tool": [call.tool for call in issued],
        "server": [call.server for call in issued],
        "arguments_bytes": [call.part and call.part.value_size for call in issued],
        "serialized_bytes": unknown_where(unanswered, per_call(table.output_bytes * is_new)),
        "tokens": unknown_where(unanswered, per_call(table.output_tokens * is_new)),
        "truncated": unknown_where(unanswered, per_call(table.output_is_cut & is_new) > 0),
        "requests_carried": requests[: len(issued)],
        "carried_tokens": per_call(table.output_tokens * outputs.held),
        "carried_bytes": per_call(table.output_bytes * times_sent(table.session, table.steps)[outputs.number]),
        "detail": [call.part and call.part.detail for call in issued],
        "uncut_bytes": unknown_where(uncut_bytes == 0, uncut_bytes),
        "argument_tokens": argument_tokens,
        "carried_argument_tokens": carried_argument_tokens,
    }
    return from_columns("calls", step_columns(table.steps, integers(table.issued_in.values())) | columns)


def _argument_tokens(table: SpanTable) -> tuple[np.ndarray, np.ndarray]:
    """For each call: as the model read it back, without the reasoning that is sealed in it, and over all requests."""
    numbers = {call: number for number, call in enumerate(table.issued_in)}
    spans, size = table.arguments, len(numbers) + 1  # the last place takes the calls that earlier requests issued
    call = integers(numbers.get(span.answers, size - 1) for span in spans.spans)
    tokens = spans.tokens - integers(span.measure.sealed_tokens for span in spans.spans)
    once = np.zeros(size, np.int64)
    np.maximum.at(once, call, tokens)
    for issued, index in table.issued_in.items():
        if issued.part and not once[numbers[issued]]:  # no request followed it
            (measure,) = table.session.measures([issued.part], family_for(table.steps[index]))
            once[numbers[issued]] = measure.tokens - measure.sealed_tokens
    return once[:-1], sum_by(call, tokens * spans.held, size)[:-1]
