"""`footprint show --diff`: what changed since the request before, down to the characters that broke the cache."""

from difflib import SequenceMatcher, unified_diff
from itertools import islice
from typing import Literal, NamedTuple

from rich.console import Console

from ..analysis.cache.use import CacheUse
from ..phrases import counted
from ..session.difference import Change, Difference
from ..session.readable import first_difference
from ..session.session import Session
from ..session.spans import Span
from ..session.tracker import Step
from .console import safe
from .show import label, print_note, print_rule, print_text, print_title, texts_of

_LINE_STYLES = {"+": "green", "-": "red", "@": "dim"}


class PartEdit(NamedTuple):
    """What became of one part, or of a run of parts that stayed as they were."""

    how: Literal["added", "removed", "changed", "unchanged"]
    old: list[Span]
    new: list[Span]


def show_difference(session: Session, step: Step, earlier: Step | None, use: CacheUse, console: Console) -> None:
    print_title(step, console)
    if not step.has_context:
        return
    if earlier is None:
        console.print("No earlier request can be compared with this one. Leave out --diff to see all of it.")
        return
    difference = Difference(earlier.context, step.context)
    changes = (difference.preamble, difference.history)
    # One reading of the files, for all that is printed below.
    texts_of(session, [span for change in changes for spans in change for span in spans])
    console.print(safe(shared_start_in_words(difference, earlier)))
    if use.cause:
        console.print(safe(f"Cache break ({use.cause.code}): {use.cause.words}.", "red"))
    if not difference.intact:
        _print_first_characters(session, difference.first_change, console)
    for change in changes:
        _print_change(session, change, console)
    if not any(spans for change in changes for spans in change):
        console.print("Nothing was added.")


def shared_start_in_words(difference: Difference, earlier: Step) -> str:
    if difference.intact:
        return f"It starts with all of request {earlier.ordinal}."
    kept = f"~{difference.kept_tokens:,} of its ~{difference.earlier_tokens:,} tokens"
    return f"It starts like request {earlier.ordinal} for {kept}."


def _print_first_characters(session: Session, change: Change, console: Console) -> None:
    if not (change.dropped and change.added):
        return
    old, new = change.dropped[0], change.added[0]
    if excerpts := first_difference(*texts_of(session, [old, new])):
        print_note(console, f"The first difference is in {label(old)}, after {counted(excerpts.at, 'character')}:")
        console.print(safe(f"- {excerpts.before}", "red"), soft_wrap=True)
        console.print(safe(f"+ {excerpts.after}", "green"), soft_wrap=True)


def _print_change(session: Session, change: Change, console: Console) -> None:
    for how, old, new in edits(change):
        if how == "unchanged":
            tokens = sum(span.measure.tokens for span in new)
            print_note(console, f"{counted(len(new), 'part')} unchanged, past the break: ~{tokens:,} tokens", "dim")
        elif how == "changed":
            _print_changed(session, old[0], new[0], console)
        else:
            _print_whole(session, how, (old or new)[0], console)


def edits(change: Change) -> list[PartEdit]:
    """In the order of the parts."""
    found = []
    before, after = ([span.part.key for span in spans] for spans in change)
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        dropped, added = change.dropped[old_start:old_end], change.added[new_start:new_end]
        if kind == "equal":
            found.append(PartEdit("unchanged", dropped, added))
            continue
        for old in dropped:
            new = next((span for span in added if _is_same_thing(old, span)), None)
            if new is None:
                found.append(PartEdit("removed", [old], []))
                continue
            found += [PartEdit("added", [], [inserted]) for inserted in added[: added.index(new)]]
            added = added[added.index(new) + 1 :]
            found.append(PartEdit("changed", [old], [new]))
        found += [PartEdit("added", [], [span]) for span in added]
    return found


def _is_same_thing(old: Span, new: Span) -> bool:
    return (old.part.category, old.part.name, old.call) == (new.part.category, new.part.name, new.call)


def _print_whole(session: Session, how: str, span: Span, console: Console) -> None:
    print_rule(console, f"{how}: {label(span)}", span.part, span.measure.tokens)
    print_text(console, texts_of(session, [span])[0])


def _print_changed(session: Session, old: Span, new: Span, console: Console) -> None:
    print_rule(console, f"changed: {label(new)} · was ~{old.measure.tokens:,}", new.part, new.measure.tokens)
    before, after = (text.split("\n") for text in texts_of(session, [old, new]))
    for line in islice(unified_diff(before, after, n=2, lineterm=""), 2, None):  # past the two file names
        print_text(console, line, _LINE_STYLES.get(line[0], ""))
