"""Findings about what tools returned."""

from collections.abc import Iterator

import numpy as np

from ...clients import habits
from ...clients.base.details import runs_script
from ...phrases import counted, qualified
from ...session.ledger import Call
from ..traits import OutputTraits
from .claims import Claims, Finding, groups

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
    carriage = claims.carriage
    numbers: dict[object, int] = {}
    payloads = (part.traits.payload if isinstance(part.traits, OutputTraits) else None for part in carriage.parts)
    payload = np.fromiter((numbers.setdefault(each, len(numbers)) for each in payloads), np.int64)
    rows = np.flatnonzero(claims.outputs >= MIN_REPEATED_TOKENS)
    # A copy is waste only while an earlier one is in the same request.
    held = carriage.outputs.step[rows].astype(np.int64) * len(numbers) + payload[carriage.outputs.part[rows]]
    copies = np.delete(rows, np.unique(held, return_index=True)[1])
    message = "{name} returned a result that was already in the context ({calls}). Reuse it, or answer 'unchanged'."
    return _by_tool(claims, "repeated_result", message, copies, claims.outputs)


def wasteful_formats(claims: Claims) -> Iterator[Finding]:
    carriage = claims.carriage
    savings = [dict(part.traits.savings) if isinstance(part.traits, OutputTraits) else {} for part in carriage.parts]
    # A file that a built-in tool shows has to stay as it is.
    is_users = np.fromiter(map(_is_users, carriage.calls), bool)[carriage.output_call]
    for kind, message in _FORMATS.items():
        saved = np.fromiter((each.get(kind, 0) for each in savings), np.int64)[carriage.outputs.part]
        saved = np.minimum(saved, claims.outputs) * (is_users | (kind == "base64_text"))
        yield from _by_tool(claims, kind, message, np.flatnonzero(saved), saved)


def cut_outputs(claims: Claims) -> Iterator[Finding]:
    """Only what arrived cut: an old output that the client masks later has done its work."""
    carriage = claims.carriage
    cut = carriage.of_parts("truncated").astype(bool)[carriage.outputs.part]
    rows = np.flatnonzero(cut & np.isin(carriage.output_call, carriage.output_call[cut & carriage.output_new]))
    message = (
        "The client cut the output of {name} ({calls}), so the model pays for a fragment. "
        "Page, filter or summarise it at the source."
    )
    # What was lost matters however little is left, so there is no threshold.
    return _by_tool(claims, "truncated_output", message, rows, claims.outputs, threshold=0)


def large_outputs(claims: Claims) -> Iterator[Finding]:
    calls, excess = claims.carriage.output_call, claims.outputs - LARGE_TOKENS
    large = excess > 0
    rows = np.flatnonzero(
        large & (np.bincount(calls[large], minlength=len(claims.carriage.calls)) >= MANY_REQUESTS)[calls]
    )
    message = (
        "{name} returned up to {largest:,} tokens ({calls}), carried for up to {requests} requests. "
        f"Return less; the saving assumes {LARGE_TOKENS:,} tokens a result."
    )
    return _by_tool(claims, "large_output", message, rows, excess)


def _by_tool(
    claims: Claims, kind: str, message: str, rows: np.ndarray, tokens: np.ndarray, threshold: float | None = None
) -> Iterator[Finding]:
    """Claim `tokens` in `rows`, with one finding for each tool, pointing at its worst call."""
    if not len(rows):
        return
    carriage = claims.carriage
    subjects, numbers = [_subject(call) for call in carriage.calls], dict[object, int]()
    subject_of = np.fromiter((numbers.setdefault(subject, len(numbers)) for subject in subjects), np.int64)
    for group in groups(subject_of[carriage.output_call], rows):
        if tokens[group].sum() < (claims.threshold if threshold is None else threshold):
            continue
        calls = carriage.output_call[group]
        worst = int(np.bincount(calls, tokens[group] + 1).argmax())
        (server, tool), call, held = subjects[worst], carriage.calls[worst], np.bincount(calls)
        words = message.format(
            name=qualified(server, tool),
            calls=counted(int(np.count_nonzero(held)), "call"),
            largest=carriage.output_tokens[group].max(),
            requests=held.max(),
        )
        wasted, usd = claims.take_outputs(group, tokens[group])
        yield Finding(kind, tool, words, wasted, usd, server, call.conversation, call_ordinal=call.ordinal)


def _subject(call: Call) -> tuple[str | None, str]:
    """The tool to blame. A script that names one MCP tool stands for that tool."""
    if call.part and runs_script(call.part) and call.part.detail and "," not in call.part.detail:
        tool, server, origin = habits.UNKNOWN.split_name(call.part.detail, None)
        if tool and origin == "mcp":
            return server, tool
    return call.server, call.tool or "an unknown tool"


def _is_users(call: Call) -> bool:
    part = call.part
    return (
        part is None or part.origin in ("mcp", "application") or (runs_script(part) and "mcp__" in (part.detail or ""))
    )
