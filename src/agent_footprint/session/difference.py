"""What changed from one context to another, as a prompt cache sees it. The cost follows the size of the change."""

from typing import NamedTuple

from .spans import Context, Span, equal_start, tokens_in, totals_up_to


class Change(NamedTuple):
    """Two piles from the first part on in which they differ."""

    dropped: list[Span]  # of the earlier pile
    added: list[Span]  # of the later one


_NO_CHANGE = Change([], [])


class Difference:
    """The change in the preamble, and the one in the history."""

    __slots__ = ("earlier", "history", "intact", "later", "preamble", "preamble_broke")

    def __init__(self, earlier: Context, later: Context) -> None:
        self.earlier = earlier
        self.later = later
        self.preamble = _change(earlier.preamble, later.preamble)
        self.history = _change(earlier.history, later.history)
        # The preamble changed in front of something that the earlier request held.
        self.preamble_broke = bool(self.preamble.dropped or (self.preamble.added and earlier.history))
        # The later context only adds to the end of the earlier one.
        self.intact = not (self.preamble_broke or self.history.dropped)

    @property
    def first_change(self) -> Change:
        return self.preamble if self.preamble_broke else self.history

    @property
    def earlier_tokens(self) -> int:
        preamble = totals_up_to(self.earlier.preamble)
        return preamble.tokens - preamble.deferred_tokens + totals_up_to(self.earlier.history).tokens

    @property
    def kept_tokens(self) -> int:
        """Of the earlier context, up to the first change."""
        if self.intact:
            return self.earlier_tokens
        if self.preamble_broke:
            return self.earlier_tokens - tokens_in(self.preamble.dropped) - totals_up_to(self.earlier.history).tokens
        return self.earlier_tokens - tokens_in(self.history.dropped)

    @property
    def resent_tokens(self) -> int:
        """Of the earlier context past the first change, what the later one holds too."""
        if self.intact:
            return 0
        added = {span.part.key for span in self.preamble.added + self.history.added}
        gone = [span for span in self.preamble.dropped + self.history.dropped if span.part.key not in added]
        return self.earlier_tokens - self.kept_tokens - tokens_in(gone)


def _change(earlier: Span | None, later: Span | None) -> Change:
    if earlier is later:
        return _NO_CHANGE
    dropped, added = [], []
    while earlier is not later:
        if earlier is not None and (later is None or earlier.position >= later.position):
            dropped.append(earlier)
            earlier = earlier.below
        elif later is not None:
            added.append(later)
            later = later.below
    # Deferred definitions are outside the cached prefix, so loading one breaks nothing.
    dropped = [span for span in reversed(dropped) if not span.part.deferred]
    added = [span for span in reversed(added) if not span.part.deferred]
    # A part whose cache mark has moved is another span, and the same to the cache.
    same = equal_start([span.part.key for span in dropped], [span.part.key for span in added]) if dropped else 0
    return Change(dropped[same:], added[same:])
