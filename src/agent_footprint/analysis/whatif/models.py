"""A workload on another model: its tokeniser, its cache's rules and its prices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...model import CATEGORY_INDEX
from ...pricing.caching import CacheRules, cache_rules
from ...pricing.prices import Prices
from ...session.session import Session, family_for
from ...session.spans import Span
from ...session.tracker import Step
from ...tokens.estimate import Totals, estimate
from ...tokens.families import Family, family_of
from ...tokens.meter import Measure
from .building import distinct
from .lifetime import expiring_after
from .recounting import recounted
from .removal import settled
from .workload import DEFINITIONS, Load, Workload

_PROSE = [CATEGORY_INDEX[name] for name in ("instructions", "user", "assistant", "tool_outputs")]


def on_model(work: Workload, session: Session, steps: Sequence[Step], model: str, prices: Prices) -> Workload:
    """`steps` are the workload's. Those that asked for this model, or got it, stay as they are."""
    moves = np.array([model.lower() not in _names(step) for step in steps], bool)
    if not moves.any():
        return work
    resized = _resized(work, session, steps, model)
    tariff = prices.tariff(model)
    tiers, tiers_index = distinct([tariff.tiers(step.call.started_at) for step in steps])
    is_priced = (tiers_index >= 0) & work.steps.is_reported
    index = np.where(moves, np.where(is_priced, tiers_index + len(work.tiers), -1), work.steps.tiers)
    arrays = replace(resized.steps, tiers=index)
    return _under_rules(replace(resized, steps=arrays, tiers=work.tiers + tiers), cache_rules(model), moves)


def has_known_tokeniser(model: str) -> bool:
    return family_of(None, model).name != family_of(None, None).name


def _names(step: Step) -> list[str]:
    return [name.lower() for name in (step.request.model, step.reply.model) if name]


def _family(step: Step, model: str) -> Family:
    """A platform's way of counting goes with the model only as long as the vendor stays."""
    if model.lower() in _names(step) or not has_known_tokeniser(model):
        return family_for(step)
    same_vendor = family_of(step.request.platform, model).style == family_for(step).style
    return family_of(step.request.platform if same_vendor else None, model)


def _resized(work: Workload, session: Session, steps: Sequence[Step], model: str) -> Workload:
    families = [_family(step, model) for step in steps]
    is_recounted = np.array([family != family_for(step) for step, family in zip(steps, families, strict=True)], bool)
    if not is_recounted.any():
        return work
    measures = _measured(session, steps, families, is_recounted)
    old, spans = work.steps, work.spans
    tokens = np.array([measures[number].tokens for number in spans.number.tolist()], np.int64)
    estimates, tool_prompts = _estimates(steps, families, measures)
    old_estimates = np.array([step.estimate or 0 for step in steps], float)

    # What no span holds, and what the model wrote, change as the conversation's prose does.
    is_prose = np.isin(spans.category, _PROSE) & is_recounted[spans.start]
    conversation = old.conversation[spans.start]
    new_prose, old_prose = (
        np.bincount(conversation, each * is_prose, old.conversation[-1] + 1) for each in (tokens, spans.tokens)
    )
    prose = np.where(old_prose > 0, new_prose / np.maximum(old_prose, 1), 1)[old.conversation]
    prose = np.where(is_recounted, prose, 1)
    load = work.load
    seen = np.where(old_estimates > 0, estimates / np.maximum(old_estimates, 1), prose)
    size = np.rint((load.size - old.unseen) * seen + old.unseen * prose)

    def prefix(tokens: np.ndarray) -> np.ndarray:
        """The same share of the step before, and of what was added to that."""
        grows = old.extends & (load.size[old.earlier] <= load.size) & (size[old.earlier] <= size)
        old_start, new_start = (np.where(grows, each[old.earlier], each) for each in (load.size, size))
        start = np.minimum(tokens, old_start) / np.maximum(old_start, 1) * new_start
        added = np.maximum(tokens - old_start, 0) / np.maximum(load.size - old_start, 1) * (size - new_start)
        return np.asarray(np.rint(start + added))

    # Across a change of model, what the cache holds is in the tokens of the earlier one.
    earlier_ratio = (size / load.size.clip(min=1))[old.earlier]
    reusable = np.where(old.switched_model, old.reusable * earlier_ratio, prefix(old.reusable))
    return replace(
        work,
        steps=replace(old, unseen=old.unseen * prose, tool_prompt=tool_prompts, reusable=np.rint(reusable)),
        spans=replace(spans, tokens=tokens),
        load=Load(size, prefix(load.cached), prefix(load.held), load.hour_share, np.rint(load.output * prose)),
    )


def _measured(
    session: Session, steps: Sequence[Step], families: Sequence[Family], is_recounted: np.ndarray
) -> dict[int, Measure]:
    """By the number of each span."""
    measures: dict[int, Measure] = {}
    wanted: list[tuple[Span, Family]] = []
    for step, family, recounts in zip(steps, families, is_recounted.tolist(), strict=True):
        for span in step.context.entered():
            if not recounts or span.part.is_hidden:
                measures[span.number] = span.measure
            else:
                wanted.append((span, family))
    counted = recounted(session.extracts, ((span.part, family) for span, family in wanted))
    return measures | {span.number: counted[family.name][span.part.content_id] for span, family in wanted}


def _estimates(
    steps: Sequence[Step], families: Sequence[Family], measures: dict[int, Measure]
) -> tuple[np.ndarray, np.ndarray]:
    """Each step's estimate, and the tool prompt in it."""
    rows = []
    totals: dict[Span | None, Totals] = {}
    for step, family in zip(steps, families, strict=True):
        if step.ordinal == 1:
            totals = {None: Totals()}
        for span in step.context.entered():
            totals[span] = totals[span.below].plus(span.part, measures[span.number])
        if not step.has_context:
            rows.append((0, 0))
            continue
        preamble, history = totals[step.context.preamble], totals[step.context.history]
        tokens = estimate(preamble, history, step.request.options, family)
        defined = preamble.by_category[DEFINITIONS] + history.by_category[DEFINITIONS]
        rows.append((sum(tokens), tokens[DEFINITIONS] - defined))
    estimates, tool_prompts = np.array(rows, float).T
    return estimates, tool_prompts


def _under_rules(work: Workload, rules: CacheRules | None, moves: np.ndarray) -> Workload:
    """Real misses stay, but for those that the old model's rules, or a change of model, explain."""
    steps, load = work.steps, work.load
    cached = np.where(steps.switched_model & (steps.idle_seconds <= steps.lifetime), steps.reusable, 0)
    cached = np.maximum(load.cached, np.minimum(cached, load.size))
    steps = replace(steps, switched_model=np.zeros_like(steps.switched_model))
    work = replace(work, steps=steps)
    index = np.where(moves, len(work.rules), steps.rules)
    if rules is None:
        cached = np.where(moves, load.cached, cached)
        arrays = replace(steps, rules=index, writes=steps.writes & ~moves)
        moved = replace(work, steps=arrays, rules=[*work.rules, None])
        return replace(moved, load=settled(moved, load, replace(load, cached=cached)))

    def is_alike(old: CacheRules | None) -> bool:
        return old is not None and replace(old, minimum_tokens=rules.minimum_tokens) == rules

    is_foreign = moves & ~np.array([is_alike(old) for old in work.rules])[steps.rules]
    # Where the old model showed no cache at all, nothing speaks against the new one's rules.
    never_cached = np.bincount(steps.conversation, load.held)[steps.conversation] == 0
    by_rules = np.minimum(np.where(steps.extends, load.size[steps.earlier], steps.reusable), load.size)
    cached = np.where(is_foreign & never_cached, by_rules * (steps.idle_seconds <= rules.seconds), cached)
    lifetime = np.where(is_foreign & (steps.earlier >= 0), rules.seconds, steps.lifetime)
    cached = expiring_after(replace(work, load=replace(load, cached=cached)), lifetime).cached
    cached = np.where(is_foreign, cached - cached % rules.granularity, cached)
    held = np.where(is_foreign, load.size, load.held)
    is_raised = moves & (is_foreign | (work.rule("minimum_tokens", 0) < rules.minimum_tokens))
    cached, held = (np.where(is_raised & (each < rules.minimum_tokens), 0, each) for each in (cached, held))

    writes = np.where(is_foreign, rules.reports_writes & steps.is_reported, steps.writes)
    expires_now = is_foreign & (steps.idle_seconds > lifetime) & (load.cached > 0)
    arrays = replace(steps, rules=index, lifetime=lifetime, writes=writes, has_expired=steps.has_expired | expires_now)
    moved = replace(work, steps=arrays, rules=[*work.rules, rules])
    after = Load(load.size, cached, held, np.where(is_foreign, 0, load.hour_share), load.output)
    return replace(moved, load=settled(moved, after, after))
