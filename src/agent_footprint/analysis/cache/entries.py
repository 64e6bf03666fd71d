"""What a provider's cache holds after a request, and how much of that its rules should serve to a later one."""

from typing import NamedTuple

from ...pricing.caching import ONE_HOUR, USUAL_RULES, CacheRules, Level, cache_rules
from ...session.difference import Difference
from ...session.session import family_for
from ...session.spans import Span, length_up_to, totals_up_to
from ...session.tracker import Step
from ...tokens.estimate import opens_turn

_LEVELS: tuple[Level, ...] = ("tools", "instructions", "history")


class CacheEntry(NamedTuple):
    """The prefix that one request left in the cache. Its tokens are the provider's wherever it reported them."""

    step: Step
    tokens: int
    is_reported: bool
    seconds: int
    used_at: float | None
    earlier: "CacheEntry | None"  # the one before it in the conversation

    @property
    def first(self) -> "CacheEntry":
        """Of its conversation."""
        entry = self
        while entry.earlier:
            entry = entry.earlier
        return entry


class Reuse:
    """An entry beside a later request: all that the rules say about what the request can use of it."""

    __slots__ = (
        "changed_settings",
        "difference",
        "dropped_reasoning",
        "entry",
        "idle_seconds",
        "rules",
        "same_model",
        "step",
    )

    def __init__(self, entry: CacheEntry, step: Step) -> None:
        self.entry = entry
        self.step = step
        self.rules = cache_rules(step.call.model) or USUAL_RULES
        self.difference = Difference(entry.step.context, step.context)
        self.same_model = step.request.model == entry.step.request.model
        started_at = step.call.started_at
        self.idle_seconds = started_at - entry.used_at if started_at and entry.used_at else 0.0
        self.changed_settings = _changed_settings(entry.step, step, self.rules)
        self.dropped_reasoning = _first_dropped_reasoning(entry.step, step)

    @property
    def has_expired(self) -> bool:
        return self.idle_seconds > self.entry.seconds

    @property
    def is_out_of_reach(self) -> bool:
        """Whether so many parts were added at once that the cache does not look back as far as the entry."""
        added, lookback = self.difference.history.added, self.rules.lookback_parts
        if lookback is None or len(added) <= lookback or self.step.call.http is None:  # a log shows no marks
            return False
        return not any(span.part.cache_seconds for span in added[:lookback])

    def expected_tokens(self) -> int:
        if self.has_expired or not self.same_model:
            return 0
        return self.rules.served(min(self.surviving_tokens(), self.asked_tokens()))

    @property
    def size(self) -> int:
        """Of the request. An estimate lacks what a log omits, but a request is no smaller than one that it extends."""
        if self.step.reply.context_tokens is None and self.difference.intact and self.same_model:
            return max(size_of(self.step), self.entry.tokens)
        return size_of(self.step)

    def asked_tokens(self) -> int:
        """How much of the request the cache is asked for."""
        return _marked_tokens(self.step) if self.rules.needs_marks and self.step.call.http else self.size

    def surviving_tokens(self) -> int:
        """Of the entry, up to the first thing that the request changed."""
        difference = self.difference
        ends = [self.entry.tokens]
        if difference.preamble_broke:
            ends.append(self._in_preamble(difference.preamble.dropped))
        for span in (*difference.history.dropped[:1], self.dropped_reasoning):
            if span:
                ends.append(self._in_history(span))
        if self.changed_settings:
            level = min(map(self.rules.invalidated_by.__getitem__, self.changed_settings), key=_LEVELS.index)
            ends.append(self._whole_preamble() if level == "history" else 0)
        return min(ends)

    def _in_preamble(self, dropped: list[Span]) -> int:
        """What the cache serves where the preamble differs from those spans on."""
        kept = totals_up_to(dropped[0].below if dropped else self.entry.step.context.preamble)
        return kept.marked_tokens if self.rules.needs_marks else kept.tokens

    def _in_history(self, changed: Span) -> int:
        """What the cache serves where the history differs from that span on."""
        step = self.entry.step
        if not self.rules.needs_marks:
            return _tokens_before(step, totals_up_to(changed.below).tokens)
        # Each earlier request left a prefix at its own mark, and the longest one before the change still serves.
        entry: CacheEntry | None = self.entry
        while entry and length_up_to(entry.step.context.history) > changed.position:
            entry = entry.earlier
        return entry.tokens if entry else self._whole_preamble()

    def _whole_preamble(self) -> int:
        first = self.entry
        while first.earlier and not first.step.is_whole:  # the error of a short history is small
            first = first.earlier
        return _tokens_before(first.step, 0)


def size_of(step: Step) -> int:
    """The context's tokens: as reported, or else as estimated."""
    return step.reply.context_tokens or step.estimate or 0


def scale_of(step: Step) -> float:
    """Reported tokens for each estimated one, where the two count the same parts."""
    return size_of(step) / step.estimate if step.is_whole and step.estimate else 1.0


def _tokens_before(step: Step, history_tokens: int) -> int:
    """Of the context, up to that place in its history. By subtraction, so that it includes what a log omits."""
    rest = totals_up_to(step.context.history).tokens - history_tokens
    return max(size_of(step) - round(rest * scale_of(step)), 0)


def entry_after(step: Step, earlier: CacheEntry | None, *, extends: bool) -> CacheEntry | None:
    """The conversation's entry once `step` was made. `extends`: it only added to the earlier entry's request."""
    reply, rules = step.reply, cache_rules(step.call.model) or USUAL_RULES
    if step.was_refused:
        return earlier
    if earlier and earlier.is_reported and reply.context_tokens is None and extends:
        # Usage that sums several passes, or none at all: the cache holds at least what it did.
        was_answered = reply.usage or reply.parts or reply.finished
        return earlier._replace(used_at=step.call.started_at) if was_answered else earlier
    usage, is_reported = reply.usage, reply.context_tokens is not None
    if (
        usage
        and is_reported
        and usage.cache_write_tokens is not None
        and (usage.cache_write_tokens or rules.reports_writes)
    ):
        tokens = (usage.cached_tokens or 0) + usage.cache_write_tokens
    elif rules.needs_marks and step.call.http:
        tokens = rules.served(max(_marked_tokens(step), (usage and usage.cached_tokens) or 0))
    else:
        tokens = size_of(step) if size_of(step) >= rules.minimum_tokens else 0
    return CacheEntry(step, tokens, is_reported, _lifetime(step, earlier, rules), step.call.started_at, earlier)


def _marked_tokens(step: Step) -> int:
    context = step.context
    if step.request.options.cache_seconds:
        return size_of(step)
    if mark := totals_up_to(context.history).marked_tokens:
        return _tokens_before(step, mark)
    return totals_up_to(context.preamble).marked_tokens


def _lifetime(step: Step, earlier: CacheEntry | None, rules: CacheRules) -> int:
    """Of the end of the prefix, where an hour's mark on the system prompt and a shorter one after it differ."""
    usage = step.reply.usage
    if usage and usage.cache_write_tokens and usage.cache_write_1h_tokens is not None:
        return ONE_HOUR if usage.cache_write_1h_tokens >= usage.cache_write_tokens else rules.seconds
    marks = [span.part.cache_seconds for span in step.context.entered_history if span.part.cache_seconds]
    if asked := step.request.options.cache_seconds or (marks[-1] if marks else None):
        return asked
    if earlier and rules.needs_marks:  # it wrote nothing new
        return earlier.seconds
    marks = [part.cache_seconds for part in step.request.preamble if part.cache_seconds]
    return marks[-1] if marks else rules.seconds


def _changed_settings(earlier: Step, step: Step, rules: CacheRules) -> list[str]:
    before, after = earlier.request.options.cache_settings, step.request.options.cache_settings
    if before == after or (earlier.call.http is None) != (step.call.http is None):  # a log omits some settings
        return []
    return sorted({name for name, _ in set(before) ^ set(after) if name in rules.invalidated_by})


def _first_dropped_reasoning(earlier: Step, step: Step) -> Span | None:
    """Once the user speaks again, most models no longer read the last turn's reasoning, which changes the prefix."""
    before, after = totals_up_to(earlier.context.history), totals_up_to(step.context.history)
    if after.earlier_reasoning <= before.earlier_reasoning:
        return None
    if family_for(step).reads_earlier_reasoning(step.request.options):
        return None
    first, span = None, earlier.context.history
    while span and not opens_turn(span.part):
        if span.part.category == "reasoning" and span.measure.tokens:
            first = span
        span = span.below
    return first
