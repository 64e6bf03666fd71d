"""What a replay takes for granted, in sentences."""

from collections.abc import Iterator

import numpy as np

from ...phrases import counted
from .changes import Changes
from .compaction import SUMMARY_SHARE, SUMMARY_TOKENS, USUAL_UNSEEN_TOKENS, unseen_history
from .lifetime import can_choose_lifetime
from .models import has_known_tokeniser
from .removal import PLACEHOLDER_TOKENS
from .replay import Replay

LATER_COMPACTION = "The client's own compactions stay where they were. They would come later, and the saving be less."


def assumptions(changes: Changes, replayed: Replay, window: int | None, has_gap: bool) -> list[str]:
    """`window` is that of the model in `changes`. `has_gap`: the source lacks part of some conversation."""
    return [
        "The model would have acted the same: the same requests, calls and replies, at the same times. "
        "One that sees less may ask again, take longer or do worse, and no replay can predict that.",
        "Cache misses that really happened stay in, unless the change removes their cause.",
        *_of_removals(changes, has_gap),
        *_of_history(changes, replayed),
        *_of_real_compactions(changes, replayed),
        *_of_lifetime(changes, replayed),
        *_of_model(changes, replayed, window),
        *_of_figures(replayed),
    ]


def _of_removals(changes: Changes, has_gap: bool) -> Iterator[str]:
    if changes.without:
        yield "What is left out was never offered, nor were the instructions that come with it. The rest is the same."
        if has_gap:
            yield "The input lacks the start of a conversation, in which those tools were not called either."
    if changes.cap_output:
        yield (
            f"The text of each output is cut to {changes.cap_output:,} tokens as it arrives, which breaks no cache. "
            "The model never asks for the rest."
        )


def _of_history(changes: Changes, replayed: Replay) -> Iterator[str]:
    if changes.mask_after:
        yield (
            f"After {counted(changes.mask_after, 'request')}, the text of an output gives way to a placeholder of "
            f"{PLACEHOLDER_TOKENS} tokens. That breaks the cache from there on, and the break is charged. "
            "Where a cache needs marks, the client keeps one in front of the oldest output that is still whole."
        )
    if changes.compact_at:
        summaries = int(replayed.real.steps.is_counted[replayed.summaries.places].sum())
        yield (
            f"A turn above {changes.compact_at:,} tokens is compacted first ({counted(summaries, 'time')} here). "
            f"The model reads the context and writes a summary of {SUMMARY_TOKENS:,} tokens, or {SUMMARY_SHARE:.0%} of "
            "a shorter history. That request and the break are charged, and nothing is read again afterwards."
        )
        yield from of_late_starts(replayed, replayed.summaries.places)


def of_late_starts(replayed: Replay, compacted: np.ndarray) -> Iterator[str]:
    """`compacted` has the places of some summaries."""
    if len(compacted) and unseen_history(replayed.changed)[compacted].any():
        yield (
            "Where a conversation goes on from work that the input does not show whole, "
            f"a summary is taken to leave {USUAL_UNSEEN_TOKENS:,} of the unseen tokens in place."
        )


def _of_real_compactions(changes: Changes, replayed: Replay) -> Iterator[str]:
    real = replayed.real
    is_smaller = real.steps.is_counted & (replayed.load.size < replayed.changed.load.size)
    if not changes.compact_at and (is_smaller & real.precedes_compaction).any():
        yield LATER_COMPACTION


def _of_lifetime(changes: Changes, replayed: Replay) -> Iterator[str]:
    if not changes.cache_lifetime:
        return
    is_counted, chooses = replayed.real.steps.is_counted, can_choose_lifetime(replayed.changed)
    if (is_counted & chooses).any():
        yield (
            f"Every cache write is priced for {changes.cache_lifetime}, and a longer pause loses the whole prefix. "
            "What one conversation leaves in the cache for the start of another stays as it was."
        )
    if fixed := int((is_counted & ~chooses).sum()):
        yield f"Only Claude's cache offers these lifetimes, so that of {counted(fixed, 'request')} stays as it was."


def _of_model(changes: Changes, replayed: Replay, window: int | None) -> Iterator[str]:
    if not changes.model or replayed.changed.rules is replayed.real.rules:
        return
    yield f"Every request goes to {changes.model}, sub-agents and side requests too, at its ordinary prices."
    if has_known_tokeniser(changes.model):
        yield "The text is counted again for its tokeniser. Output and unseen input change as the other prose does."
    else:
        yield f"No tokeniser is known for {changes.model}, so the numbers of tokens stay as they were."
    if replayed.changed.rules[-1] is None:
        yield f"No cache rules are known for {changes.model}, so its cache hits where the real one did."
    else:
        yield f"The cache follows the rules of {changes.model}, and the client makes full use of it."
    if window and (over := int((replayed.load.size > window)[replayed.real.steps.is_counted].sum())):
        yield f"{counted(over, 'request')} would not fit its window of {window:,} tokens; add --compact-at."


def _of_figures(replayed: Replay) -> Iterator[str]:
    steps = replayed.real.steps
    if estimated := int((steps.is_counted & ~steps.is_reported).sum()):
        yield f"No usage was reported for {counted(estimated, 'request')}: the tokens are estimates, with no cost."
    if left_out := int(((steps.row >= 0) & ~steps.is_counted).sum()):
        yield f"Left out, with no usage in a conversation that reports it: {counted(left_out, 'request')}."
    for when, bill in (("before", replayed.before), ("after", replayed.after)):
        if unpriced := int((steps.is_counted & steps.is_reported & np.isnan(bill.usd)).sum()):
            yield f"No price is known for {counted(unpriced, 'request')} {when} the change; give one with --prices."
