"""The `tools` table: one row for each tool that was offered or called."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...model import Part
from ...session.session import family_for
from ...session.tracker import Step
from ..span_sums import SpanPrices
from ..span_table import SpanTable, integers, sum_by
from .schema import from_columns, unknown_where

ToolKey = tuple[str | None, str]  # server and tool


class SentDefinition(NamedTuple):
    """A tool's definition, and the last step that held it."""

    part: Part
    step: Step


def tool_key(part: Part | None) -> ToolKey | None:
    return (part.server, part.tool) if part and part.tool else None


def latest_definitions(table: SpanTable) -> dict[ToolKey, SentDefinition]:
    """Each tool's latest definition, deferred ones included, in the order that the tools first came."""
    # Requests that send the same tools share one tuple.
    last_sent = {id(step.context.tools): index for index, step in enumerate(table.steps)}
    sent = [(index, part) for index in last_sent.values() for part in table.steps[index].context.tools]
    last_held = table.timeline.step_at[table.definitions.end - 1].tolist()
    sent += [(index, span.part) for index, span in zip(last_held, table.definitions.spans, strict=True)]
    latest: dict[ToolKey, tuple[int, Part]] = {}
    for index, part in sent:
        if (key := tool_key(part)) and (key not in latest or index >= latest[key][0]):
            latest[key] = (index, part)
    return {key: SentDefinition(part, _last_readable(table, index)) for key, (index, part) in latest.items()}


def _last_readable(table: SpanTable, index: int) -> Step:
    """That step, or where it could not be read, the one before it in its conversation."""
    place = table.timeline.place_of_step[index]
    while not table.timeline.readable[table.timeline.step_at[place]]:
        place -= 1
    return table.steps[int(table.timeline.step_at[place])]


def tools_table(table: SpanTable, prices: SpanPrices) -> pd.DataFrame:
    defined = latest_definitions(table)
    known = {key: call.part for call in table.calls if call.part and (key := tool_key(call.part))}
    known |= {key: definition.part for key, definition in defined.items()}
    # The last number takes what belongs to no tool, and is left out of the table.
    numbers: dict[ToolKey | None, int] = {key: number for number, key in enumerate([*known, None])}
    size, offers, outputs = len(numbers), table.definitions, table.outputs
    offer_tool = integers(numbers[tool_key(span.part)] for span in offers.spans)
    usable_tool = np.where(
        [span.part.is_withdrawn or span.part.is_hidden for span in offers.spans], size - 1, offer_tool
    )
    call_tool = integers(numbers[tool_key(call.part)] for call in table.calls)
    output_tool = call_tool[table.output_call]

    tool = np.concatenate([offer_tool, output_tool])
    tokens = np.concatenate([offers.tokens, table.output_own_tokens])
    usd = tokens * prices.usd_per_token(prices.scale)[np.concatenate([offers.number, outputs.number])]
    is_priced = sum_by(tool, np.concatenate([offers.count(prices.priced), outputs.count(prices.priced)]), size) > 0
    answered = sum_by(output_tool, table.output_is_new, size) > 0
    # A call that only its output shows, or that an earlier request made, is not counted.
    call_count = np.bincount(call_tool[: len(table.issued_in)], minlength=size)
    offered = offers.count_any_by(usable_tool, size, table.timeline.readable)
    # A source without definitions cannot show that a tool was never offered.
    omits = np.array([step.lacks_tools for step in table.steps], bool)
    used_unseen = sum_by(output_tool, outputs.count(omits), size) > 0
    used_unseen[call_tool[: len(table.issued_in)][omits[integers(table.issued_in.values())]]] = True
    offers_unknown = used_unseen & (offered == 0)
    columns = {
        "tool": [name for _, name in known],
        "server": [server for server, _ in known],
        "definition_bytes": [defined[key].part.value_size if key in defined else None for key in known],
        "definition_tokens": [_tokens(table, defined[key]) if key in defined else None for key in known],
        "origin": [part.origin for part in known.values()],
    }
    sums: dict[str, Any] = {
        "requests_offered": unknown_where(offers_unknown, offered),
        "calls": call_count,
        "output_bytes": unknown_where(
            (call_count > 0) & ~answered, sum_by(output_tool, table.output_bytes * table.output_is_new, size)
        ),
        "carried_tokens": sum_by(tool, tokens * np.concatenate([offers.held, outputs.held]), size),
        "carried_definition_tokens": unknown_where(
            offers_unknown, sum_by(offer_tool, offers.tokens * offers.held, size)
        ),
        "cost_usd": np.where(is_priced, np.bincount(tool, usd, size), np.nan),
    }
    tools = from_columns("tools", columns | {name: values[:-1] for name, values in sums.items()})
    return tools.sort_values("carried_tokens", ascending=False, kind="stable", ignore_index=True)


def _tokens(table: SpanTable, definition: SentDefinition) -> int:
    return table.session.measures([definition.part._replace(is_hidden=False)], family_for(definition.step))[0].tokens
