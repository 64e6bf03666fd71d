"""Findings about what tools returned."""

from collections.abc import Iterator

import numpy as np

from ...clients.base.details import runs_script
from ...clients.base.remedies import CHARACTERS_PER_TOKEN, OutputCap
from ...clients.remedies import GENERAL, remedies_for
from ...model import Part
from ...phrases import qualified
from ...session.spans import Span
from ..span_table import sum_by
from .calls import (
    CallGroup,
    Together,
    by_tool,
    changes_something,
    instruction_for_all_agents,
    is_probes_own,
    is_users,
    shows_file,
    sizes_in_words,
)
from .claims import Claims
from .finding import NO_SAVING, Finding

MIN_REPEATED_TOKENS = 100
LARGE_TOKENS = 2000
MANY_REQUESTS = 5

_FORMATS = {
    "duplicate_representation": ("reaches the model in two representations", "Return the data only once."),
    "pretty_json": ("returns indented JSON", "Serialise it without whitespace."),
    "double_escaped_json": (
        "reaches the model as JSON inside a JSON string, so every quote is escaped",
        "Return the object itself, not its serialisation.",
    ),
    "base64_text": (
        "sends base64 as text, which the model cannot read",
        "Return an image block, or a link to the data.",
    ),
}
# What a script prints is its own doing as much as the server's.
_IN_SCRIPTS = {
    "double_escaped_json": "Have the script print the text of the result, or the server return the object itself.",
    "base64_text": "Have the script pass an image on with `image()`, and the server link to any other data.",
}
_ONE_OF_BOTH = "Return, or print from the script, only one of `content` and `structuredContent`."


def repeated_results(claims: Claims) -> Iterator[Finding]:
    for group in _groups(claims, _copies(claims), claims.outputs.tokens):
        message = f"{group.name} returned a result that was already in the context ({group.counted})."
        remedy = "Have the tool answer 'unchanged' where it would repeat a result."
        if not is_users(group.worst.part):
            remedy = instruction_for_all_agents(claims, group, "Do not read a file again unless it has changed.")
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
        elif shows_file(call):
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
        if span.measure.savings and is_users(span.answers.part):
            for kind, tokens in span.measure.savings:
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
    for group in _all_groups(claims, rows, table.output_tokens, lambda client, call: "one remedy"):
        message = f"The client cut the output of {group.name} ({group.counted}), so the model did not get all of it."
        remedy = "Page, filter or summarise it at the source."
        if not is_users(group.worst.part):
            advice = "Filter a long output, or send it to a file and read the parts that you need."
            remedy = instruction_for_all_agents(claims, group, advice)
        yield group.finding("truncated_output", message, NO_SAVING, remedy)


def large_outputs(claims: Claims) -> Iterator[Finding]:
    """A cap holds for every output of its tool, also for those that were carried only briefly."""
    table = claims.table
    tokens = claims.outputs.tokens - (table.output_own_tokens - table.outputs.tokens)  # an image is not capped
    rows = np.flatnonzero(tokens > LARGE_TOKENS)
    groups = _groups(claims, rows, tokens - LARGE_TOKENS, together=_shared_setting)
    # A setting has one value, so one finding advises it: first that of the built-in tools, which have no other remedy.
    advised: set[tuple[str | None, str | None]] = set()
    for group in sorted(groups, key=lambda group: (is_users(group.worst.part), -group.carried)):
        calls = table.output_call[group.rows]
        requests = int(sum_by(calls, claims.outputs.requests[group.rows], len(table.calls)).max())
        setting = _setting(claims, group)
        cap = _cap(claims, group, None if setting and (group.client, setting.setting) in advised else setting)
        if cap is None or requests < MANY_REQUESTS:
            continue
        advised.add((group.client, cap.setting))
        sizes = sizes_in_words(tokens[group.rows], claims.outputs.requests[group.rows], LARGE_TOKENS)
        unseen = "the rest" if cap.kept_tokens == LARGE_TOKENS else "them whole, but a short preview"
        message = (
            f"{group.name} returned {sizes}. With a limit of {LARGE_TOKENS:,} tokens on these results "
            f"({group.counted}), the model would no longer see {unseen}."
        )
        saving = claims.outputs.take(group.rows, tokens[group.rows] - cap.kept_tokens)
        yield group.finding("large_output", message, saving, cap.remedy, "tradeoff")


def _setting(claims: Claims, group: CallGroup) -> OutputCap | None:
    """The client's own limit, with the number that suits those outputs."""
    table, call, remedies = claims.table, group.worst.part, remedies_for(group.client)
    if remedies is GENERAL or call is None or call.origin == "provider" or claims.is_probe:
        return None
    size, tokens = table.output_bytes[group.rows].sum(), table.output_tokens[group.rows].sum()
    characters = int(round(LARGE_TOKENS * size / tokens, -2))
    setting = remedies.cap_output(call, LARGE_TOKENS, characters)
    if setting and setting != remedies.cap_output(call, LARGE_TOKENS):
        return setting._replace(remedy=f"{setting.remedy} {_by_length(characters)} {setting.caveat}".rstrip())
    return setting


def _cap(claims: Claims, group: CallGroup, setting: OutputCap | None) -> OutputCap | None:
    call = group.worst.part
    if setting is None and call and not is_users(call) and shows_file(call):
        advice = f"Search a long file first, and read only the part that you need, {LARGE_TOKENS:,} tokens at most."
        return OutputCap(instruction_for_all_agents(claims, group, advice), LARGE_TOKENS)
    if not is_users(call):
        return setting
    at_source = f"Have {qualified(*group.tool)} return at most {LARGE_TOKENS:,} tokens, with a way to ask for more."
    if setting and setting.kept_tokens == LARGE_TOKENS:
        return setting._replace(remedy=f"{at_source} Or cap all outputs in the client. {setting.remedy}")
    return OutputCap(at_source, LARGE_TOKENS)


def _by_length(characters: int) -> str:
    """Why a setting's number is not the limit in tokens, and what it does to other outputs."""
    return (
        f"That cuts any output above about {characters:,} characters, which are {LARGE_TOKENS:,} tokens in these "
        f"results and {characters // CHARACTERS_PER_TOKEN:,} in ordinary text."
    )


def _shared_setting(client: str | None, call: Part | None) -> str | None:
    """Built-in tools that one setting caps make one finding."""
    if call is None or is_users(call) or call.origin != "client":
        return None
    cap = remedies_for(client).cap_output(call, LARGE_TOKENS)
    return cap.setting if cap else None


def _groups(claims: Claims, rows: np.ndarray, tokens: np.ndarray, together: Together | None = None) -> list[CallGroup]:
    """Those outputs by their tool, where `tokens` of them were carried often enough to matter."""
    return [group for group in _all_groups(claims, rows, tokens, together) if group.matters(claims)]


def _all_groups(claims: Claims, rows: np.ndarray, tokens: np.ndarray, together: Together | None) -> Iterator[CallGroup]:
    table = claims.table
    rows = np.array([row for row in rows.tolist() if not is_probes_own(table.outputs.spans[row].answers)], np.int64)
    return by_tool(claims, rows, table.output_call[rows], tokens[rows] * claims.outputs.requests[rows], together)
