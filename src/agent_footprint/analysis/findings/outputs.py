"""Findings about what tools returned."""

from collections.abc import Iterator

import numpy as np

from ...clients.base.details import runs_script
from ...session.spans import Span
from .calls import (
    IF_OBEYED,
    CallGroup,
    changes_something,
    instruction_for_all_agents,
    is_users,
    output_groups,
    returns_file,
    shows_file,
)
from .claims import Claims
from .finding import NO_SAVING, Finding

MIN_REPEATED_TOKENS = 100

_COMPACT = "without whitespace or `\\u` escapes"
_FORMATS = {
    "duplicate_representation": ("reaches the model in two representations", "Return the data only once."),
    "pretty_json": ("returns indented JSON", f"Serialise it {_COMPACT}."),
    "double_escaped_json": (
        "reaches the model as JSON inside a JSON string, so every quote is escaped",
        "Return the object itself, not its serialisation.",
    ),
    "base64_text": (
        "sends base64 as text, which the model cannot read",
        "Return an image block, or a link to the data.",
    ),
}
_GROWING_FILES = (".log", ".output")  # only by reading them can the model learn that nothing was added
_SPELLING = ("pretty_json", "double_escaped_json")  # that of a file is not its server's to change
# What a script prints is its own doing as much as the server's.
_IN_SCRIPTS = {
    "pretty_json": f"Serialise it {_COMPACT}: in the server, or in the script if that is what indents it.",
    "double_escaped_json": "Have the script print the text of the result, or the server return the object itself.",
    "base64_text": "Have the script pass an image on with `image()`, and the server link to any other data.",
}
_ONE_OF_BOTH = "Return, or print from the script, only one of `content` and `structuredContent`."


def repeated_results(claims: Claims) -> Iterator[Finding]:
    for group in _groups(claims, _copies(claims), claims.outputs.tokens):
        message = f"{group.name} returned a result that was already in the context ({group.counted})."
        remedy = "Where the tool would repeat a result, have it only say which earlier call returned the same."
        if not is_users(group.worst.part):
            advice = "Do not read a file again unless it has changed."
            remedy = f"{instruction_for_all_agents(claims, group, advice)} {IF_OBEYED}"
        yield group.finding("repeated_result", message, claims.outputs.take(group.rows), remedy)


def _copies(claims: Claims) -> np.ndarray:
    """A copy is waste only while an earlier one is in the same request, and a span outlasts those above it."""
    outputs = claims.table.outputs
    is_large = (claims.outputs.tokens >= MIN_REPEATED_TOKENS).tolist()
    rows = np.argsort(outputs.start, kind="stable")
    original_ends: dict[tuple[bytes, object], int] = {}
    latest: dict[bytes, bytes] = {}  # what each call, by its tool and arguments, returned last
    copies = []
    for row, start, end in zip(rows.tolist(), outputs.start[rows].tolist(), outputs.end[rows].tolist(), strict=True):
        span = outputs.spans[row]
        call = span.answers.part
        if call is None:
            continue
        # A result that changed and changed back is news: without it, the model would go by the one in between.
        has_changed = latest.get(call.gist, span.measure.likeness) != span.measure.likeness
        latest[call.gist] = span.measure.likeness
        # An error, or the confirmation of a change, is news each time. So is a command that gives the same again.
        if not is_large[row] or span.part.is_error or changes_something(call):
            continue
        if is_users(call):
            key = span.measure.likeness, (call.name, call.detail)
        elif shows_file(call) and not (call.detail or "").endswith(_GROWING_FILES):
            key = span.measure.likeness, (call.name, call.gist.hex())
        else:
            continue
        if original_ends.get(key, 0) <= start:
            original_ends[key] = end
        elif not has_changed:
            copies.append(row)
    return np.array(copies, np.int64)


def wasteful_formats(claims: Claims) -> Iterator[Finding]:
    spans = claims.table.outputs.spans
    savings = {kind: np.zeros(len(spans), np.int64) for kind in _FORMATS}
    for row, span in enumerate(spans):
        # What a built-in tool shows, such as a file, has to stay as it is.
        if span.measure.savings and is_users(call := span.answers.part):
            spared = _SPELLING if call and returns_file(call) else ()
            for kind, tokens in span.measure.savings:
                if kind not in spared:
                    savings[kind][row] = tokens
    for kind, (what, remedy) in _FORMATS.items():
        saved = np.minimum(savings[kind], claims.outputs.tokens)
        for group in _groups(claims, np.flatnonzero(saved), saved):
            saving = claims.outputs.take(group.rows, saved[group.rows])
            message = f"{group.name} {what} ({group.counted})."
            yield group.finding(kind, message, saving, _format_remedy(kind, spans[group.rows[0]]) or remedy)


def _format_remedy(kind: str, output: Span) -> str | None:
    """Where the output shows more than its format."""
    call = output.answers.part
    if kind == "duplicate_representation" and output.part.structured_key_present:
        return _ONE_OF_BOTH
    return _IN_SCRIPTS.get(kind) if call and runs_script(call.tool, call.form) else None


def cut_outputs(claims: Claims) -> Iterator[Finding]:
    """A loss, with nothing to save. Only what arrived cut: an old output that the client masks has done its work."""
    table = claims.table
    rows = np.flatnonzero(table.output_is_cut & table.output_is_new)
    # What was lost matters however little is left, so there is no threshold.
    for group in output_groups(claims, rows, table.output_tokens, lambda client, call: "one remedy"):
        message = (
            f"The client cut the output of {group.name} ({group.counted}), "
            "so the model had to fetch the rest or do without it."
        )
        remedy = "Page, filter or summarise it at the source."
        if not is_users(group.worst.part):
            advice = "Filter a long output, or send it to a file and read the parts that you need."
            remedy = instruction_for_all_agents(claims, group, advice)
        yield group.finding("truncated_output", message, NO_SAVING, remedy)


def _groups(claims: Claims, rows: np.ndarray, tokens: np.ndarray) -> list[CallGroup]:
    """Those outputs by their tool, where `tokens` of them were carried often enough to matter."""
    return [group for group in output_groups(claims, rows, tokens) if group.matters(claims)]
