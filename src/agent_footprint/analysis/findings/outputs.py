"""Findings about what tools returned."""

from collections.abc import Iterator

import numpy as np

from ...clients import habits
from ...clients.base.details import runs_script
from ...phrases import counted, qualified
from ...session.tool_call import ToolCall
from ..span_table import sum_by
from .claims import Claims, groups
from .finding import Finding, Rows

MIN_REPEATED_TOKENS = 100
LARGE_TOKENS = 2000
MANY_REQUESTS = 5

_FORMATS = {
    "duplicate_representation": "{name} reaches the model in two representations ({calls}). "
    "Return, or print from the script, only one of `content` and `structuredContent`.",
    "pretty_json": "{name} returns indented JSON ({calls}). Serialise it without whitespace.",
    "double_escaped_json": "{name} returns JSON inside a JSON string, so every quote is escaped ({calls}). "
    "Return the object itself, not its serialisation.",
    "base64_text": "{name} sends base64 as text, which the model cannot read ({calls}). "
    "Return an image block, or a link to the data.",
}


def repeated_results(claims: Claims) -> Iterator[Finding]:
    """A copy is waste only while an earlier one is in the same request, and a span outlasts those above it."""
    outputs, tokens = claims.table.outputs, claims.outputs.tokens
    rows = np.flatnonzero(tokens >= MIN_REPEATED_TOKENS)
    rows = rows[np.argsort(outputs.start[rows], kind="stable")]
    original_ends: dict[bytes, int] = {}
    copies = []
    for row, start, end in zip(rows.tolist(), outputs.start[rows].tolist(), outputs.end[rows].tolist(), strict=True):
        likeness = outputs.spans[row].measure.likeness
        if original_ends.get(likeness, 0) > start:
            copies.append(row)
        else:
            original_ends[likeness] = end
    message = "{name} returned a result that was already in the context ({calls}). Reuse it, or answer 'unchanged'."
    return _by_tool(claims, "repeated_result", message, np.array(copies, np.int64), tokens)


def wasteful_formats(claims: Claims) -> Iterator[Finding]:
    table = claims.table
    savings = {kind: np.zeros(len(table.outputs.spans), np.int64) for kind in _FORMATS}
    for row, span in enumerate(table.outputs.spans):
        for kind, tokens in span.measure.savings:
            # A file that a built-in tool shows has to stay as it is.
            if kind == "base64_text" or _is_users(span.answers):
                savings[kind][row] = tokens
    for kind, message in _FORMATS.items():
        saved = np.minimum(savings[kind], claims.outputs.tokens)
        yield from _by_tool(claims, kind, message, np.flatnonzero(saved), saved)


def cut_outputs(claims: Claims) -> Iterator[Finding]:
    """Only what arrived cut: an old output that the client masks later has done its work."""
    table, cut = claims.table, claims.table.output_is_cut
    rows = np.flatnonzero(cut & np.isin(table.output_call, table.output_call[cut & table.output_is_new]))
    message = (
        "The client cut the output of {name} ({calls}), so the model pays for a fragment. "
        "Page, filter or summarise it at the source."
    )
    # What was lost matters however little is left, so there is no threshold.
    return _by_tool(claims, "truncated_output", message, rows, claims.outputs.tokens, threshold=0)


def large_outputs(claims: Claims) -> Iterator[Finding]:
    calls, excess = claims.table.output_call, claims.outputs.tokens - LARGE_TOKENS
    large = excess > 0
    requests = sum_by(calls[large], claims.outputs.requests[large], len(claims.table.calls))
    message = (
        "{name} returned up to {largest:,} tokens ({calls}), carried for up to {requests} requests. "
        f"Return less; the saving assumes {LARGE_TOKENS:,} tokens a result."
    )
    return _by_tool(claims, "large_output", message, np.flatnonzero(large & (requests >= MANY_REQUESTS)[calls]), excess)


def _by_tool(
    claims: Claims, kind: str, message: str, rows: np.ndarray, tokens: np.ndarray, threshold: float | None = None
) -> Iterator[Finding]:
    """Claim `tokens` of the outputs in `rows`, with one finding for each tool, pointing at its worst call."""
    table, numbers = claims.table, dict[tuple[str | None, str], int]()
    subject_of = np.zeros(len(tokens), np.int64)
    for row in np.sort(rows).tolist():
        subject_of[row] = numbers.setdefault(_subject(table.outputs.spans[row].answers), len(numbers))
    for group in groups(subject_of, rows):
        held = claims.outputs.requests[group]
        if (tokens[group] * held).sum() < (claims.threshold if threshold is None else threshold):
            continue
        calls, call_of = np.unique(table.output_call[group], return_inverse=True)
        worst = table.calls[int(calls[np.bincount(call_of, (tokens[group] + 1) * held).argmax()])]
        server, tool = _subject(worst)
        words = message.format(
            name=qualified(server, tool),
            calls=counted(len(calls), "call"),
            largest=table.output_tokens[group].max(),
            requests=sum_by(call_of, held, len(calls)).max(),
        )
        words, _, remedy = words.partition(". ")
        yield Finding(
            kind,
            tool,
            f"{words}.",
            claims.outputs.take(group, tokens[group]),
            remedy=remedy,
            server=server,
            rows=Rows("calls", calls[calls < len(table.issued_in)].tolist()),
            conversation=worst.conversation,
            call_ordinal=worst.ordinal,
        )


def _subject(call: ToolCall) -> tuple[str | None, str]:
    """The tool to blame. A script that names one MCP tool stands for that tool."""
    part = call.part
    if part and runs_script(part.tool, part.form) and part.detail and "," not in part.detail:
        tool, server, origin = habits.UNKNOWN.split_name(part.detail, None)
        if tool and origin == "mcp":
            return server, tool
    return call.server, call.tool or "an unknown tool"


def _is_users(call: ToolCall) -> bool:
    """Whether the user can change what the tool returns."""
    part = call.part
    if part is None or part.origin in ("mcp", "application"):
        return True
    return runs_script(part.tool, part.form) and "mcp__" in (part.detail or "")
