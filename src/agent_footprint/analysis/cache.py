"""How much of the previous request's prefix survived, and what broke it."""

from dataclasses import dataclass
from itertools import zip_longest
from operator import attrgetter

from ..model import Part
from ..phrases import qualified
from ..session.tracker import Prefix
from .steps import Step

CACHE_LIFETIME_SECONDS = 300  # the shortest that providers keep a prefix
_MIN_CACHEABLE_TOKENS = 1024
_MISS_BELOW_SHARE = 0.5
_NAMED_CHANGES = 4

_tokens = attrgetter("tokens")


@dataclass(slots=True)
class CacheUse:
    extends: bool = False  # the request only added to the one before
    prefix_tokens: int | None = None
    prefix_share: float | None = None
    cause: str | None = None
    detail: str | None = None
    tokens: int | None = None  # that the cache could have held and did not
    usd: float | None = None


def cache_uses(steps: list[Step]) -> list[CacheUse]:
    by_request = {id(step.record.request): step for step in steps}
    compacted: set[str] = set()
    uses = []
    for step in steps:
        conversation, prefix = step.turn.conversation, step.turn.prefix()
        if step.record.request.kind == "compaction":
            compacted.add(conversation)
        earlier = by_request[id(prefix.previous)] if prefix else None
        uses.append(_use(step, earlier, prefix, conversation in compacted) if prefix and earlier else CacheUse())
        if step.record.request.kind == "turn":
            compacted.discard(conversation)
    return uses


def _use(step: Step, earlier: Step, prefix: Prefix, compacted: bool) -> CacheUse:
    same_model = step.record.request.model == prefix.previous.model
    before = sum(map(_tokens, prefix.before))
    kept = before if prefix.intact else sum(map(_tokens, prefix.before[: prefix.survived]))
    kept *= same_model
    use = CacheUse(prefix.intact and same_model, kept, kept / before if before else 1.0)
    if use.extends:
        if not (miss := _unexpected_miss(step, earlier)):
            return use
        (use.cause, use.detail), lost = miss, before
    else:
        use.cause, use.detail = _change(step, prefix, compacted)
        # What was dropped or replaced was not sent again, so the cache could not have saved it.
        sent_again = {part.key for part in prefix.after}
        lost = sum(part.tokens for part in prefix.before[prefix.survived * same_model :] if part.key in sent_again)
    if reason := step.record.reply.cache_miss_reason:
        use.detail = f"{use.detail} (the provider says: {reason})"
    _price(use, step, lost, reusable=lost if use.extends else kept + lost)
    return use


def _price(use: CacheUse, step: Step, lost: int, reusable: int) -> None:
    usage, uncached = step.record.reply.usage, step.uncached_rate
    if usage and usage.input_tokens is not None:
        cached = usage.cached_tokens or 0
        lost = max(min(lost, reusable - cached if use.extends else lost, usage.input_tokens - cached), 0)
    use.tokens = lost
    if step.rates and uncached is not None:
        use.usd = lost * max(uncached - step.rates.cache_read, 0)


def _unexpected_miss(step: Step, earlier: Step) -> tuple[str, str] | None:
    """Why the provider's usage shows a miss though the history is unchanged."""
    now, then = step.record.reply.usage, earlier.record.reply.usage
    if not (now and then) or (cacheable := earlier.record.reply.context_tokens or 0) < _MIN_CACHEABLE_TOKENS:
        return None
    was_caching = bool(then.cached_tokens or then.cache_write_tokens)
    if (now.cached_tokens is None and not was_caching) or (now.cached_tokens or 0) >= cacheable * _MISS_BELOW_SHARE:
        return None
    start, earlier_start = step.record.started_at, earlier.record.started_at
    if start and earlier_start and (idle := start - earlier_start) > CACHE_LIFETIME_SECONDS:
        return "expired", f"nothing changed, but {idle / 60:.0f} minutes passed"
    if _nonces(step) != _nonces(earlier):
        return "nonce", "the billing header in the system prompt changes with each request"
    if was_caching and (now.cached_tokens or 0) < (then.cached_tokens or 0) + (then.cache_write_tokens or 0):
        return "provider", "nothing changed, yet the provider's cache missed"
    return None


def _nonces(step: Step) -> list[str]:
    return [part.nonce for part in step.record.request.preamble if part.nonce]


def _change(step: Step, prefix: Prefix, compacted: bool) -> tuple[str, str]:
    """The first change's cause, and words for it and for any other change to the tools and instructions."""
    if compacted:
        return "compaction", "the history was compacted"
    changes = []
    if (model := step.record.request.model) != prefix.previous.model:
        changes.append(("model", f"the model changed from {prefix.previous.model} to {model}"))
    if not prefix.intact:
        old, new = prefix.before[prefix.survived], next(iter(prefix.after[prefix.survived :]), None)
        first = {old.category, new.category if new else None}
        if "tool_definitions" in first:
            changes += [*_tool_changes(prefix), *_instruction_changes(prefix)]
        elif new and first == {"instructions"}:
            changes += _instruction_changes(prefix)
        if len(changes) == (model != prefix.previous.model):
            changes.append(_history_change(step, prefix, old, new))
    more = len(changes) - _NAMED_CHANGES
    return changes[0][0], "; ".join(words for _, words in changes[:_NAMED_CHANGES]) + f"; {more} more" * (more > 0)


def _tool_changes(prefix: Prefix) -> list[tuple[str, str]]:
    before, after = _definitions(prefix.before), _definitions(prefix.after)
    changes = [("tool_added", f"tool {name} was added") for name in after if name not in before]
    changes += [("tool_removed", f"tool {name} was removed") for name in before if name not in after]
    changes += [
        ("tool_changed", f"tool {name} changed") for name in before if before[name] != after.get(name, before[name])
    ]
    orders = ([name for name in before if name in after], [name for name in after if name in before])
    if moved := next((new for old, new in zip(*orders, strict=True) if old != new), None):
        changes.append(("tools_reordered", f"the tools were reordered: {moved} moved"))
    return changes


def _definitions(parts: list[Part]) -> dict[str, bytes]:
    return {_tool_name(part): part.key for part in parts if part.category == "tool_definitions"}


def _tool_name(part: Part) -> str:
    return qualified(part.server, part.tool)


def _instruction_changes(prefix: Prefix) -> list[tuple[str, str]]:
    before, after = (
        [part for part in parts if part.category == "instructions"] for parts in (prefix.before, prefix.after)
    )
    for number, (old, new) in enumerate(zip_longest(before, after[: len(before)]), 1):
        if new and old.key != new.key:
            if old.traits == new.traits:
                return [("timestamp", f"a timestamp changed in block {number} of the system prompt and instructions")]
            return [("instructions_changed", f"block {number} of the system prompt and instructions changed")]
    return []


def _history_change(step: Step, prefix: Prefix, old: Part, new: Part | None) -> tuple[str, str]:
    if new is None:
        return "history_shortened", "the end of the history was dropped"
    if "instructions" in (old.category, new.category):
        return "instructions_changed", "instructions were " + (
            "removed" if old.category == "instructions" else "inserted"
        )
    if old.category == new.category == "tool_outputs":
        position = prefix.survived - (len(prefix.after) - len(step.turn.history))
        call = next(output.call for output in step.turn.outputs if output.position == position)
        which = f"call {call.ordinal} ({_tool_name(call.part)})" if call.part else "a call that was not captured"
        return "output_rewritten", f"the output of {which} was rewritten"
    if old.category == new.category == "user" and old.traits == new.traits:
        return "timestamp", "a timestamp changed in an earlier user message"
    return "history_changed", f"an earlier item ({old.category.replace('_', ' ')}) was changed or removed"
