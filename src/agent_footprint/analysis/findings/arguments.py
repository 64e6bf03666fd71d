"""Findings about what the model sent to tools."""

import re
from collections.abc import Iterator

import numpy as np

from ...model import Part
from ..whatif.costs import READ_WEIGHT
from .calls import CallGroup, by_tool, is_probes_own, is_users, sizes_in_words, standing_instruction
from .claims import Claims
from .finding import Finding
from .large_outputs import LARGE_TOKENS, MANY_REQUESTS

# Of a client's own tools, those whose arguments are a file or a script. An edit, a plan or a task has to be said.
_WRITES_TEXT = re.compile(r"(?<!todo)write|patch|bash|shell|exec", re.IGNORECASE)
_MIN_GAIN = 2  # times what it takes to start the sub-agents, which also have to be told what to write
_HABIT = "Leave the writing of a long file or script to a sub-agent."


def large_arguments(claims: Claims) -> Iterator[Finding]:
    table, arguments = claims.table, claims.table.arguments
    numbers = {call: number for number, call in enumerate(table.issued_in)}
    held, calls, tokens = arguments.count(claims.open_steps), np.full(len(arguments.spans), -1), arguments.tokens.copy()
    for row in np.flatnonzero((tokens > LARGE_TOKENS) & (held > 0)).tolist():
        span = arguments.spans[row]
        tokens[row] -= span.measure.sealed_tokens
        in_sub_agent = arguments.conversations[row] in claims.sub_agents
        if _can_change(span.part, in_sub_agent=in_sub_agent) and not is_probes_own(span.answers):
            calls[row] = numbers.get(span.answers, -1)
    rows = np.flatnonzero((calls >= 0) & (tokens > LARGE_TOKENS))
    for group in by_tool(claims, rows, calls[rows], ((tokens - LARGE_TOKENS) * held)[rows]):
        requests = int(np.bincount(calls[group.rows], held[group.rows]).max())
        if not group.matters(claims) or requests < MANY_REQUESTS:
            continue
        if not is_users(group.worst.part) and not _outweighs_sub_agents(claims, group):
            continue
        sizes = sizes_in_words(tokens[group.rows], held[group.rows], LARGE_TOKENS)
        message = (
            f"{group.name} took arguments of {sizes}. At {LARGE_TOKENS:,} tokens each ({group.counted}), "
            "the model would no longer see the rest of what was written."
        )
        remedy = f"Let {group.name} take a path, an id or only the change, in place of the whole text."
        if not is_users(group.worst.part):
            remedy = standing_instruction(group.client, _HABIT)
            message += " What a sub-agent would cost is not taken off the saving."
        saving = claims.take_spans(arguments.number[group.rows], tokens[group.rows] - LARGE_TOKENS)
        yield group.finding("large_arguments", message, saving, remedy, "tradeoff")


def _outweighs_sub_agents(claims: Claims, group: CallGroup) -> bool:
    """Each sub-agent starts with a context of its own, about as large as the first one of the conversation."""
    steps = claims.work.steps
    places = claims.places[[step.conversation == group.worst.conversation for step in claims.steps]]
    turns = places[steps.is_turn[places] & steps.is_sized[places]]
    opening = claims.work.load.size[turns[0]] if len(turns) else 0
    return bool(group.carried * READ_WEIGHT > _MIN_GAIN * opening * len(group.rows))


def _can_change(call: Part, *, in_sub_agent: bool) -> bool:
    if is_users(call):
        return True
    return call.origin == "client" and not in_sub_agent and bool(_WRITES_TEXT.search(call.tool or ""))
