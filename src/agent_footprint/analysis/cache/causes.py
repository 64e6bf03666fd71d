"""Why a prompt cache did not serve what it held."""

from typing import NamedTuple

from ...model import SUMMARY
from ...session.difference import Difference
from ...session.tracker import Step
from .changes import content_changes
from .entries import Reuse

_NAMED_CHANGES = 4
# The providers' own diagnoses. Any other that ends in `_changed` names a setting.
_DIAGNOSES = {
    "model_changed": "model",
    "tools_changed": "tool_changed",
    "system_changed": "instructions_changed",
    "messages_changed": "history_changed",
    "input_changed": "history_changed",
    "context_compacted": "compaction",
}


class Cause(NamedTuple):
    """The columns `cache_break` and `cache_break_detail`."""

    code: str
    words: str
    is_by_design: bool = False  # the provider or the client means it to happen, so there is nothing to mend


COMPACTION = Cause("compaction", "the history was compacted", is_by_design=True)


def cause_of_change(earlier: Step, step: Step, difference: Difference, *, compacted: bool) -> Cause:
    """The first change's code, and words for it and for any other change to the tools and instructions."""
    if compacted or any(span.part.form == SUMMARY for span in difference.history.added[:1]):
        return COMPACTION
    changes = [] if difference.intact else content_changes(difference)
    if step.request.model != earlier.request.model:
        changes.insert(0, ("model", f"the model changed from {earlier.request.model} to {step.request.model}"))
    words = [words for _, words in changes[:_NAMED_CHANGES]]
    if len(changes) > _NAMED_CHANGES:
        words.append(f"{len(changes) - _NAMED_CHANGES} more")
    return Cause(changes[0][0], "; ".join(words))


def cause_of_miss(reuse: Reuse, change: Cause | None, cached: int, *, was_caching: bool) -> Cause | None:
    """For a miss that usage shows. None where nothing says that this provider caches at all."""
    cause, diagnosis = _by_rules(reuse, change, cached), reuse.step.reply.cache_miss_reason
    if not diagnosis:
        return cause if was_caching or cause.code != "provider" else None
    code = _DIAGNOSES.get(diagnosis, "setting_changed" if diagnosis.endswith("_changed") else cause.code)
    if change and diagnosis in _DIAGNOSES:
        code, cause = change.code, change  # we see the same change in more detail
    if code != cause.code:
        return Cause(code, f"the provider says: {diagnosis}", is_by_design=code == "compaction")
    return cause._replace(words=f"{cause.words} (the provider says: {diagnosis})")


def _by_rules(reuse: Reuse, change: Cause | None, cached: int) -> Cause:
    minutes = f"{reuse.idle_seconds / 60:.0f} minutes passed, and the cache lasts {reuse.entry.seconds // 60}"
    # A change costs nothing more once the cache has expired.
    if reuse.has_expired and change and not _outlived_its_time(reuse, cached):
        return Cause("expired", f"{minutes}; also, {change.words}")
    if change:
        return change
    if reuse.has_expired:
        return Cause("expired", f"nothing changed, but {minutes}")
    if reuse.changed_settings:
        return Cause("setting_changed", f"the setting {' and '.join(reuse.changed_settings)} changed")
    if reuse.dropped_reasoning and cached >= reuse.surviving_tokens() / 2:
        return Cause("provider", "the provider drops a turn's reasoning when the user speaks again", is_by_design=True)
    if reuse.asked_tokens() < reuse.entry.tokens and reuse.rules.needs_marks:
        return Cause("provider", "no cache mark stands as far on as the earlier request's did")
    if reuse.is_out_of_reach:
        words = f"over {reuse.rules.lookback_parts} parts were added at once, further than the cache looks back"
        return Cause("provider", words)
    if _nonces(reuse.step) != _nonces(reuse.entry.step) and not _ignores_nonce(reuse.step):
        return Cause("nonce", "the billing header in the system prompt changes with each request")
    return Cause("provider", "nothing changed, yet the provider's cache missed")


def _outlived_its_time(reuse: Reuse, cached: int) -> bool:
    """Whether the part before a change was still served. For another model or preamble, a hit is none of its own."""
    if not reuse.same_model or reuse.difference.preamble_broke:
        return False
    return cached > 0 and cached >= reuse.surviving_tokens() / 2


def _nonces(step: Step) -> list[bytes]:
    return [part.content_id for part in step.request.instructions if part.is_nonce]


def _ignores_nonce(step: Step) -> bool:
    """Anthropic takes the block out before it looks in its cache. A gateway to another model passes it on."""
    return step.call.host == "api.anthropic.com"
