"""How much of the previous request's prefix survived, and what a break in it cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..session.difference import Difference
from ..session.tracker import Step
from .cache_causes import change_between
from .charges import Charge

CACHE_LIFETIME_SECONDS = 300  # the shortest that providers keep a prefix
_MIN_CACHEABLE_TOKENS = 1024
_MISS_BELOW_SHARE = 0.5


@dataclass(slots=True)
class CacheUse:
    """One step beside its baseline. All is unknown where it has none."""

    extends: bool = False  # the request only added to the one before
    prefix_tokens: int | None = None
    prefix_share: float | None = None
    cause: str | None = None
    detail: str | None = None
    tokens: int | None = None  # that the cache could have held and did not
    usd: float | None = None


def cache_uses(steps: Sequence[Step], charges: Sequence[Charge]) -> list[CacheUse]:
    compacted: set[str] = set()
    uses = []
    for step, charge in zip(steps, charges, strict=True):
        if step.request.kind == "compaction":
            compacted.add(step.conversation)
        uses.append(_use(step, step.baseline, charge, step.conversation in compacted) if step.baseline else CacheUse())
        if step.request.kind == "turn":
            compacted.discard(step.conversation)
    return uses


def _use(step: Step, earlier: Step, charge: Charge, compacted: bool) -> CacheUse:
    difference = Difference(earlier.context, step.context)
    if step.context.gap and step.request.inherits_preamble and difference.preamble_broke:
        return CacheUse()  # the server may have held all along what only one of the two sent
    same_model = step.request.model == earlier.request.model
    before = difference.earlier_tokens
    kept = difference.kept_tokens if same_model else 0
    use = CacheUse(difference.intact and same_model, kept, kept / before if before else 1.0)
    if use.extends:
        if not (miss := _unexpected_miss(step, earlier)):
            return use
        (use.cause, use.detail), lost = miss, before
    else:
        use.cause, use.detail = change_between(earlier, step, difference, compacted=compacted)
        # What was dropped or replaced was not sent again, so the cache could not have saved it.
        lost = difference.kept_tokens - kept + difference.resent_tokens
    if reason := step.reply.cache_miss_reason:
        use.detail = f"{use.detail} (the provider says: {reason})"
    usage = step.reply.usage
    if usage and usage.input_tokens is not None:
        cached = usage.cached_tokens or 0
        lost = max(min(lost - cached if use.extends else lost, usage.input_tokens - cached), 0)
    use.tokens = lost
    if charge.rates and charge.uncached_rate is not None:
        use.usd = lost * max(charge.uncached_rate - charge.rates.cache_read, 0)
    return use


def _unexpected_miss(step: Step, earlier: Step) -> tuple[str, str] | None:
    """Why the provider's usage shows a miss though the history is unchanged."""
    now, then = step.reply.usage, earlier.reply.usage
    if not (now and then) or (cacheable := earlier.reply.context_tokens or 0) < _MIN_CACHEABLE_TOKENS:
        return None
    was_caching = bool(then.cached_tokens or then.cache_write_tokens)
    if (now.cached_tokens is None and not was_caching) or (now.cached_tokens or 0) >= cacheable * _MISS_BELOW_SHARE:
        return None
    start, earlier_start = step.call.started_at, earlier.call.started_at
    if start and earlier_start and (idle := start - earlier_start) > CACHE_LIFETIME_SECONDS:
        return "expired", f"nothing changed, but {idle / 60:.0f} minutes passed"
    if _nonces(step) != _nonces(earlier):
        return "nonce", "the billing header in the system prompt changes with each request"
    if was_caching and (now.cached_tokens or 0) < (then.cached_tokens or 0) + (then.cache_write_tokens or 0):
        return "provider", "nothing changed, yet the provider's cache missed"
    return None


def _nonces(step: Step) -> list[bytes]:
    return [part.content_id for part in step.request.instructions if part.is_nonce]
