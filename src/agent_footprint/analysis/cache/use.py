"""What each request should have got from the prompt cache, and what it lost.

Where usage reports the cache, the size of a loss comes from usage, and the rules only name its cause. Without that,
a break is a change to the prefix, and its size is an estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...pricing.caching import cache_rules
from ...session.difference import Difference
from ...session.spans import totals_up_to
from ...session.tracker import Step
from ..charges import Charge
from .causes import COMPACTION, Cause, cause_of_change, cause_of_miss
from .entries import CacheEntry, Reuse, entry_after, scale_of, size_of

# Caches round a prefix down to their blocks, so a loss that is smaller than this says nothing by itself.
MIN_MISS_TOKENS = 1024


@dataclass(slots=True)
class CacheUse:
    """One step's columns about the cache. What cannot be known is None."""

    extends: bool = False  # the request only added to the one before
    prefix_tokens: int | None = None
    prefix_share: float | None = None
    expected_tokens: int | None = None
    cause: Cause | None = None
    tokens: int | None = None  # that the cache could have served and did not
    usd: float | None = None
    reuse: Reuse | None = None  # of the conversation's own earlier request

    def priced(self, charge: Charge) -> "CacheUse":
        """With the premium that the lost tokens cost over the cached price."""
        if self.tokens is None or charge.rates is None or charge.uncached_rate is None:
            return self
        return replace(self, usd=self.tokens * max(charge.uncached_rate - charge.rates.cache_read, 0))


@dataclass(slots=True)
class _ConversationCache:
    entry: CacheEntry | None = None
    compacted: bool = False  # since the last turn
    was_caching: bool = False  # some usage has shown a read or a write


@dataclass(slots=True)
class _Caches:
    conversations: dict[str, _ConversationCache] = field(default_factory=dict)
    after: dict[Step, CacheEntry | None] = field(default_factory=dict)
    # The latest entry, of any conversation.
    by_start: dict[tuple[str | None, bytes], CacheEntry] = field(default_factory=dict)


class CacheUses:
    """The uses of a session's steps. For a session that has only grown, it goes on from where it was."""

    def __init__(self) -> None:
        self._caches = _Caches()
        self._uses: dict[Step, CacheUse] = {}

    def of(self, steps: Sequence[Step]) -> dict[Step, CacheUse]:
        if not steps or steps[0] not in self._uses:  # a session that starts over makes all its steps anew
            self._caches, self._uses = _Caches(), {}
        for step in steps[len(self._uses) :]:
            self._uses[step] = _next_use(step, self._caches)
        return self._uses


def _next_use(step: Step, caches: _Caches) -> CacheUse:
    use, usage = CacheUse(), step.reply.usage
    if not step.has_context:
        return use
    cache = caches.conversations.setdefault(step.conversation, _ConversationCache())
    cache.compacted |= step.kind == "compaction" and not step.was_refused
    cache.was_caching |= bool(usage and (usage.cached_tokens or usage.cache_write_tokens))
    entry = caches.after[step.baseline] if step.baseline else cache.entry
    if step.baseline and entry and entry.step.context.gap == step.context.gap:
        use.reuse = Reuse(entry, step)
    if step.baseline:
        _compare(use, step, step.baseline, cache)
    # The rules are those of an implicit cache.
    if cache_rules(step.call.model) and not step.request.names_its_cache:
        use.expected_tokens = use.reuse.expected_tokens() if use.reuse else _expected_from_others(step, caches)

    # A request for a summary is a detour, and the next turn does not build on it.
    if step.kind != "compaction":
        cache.entry = caches.after[step] = entry_after(step, entry, extends=use.extends)
        if cache.entry and (start := _start_of(step)):
            caches.by_start[start] = cache.entry
    if step.kind == "turn" and not step.was_refused:
        cache.compacted = False
    return use


def _start_of(step: Step) -> tuple[str | None, bytes] | None:
    """What requests that can share a prefix have in common: the model and the first part."""
    parts = step.context.tools[:1] or [part for part in step.request.instructions if not part.is_nonce]
    parts = parts or ([] if step.uses_server_state or step.request.extends else step.request.history[:1])
    return (step.request.model, parts[0].key) if parts else None


def _expected_from_others(step: Step, caches: _Caches) -> int | None:
    """For a request with no earlier one in its conversation: what its parent, or any other, has left in the cache."""
    if not step.is_whole:
        return None
    start, parent = _start_of(step), caches.conversations.get(step.parent or "")
    entries = (parent.entry if parent else None, caches.by_start.get(start) if start else None)
    return max((Reuse(entry, step).expected_tokens() for entry in entries if entry), default=0)


def _compare(use: CacheUse, step: Step, baseline: Step, cache: _ConversationCache) -> None:
    reuse = use.reuse
    difference = (
        reuse.difference if reuse and reuse.entry.step is baseline else Difference(baseline.context, step.context)
    )
    if step.context.gap and step.request.inherits_preamble and difference.preamble_broke:
        use.reuse = None  # the server may have held all along what only one of the two sent
        return
    same_model = step.request.model == baseline.request.model
    before = difference.earlier_tokens
    use.extends = difference.intact and same_model
    use.prefix_tokens = difference.kept_tokens if same_model else 0
    use.prefix_share = use.prefix_tokens / before if before else 1.0
    if step.was_refused or step.request.names_its_cache:
        return

    usage = step.reply.usage
    reports_cache = usage is not None and (usage.cached_tokens is not None or cache.was_caching)
    # Usage that sums several passes has no size. What it read from the cache is no less than what the first pass read,
    # so for a request that only grew, it shows the least that was lost.
    shows_loss = step.reply.context_tokens is not None or bool(use.extends and usage and usage.input_tokens)
    if reuse and reuse.entry.is_reported and shows_loss and reports_cache:
        use.cause, use.tokens = _by_usage(reuse, cache)
    elif not use.extends:
        use.cause = cause_of_change(baseline, step, difference, compacted=cache.compacted)
        # What was dropped or replaced was not sent again, so the cache could not have saved it.
        use.tokens = difference.kept_tokens - use.prefix_tokens + difference.resent_tokens
        if usage and usage.input_tokens is not None:
            use.tokens = max(min(use.tokens, usage.input_tokens - (usage.cached_tokens or 0)), 0)


def _by_usage(reuse: Reuse, cache: _ConversationCache) -> tuple[Cause | None, int | None]:
    step, earlier, difference = reuse.step, reuse.entry.step, reuse.difference
    cached = (step.reply.usage and step.reply.usage.cached_tokens) or 0
    change = None
    if not (difference.intact and reuse.same_model):
        change = cause_of_change(earlier, step, difference, compacted=cache.compacted)
    is_compaction = change is COMPACTION
    reusable = min(reuse.entry.tokens, reuse.size)
    end_was_replaced = reuse.same_model and not (difference.preamble_broke or difference.resent_tokens)
    if change and (is_compaction or end_was_replaced or size_of(step) < size_of(earlier)):
        reusable = min(reusable, _still_sent(reuse))
    lost = max(reusable - cached, 0)
    if is_compaction:
        return change, lost
    # A change costs nothing where the cache held no more than it has now served.
    if reuse.rules.served(reuse.entry.tokens) <= cached or (change is None and lost < MIN_MISS_TOKENS):
        return None, None
    if cache.compacted:
        return COMPACTION, lost
    cause = cause_of_miss(reuse, change, cached, was_caching=cache.was_caching)
    return cause, lost if cause else None


def _still_sent(reuse: Reuse) -> int:
    """Of a context that has dropped some parts, the tokens that the earlier request held too."""
    difference, earlier, step = reuse.difference, reuse.entry.step, reuse.step
    shared = difference.kept_tokens + difference.resent_tokens
    preamble = totals_up_to(step.context.preamble)
    now = preamble.tokens - preamble.deferred_tokens + totals_up_to(step.context.history).tokens
    gone = (difference.earlier_tokens - shared) * scale_of(earlier)
    new = (now - shared) * scale_of(step)
    return round(min(size_of(earlier) - gone, size_of(step) - new))
