"""Findings about what the model sent to tools."""

import re
from collections.abc import Iterator

import numpy as np

from ...model import CATEGORY_INDEX, Part
from ...phrases import counted
from ..span_table import integers
from .calls import by_tool, is_probes_own, is_users, standing_instruction
from .claims import Claims
from .finding import Finding
from .outputs import LARGE_TOKENS, MANY_REQUESTS

# Of a client's own tools, those whose arguments are a file or a script. An edit, a plan or a task has to be said.
_WRITES_TEXT = re.compile(r"(?<!todo)write|patch|bash|shell|exec", re.IGNORECASE)
_HABIT = "Leave the writing of a long file or script to a sub-agent."


def large_arguments(claims: Claims) -> Iterator[Finding]:
    table, spans = claims.table, claims.work.spans
    large = np.flatnonzero((spans.category == CATEGORY_INDEX["tool_calls"]) & (spans.tokens > LARGE_TOKENS))
    if not len(large):
        return
    numbers = {
        (call.conversation, call.call_id, call.part.gist): number
        for number, call in enumerate(table.issued_in)
        if call.part and call.part.value_size > LARGE_TOKENS and _can_change(call.part) and not is_probes_own(call)
    }
    is_open = np.zeros(len(claims.work.steps.row), bool)
    is_open[claims.places] = claims.open_steps
    running = np.append(0, is_open.cumsum())
    held = running[spans.end[large]] - running[spans.start[large]]
    large, held = large[held > 0], held[held > 0]
    found = [table.session.spans[number] for number in spans.number[large].tolist()]
    # The last open step that held a span names its conversation.
    last_open = np.searchsorted(running, running[spans.end[large]]) - 1
    conversations = (claims.steps[row].conversation for row in claims.work.steps.row[last_open].tolist())
    calls = integers(
        numbers.get((conversation, span.part.call_id, span.part.gist), -1)
        for span, conversation in zip(found, conversations, strict=True)
    )
    tokens = integers(span.measure.tokens - span.measure.sealed_tokens for span in found)
    rows = np.flatnonzero((calls >= 0) & (tokens > LARGE_TOKENS))
    for group in by_tool(claims, rows, calls[rows], ((tokens - LARGE_TOKENS) * held)[rows]):
        requests = int(np.bincount(calls[group.rows], held[group.rows]).max())
        if not group.matters(claims) or requests < MANY_REQUESTS:
            continue
        message = (
            f"{group.name} took arguments of up to {tokens[group.rows].max():,} tokens, carried for up to "
            f"{counted(requests, 'request')}. At {LARGE_TOKENS:,} tokens each ({group.counted}), the model would no "
            "longer see the rest of what was written."
        )
        remedy = f"Let {group.name} take a path, an id or only the change, in place of the whole text."
        if not is_users(group.worst.part):
            remedy = standing_instruction(group.client, _HABIT)
            message += " What a sub-agent would cost is not taken off the saving."
        saving = claims.take_spans(spans.number[large[group.rows]], tokens[group.rows] - LARGE_TOKENS)
        yield group.finding("large_arguments", message, saving, remedy, "tradeoff")


def _can_change(call: Part) -> bool:
    return is_users(call) or (call.origin == "client" and bool(_WRITES_TEXT.search(call.tool or "")))
