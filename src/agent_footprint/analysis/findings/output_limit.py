"""A client's limit on outputs. It goes by length and not by tokens, so it is tried on each output."""

from dataclasses import dataclass

import numpy as np

from ...clients.base.remedies import OutputCut
from ...clients.remedies import remedies_for
from ...phrases import number_range
from ...tokens.meter import OwnText
from .calls import CallGroup, is_probes_own
from .claims import Claims


@dataclass(frozen=True)
class OutputLimit:
    """A number for the client's setting, and what it would have done to all of that client's outputs."""

    remedy: str
    rows: np.ndarray  # of the outputs that it cuts
    saved: np.ndarray  # for every output, the unclaimed tokens that it takes away
    preview_characters: int | None  # all that it keeps, where that is not as much as the limit allows


def output_limit(claims: Claims, group: CallGroup, tokens: int) -> OutputLimit | None:
    """The one that leaves about so many tokens of those outputs. None where the client has no limit on them."""
    outputs, remedies = claims.table.outputs, remedies_for(group.client)
    cut = remedies.cut_of(group.worst.part) if group.worst.part and not claims.is_probe else None
    if cut is None or (number := _number(claims, group, cut, tokens)) is None:
        return None
    rows, lengths, saved = [], set(), np.zeros(len(outputs.spans), np.int64)
    for row in np.flatnonzero((claims.table.output_bytes > number) & (claims.outputs.requests > 0)).tolist():
        span = outputs.spans[row]
        text, call = span.measure.own_text, span.answers.part
        if not (text and call) or claims.client_of[outputs.conversations[row]] != group.client:
            continue
        own_cut = None if is_probes_own(span.answers) else remedies.cut_of(call, is_error=span.part.is_error)
        if own_cut and _length(text, own_cut) > (allowed := round(number * own_cut.per_number)):
            rows.append(row)
            lengths.add(allowed)
            saved[row] = _saved(text, own_cut, allowed)
    if not rows:
        return None
    by_tool = ", depending on the tool" if len(lengths) > 1 else ""
    remedy = (
        f"{remedies.limit_outputs(number)} That cuts an output above {number_range(lengths)} {cut.unit}{by_tool}. "
        f"The number is chosen for about {tokens:,} tokens of these results."
    )
    return OutputLimit(remedy, np.array(rows), saved.clip(0, claims.outputs.tokens), cut.preview_characters)


def _number(claims: Claims, group: CallGroup, cut: OutputCut, tokens: int) -> int | None:
    """By the average length of a token in those outputs."""
    measures = [claims.table.outputs.spans[row].measure for row in group.rows.tolist()]
    texts = [(measure.own_text, measure.tokens) for measure in measures if measure.own_text]
    own_tokens = sum(text.tokens for text, _ in texts)
    if not own_tokens:
        return None
    if cut.preview_characters is None:  # what the client adds stays, and counts too
        tokens -= cut.notice_tokens + min(whole - text.tokens for text, whole in texts)
    length = round(tokens * sum(_length(text, cut) for text, _ in texts) / own_tokens, -2)
    return round(length / cut.per_number) if length > 0 else None


def _length(text: OwnText, cut: OutputCut) -> int:
    return text.size if cut.unit == "bytes" else text.characters


def _saved(text: OwnText, cut: OutputCut, allowed: int) -> int:
    kept = allowed / _length(text, cut) if cut.preview_characters is None else cut.preview_characters / text.characters
    return round(text.tokens * (1 - kept)) - cut.notice_tokens
