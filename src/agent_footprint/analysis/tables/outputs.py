"""The `outputs` table: one row for each output in each request that held it."""

import numpy as np
import pandas as pd

from ..span_table import SpanTable, integers
from .schema import from_columns, spread, step_columns


def outputs_table(table: SpanTable) -> pd.DataFrame:
    step, row = table.output_rows
    spans, calls, call = table.outputs.spans, table.calls, table.output_call[row]
    where = step_columns(table.steps, step)
    inherited = integers(each.context.inherited for each in table.steps)
    columns = {
        "call_id": spread([each.call_id for each in calls], call),
        "tool": spread([each.tool for each in calls], call),
        "server": spread([each.server for each in calls], call),
        "call_ordinal": spread([each.ordinal for each in calls], call, "Int64"),
        "call_conversation": spread([each.conversation if each.part else None for each in calls], call),
        "new_in_request": integers(span.new_in or 0 for span in spans)[row] == where["request_ordinal"],
        "sent": integers(span.position for span in spans)[row] >= inherited[step],
        "serialized_bytes": table.output_bytes[row],
        "tokens": table.output_tokens[row],
        "truncated": table.output_is_cut[row],
        "structured_key_present": np.array([span.part.structured_key_present for span in spans], bool)[row],
    }
    return from_columns("outputs", where | columns)
