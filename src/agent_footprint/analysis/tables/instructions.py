"""The `instructions` table: one row for each source of instructions."""

import numpy as np
import pandas as pd

from ..sections import SectionTable, label_of
from ..span_sums import SpanPrices
from ..span_table import sum_by
from .schema import from_columns, from_rows


def instructions_table(sections: SectionTable, prices: SpanPrices) -> pd.DataFrame:
    spans, key, size = sections.spans, sections.key, len(sections.keys)
    usd = sections.tokens * prices.usd_per_token(prices.scale)[spans.number]
    is_priced = sum_by(key, spans.count(prices.priced), size) > 0
    labels = [label_of(each) for each in sections.keys]
    columns = {
        "kind": [kind for kind, _ in labels],
        "name": [name for _, name in labels],
        "tokens": most_at_once(sections),
        "requests_carried": spans.count_any_by(key, size, sections.table.timeline.readable),
        "carried_tokens": sum_by(key, sections.tokens * sections.held, size),
        "cost_usd": np.where(is_priced, np.bincount(key, usd, size), np.nan),
    }
    table = from_columns("instructions", columns)
    if (schemas := sections.schema_tokens).any():
        row = {
            "kind": "other",
            "name": "response schema",
            "tokens": schemas.max(),
            "requests_carried": np.count_nonzero(schemas),
            "carried_tokens": schemas.sum(),
        }
        table = pd.concat([table, from_rows("instructions", [row])])
    return table.sort_values("carried_tokens", ascending=False, kind="stable", ignore_index=True)


def most_at_once(sections: SectionTable) -> np.ndarray:
    """For each key, the most tokens that one request held."""
    key = np.tile(sections.key, 2)
    place = np.concatenate([sections.spans.start, sections.spans.end])
    change = np.concatenate([sections.tokens, -sections.tokens])
    order = np.lexsort((change, place, key))  # what leaves at a place goes before what enters there
    most = np.zeros(len(sections.keys), np.int64)
    np.maximum.at(most, key[order], change[order].cumsum())  # each key's changes sum to zero
    return most
