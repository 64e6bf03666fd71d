"""What changed since the request before, as `footprint show --diff` tells it."""

from itertools import groupby

from ...escaping import as_read, printable
from ...phrases import counted
from ...session.difference import Difference
from ...session.readable import first_difference
from ...session.spans import length_up_to, tokens_in
from ...session.tracker import Step
from ...wire.values import Json
from ..show import label, texts_of
from ..show_difference import PartEdit, edits, shared_start_in_words
from .excerpts import excerpt
from .scopes import Scopes

_MOST_REMOVED = 4  # in a row; a compaction removes thousands, which share a line
_MOST_EDITS = 60


def difference(scopes: Scopes, step: Step) -> Json | None:
    earlier = step.baseline
    if earlier is None or not step.has_context:
        return None
    change, history_start = Difference(earlier.context, step.context), length_up_to(step.context.preamble)
    placed = [(edit, 0) for edit in _condensed(edits(change.preamble))]
    placed += [(edit, history_start) for edit in _condensed(edits(change.history))]
    shown = placed[:_MOST_EDITS]
    if scopes.disclosure.has_text:  # one reading of the files
        texts_of(scopes.whole.session, [span for edit, _ in shown for span in (*edit.old[:1], *edit.new[:1])])
    return {
        "earlier": earlier.ordinal,
        "summary": shared_start_in_words(change, earlier),
        "broke_at": _first_change(scopes, change, history_start),
        "edits": [_edit(scopes, edit, start) for edit, start in shown],
        "more": len(placed) - len(shown),
    }


def _condensed(found: list[PartEdit]) -> list[PartEdit]:
    condensed = []
    for how, group in groupby(found, lambda edit: edit.how):
        run = list(group)
        if how == "removed" and len(run) > _MOST_REMOVED:
            run = [PartEdit(how, [span for edit in run for span in edit.old], [])]
        condensed += run
    return condensed


def _first_change(scopes: Scopes, change: Difference, history_start: int) -> Json | None:
    """The place up to which a cache could serve the request, where that is before the end of the earlier one."""
    dropped, added = change.first_change
    if change.intact or not added:
        return None
    characters = None
    if dropped and scopes.disclosure.has_text:
        found = first_difference(*texts_of(scopes.whole.session, [dropped[0], added[0]]))
        if found:
            characters = {"at": found.at, "before": as_read(found.before), "after": as_read(found.after)}
    place = added[0].position + (0 if change.preamble_broke else history_start)
    return {"place": place, "label": printable(label(added[0])), "characters": characters}


def _edit(scopes: Scopes, edit: PartEdit, pile_start: int) -> Json:
    spans = edit.new or edit.old
    first, is_one = spans[0], len(spans) == 1 and edit.how != "unchanged"
    shown: Json = {
        "how": edit.how,
        "label": printable(label(first)) if is_one else counted(len(spans), "part"),
        "category": first.part.category if is_one else None,
        "tokens": tokens_in(edit.new),
        "earlier_tokens": tokens_in(edit.old),
        "place": pile_start + first.position if edit.new else None,
    }
    if is_one and first.call and first.call.part:
        conversation = scopes.disclosure.conversation(first.call.conversation)
        shown["call"] = {"conversation": conversation, "call": first.call.ordinal}
    if is_one and scopes.disclosure.has_text:
        texts = texts_of(scopes.whole.session, [*edit.old, *edit.new])
        if edit.how == "changed":
            shown["texts"] = list(map(as_read, texts))
        else:
            shown["text"] = excerpt(texts[0])
    return shown
