"""Names what changed between two requests, where a prompt cache would have had to start again."""

from ...phrases import qualified
from ...session.difference import Difference
from ...session.spans import Span, spans_up_to

_Change = tuple[str, str]  # a code, and words


def content_changes(difference: Difference) -> list[_Change]:
    """The first change, and with a change to the tools or the instructions, all the others to those."""
    before, after = (_cached_preamble(context.preamble) for context in (difference.earlier, difference.later))
    # A history that only grew is left out: it holds no change, and may be long.
    if difference.history.dropped:
        before += spans_up_to(difference.earlier.history)
        after += spans_up_to(difference.later.history)
    old, new = (spans[0] if spans else None for spans in difference.first_change)
    categories = {span.part.category for span in (old, new) if span}
    changes = []
    if "tool_definitions" in categories:
        changes = _tool_changes(before, after) + _instruction_changes(before, after)
    elif categories == {"instructions"} and (difference.preamble_broke or new):
        changes = _instruction_changes(before, after)
    if changes:
        return changes
    if old is None or (new is None and difference.preamble_broke):
        return [("instructions_changed", "instructions were removed" if old else "instructions were inserted")]
    return [_history_change(old, new)]


def _cached_preamble(top: Span | None) -> list[Span]:
    return [span for span in spans_up_to(top) if not span.part.deferred]


def _tool_changes(earlier: list[Span], later: list[Span]) -> list[_Change]:
    before, after = _definitions(earlier), _definitions(later)
    kept = [name for name in before if name in after]
    changes = [("tool_added", f"tool {name} was added") for name in after if name not in before]
    changes += [("tool_removed", f"tool {name} was removed") for name in before if name not in after]
    changes += [("tool_changed", f"tool {name} changed") for name in kept if before[name] != after[name]]
    for old, new in zip(kept, (name for name in after if name in before), strict=True):
        if old != new:
            return [*changes, ("tools_reordered", f"the tools were reordered: {new} moved")]
    return changes


def _definitions(spans: list[Span]) -> dict[str, bytes]:
    parts = (span.part for span in spans)
    return {qualified(part.server, part.tool): part.key for part in parts if part.category == "tool_definitions"}


def _instruction_changes(earlier: list[Span], later: list[Span]) -> list[_Change]:
    before, after = ([span for span in spans if span.part.category == "instructions"] for spans in (earlier, later))
    for number, (old, new) in enumerate(zip(before, after, strict=False), 1):
        if old.part.key == new.part.key:
            continue
        if old.measure.likeness == new.measure.likeness:
            return [("timestamp", f"a timestamp changed in block {number} of the system prompt and instructions")]
        return [("instructions_changed", f"block {number} of the system prompt and instructions changed")]
    return []


def _history_change(old: Span, new: Span | None) -> _Change:
    if new is None:
        return "history_shortened", "the end of the history was dropped"
    category, new_category = old.part.category, new.part.category
    if category == "instructions":
        return "instructions_changed", "instructions were removed"
    if new_category == "instructions":
        return "instructions_changed", "instructions were inserted"
    if category == new_category == "tool_outputs":
        call = new.answers
        which = f"call {call.ordinal} ({qualified(call.server, call.tool)})"
        return (
            "output_rewritten",
            f"the output of {which if call.part else 'a call that was not captured'} was rewritten",
        )
    if category == new_category == "user" and old.measure.likeness == new.measure.likeness:
        return "timestamp", "a timestamp changed in an earlier user message"
    return "history_changed", f"an earlier item ({category.replace('_', ' ')}) was changed or removed"
