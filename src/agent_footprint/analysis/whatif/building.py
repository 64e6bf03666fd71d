"""From a session's steps and spans to the arrays of a `Workload`. It is the only pass over the objects."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ...model import CATEGORY_INDEX, Usage
from ...pricing.caching import ONE_HOUR, cache_rules
from ...pricing.prices import Prices
from ...pricing.tariff import Tiers
from ...session.session import Session
from ...session.spans import Span, totals_up_to
from ...session.tracker import Step
from ..cache.use import CacheUse
from ..charges import Charge
from .costs import usd_of
from .workload import DEFINITIONS, OUTPUTS, Load, SpanArrays, StepArrays, Workload

_NO_USAGE = Usage()


def in_places(session: Session, chosen: Sequence[Step]) -> list[Step]:
    """The steps of a workload. A change reaches back to a conversation's start, so its other steps are there too."""
    wanted = {step.conversation for step in chosen}
    by_conversation: defaultdict[str, list[Step]] = defaultdict(list)
    for step in session.steps:
        if step.conversation in wanted:
            by_conversation[step.conversation].append(step)
    return [step for steps in by_conversation.values() for step in steps]


def workload_of(
    session: Session,
    chosen: Sequence[Step],
    charges: Sequence[Charge],
    uses: Mapping[Step, CacheUse],
    unseen: Mapping[Step, int],
    prices: Prices,
) -> Workload:
    """`charges` are those of the chosen steps. `uses` and `unseen` are known for all."""
    steps = in_places(session, chosen)
    places = {step: place for place, step in enumerate(steps)}
    is_first = np.array([step.ordinal == 1 for step in steps], bool)
    conversation = is_first.cumsum() - 1
    spans = _span_arrays(steps, conversation, np.append(np.flatnonzero(is_first), len(steps)))
    index_of = _indexes(spans.number)

    row, usd = np.full(len(steps), -1), np.full(len(steps), np.nan)
    chosen_places = np.array([places[step] for step in chosen], np.int64)
    row[chosen_places] = np.arange(len(chosen))
    usd[chosen_places] = [np.nan if charge.usd is None else charge.usd for charge in charges]

    # Each helper gives a step's figures in the order in which they are named here. Plain tuples are the fastest rows.
    sent = _columns([_sent(step, unseen[step]) for step in steps], 6)
    is_turn, preamble, history, scale, unseen_tokens, tool_prompt = sent
    billed = _columns([_billed(step, uses[step]) for step in steps], 7)
    is_reported, size, cached, written, written_1h, output, writes = billed
    reused = _columns([_reused(uses[step], places) for step in steps], 7)
    earlier, extends, keeps_history, idle_seconds, lifetime, reusable, switched_model = reused
    causes = np.array([cause.code if (cause := uses[step].cause) else "" for step in steps], str)

    tiers, tiers_index = distinct([_tiers(step, prices) for step in steps])
    rules, rules_index = distinct([cache_rules(step.call.model) for step in steps])
    reports = np.bincount(conversation, is_reported)[conversation] > 0
    has_size = np.array([step.reply.context_tokens is not None for step in steps], bool)
    hour_share = np.where(written > 0, written_1h / np.maximum(written, 1), lifetime == ONE_HOUR)
    load = Load(size, cached, np.minimum(cached + written, size), hour_share.clip(0, 1), output)
    arrays = StepArrays(
        row=row,
        conversation=conversation,
        is_turn=is_turn > 0,
        is_reported=is_reported > 0,
        is_counted=(row >= 0) & ((is_reported > 0) | ~reports),
        is_sized=(history >= 0) & (has_size | ~reports),
        usd=usd,
        other_usd=np.zeros(len(steps)),
        tiers=np.where(np.isnan(usd), -1, tiers_index),
        rules=rules_index + 1,
        preamble=index_of[preamble.astype(np.int64)],
        history=index_of[history.astype(np.int64)],
        scale=scale,
        unseen=unseen_tokens,
        lacks_tools=np.array([step.lacks_tools for step in steps], bool),
        lacks_history=np.array([step.lacks_history for step in steps], bool),
        tool_prompt=tool_prompt,
        earlier=earlier.astype(np.int64),
        extends=extends > 0,
        keeps_history=keeps_history > 0,
        idle_seconds=idle_seconds,
        lifetime=lifetime,
        reusable=reusable,
        has_expired=(causes == "expired") & (earlier >= 0),
        switched_model=switched_model > 0,
        drops_reasoning=np.array([_drops_reasoning(uses[step]) for step in steps], bool),
        was_compacted=(causes == "compaction") & (earlier >= 0),
        writes=writes > 0,
    )
    other_usd = np.nan_to_num(usd - usd_of(load, arrays.tiers, tiers))
    return Workload(replace(arrays, other_usd=other_usd), spans, load, tiers, [None, *rules])


def distinct[T](values: Sequence[T | None]) -> tuple[list[T], np.ndarray]:
    """The distinct objects, and each value's index among them, which is -1 for None."""
    objects = {id(value): value for value in values if value is not None}
    indexes = {key: index for index, key in enumerate(objects)}
    return list(objects.values()), np.array([indexes.get(id(value), -1) for value in values], np.int64)


def _columns(rows: list[tuple[Any, ...]], width: int, dtype: type = float) -> list[np.ndarray]:
    return list(np.fromiter(chain.from_iterable(rows), dtype).reshape(-1, width).T.copy())


def _indexes(numbers: np.ndarray) -> np.ndarray:
    """By a span's number in the session, its index in the arrays. The number -1 gives -1."""
    indexes = np.full(numbers.max(initial=-1) + 2, -1)
    indexes[numbers] = np.arange(len(numbers))
    return indexes


def _number(span: Span | None) -> int:
    return -1 if span is None else span.number


def _span_arrays(steps: Sequence[Step], conversation: np.ndarray, bounds: np.ndarray) -> SpanArrays:
    """`bounds` has the place of each conversation's first step, and then the number of steps."""
    preambles = [(place, span) for place, step in enumerate(steps) for span in step.context.entered_preamble]
    histories = [(place, span) for place, step in enumerate(steps) for span in step.context.entered_history]
    rows = [
        (
            place,
            span.number,
            _number(span.below),
            span.end or 0,
            span.new_in or span.first,
            span.measure.tokens,
            CATEGORY_INDEX[span.part.category],
        )
        for place, span in preambles + histories
    ]
    start, number, below, end_ordinal, shown_ordinal, tokens, category = _columns(rows, 7, np.int64)
    first, last = bounds[conversation[start]], bounds[conversation[start] + 1]
    key = np.zeros(len(rows), np.int64)
    key[: len(preambles)] = [0 if span.part.deferred else int.from_bytes(span.part.key[:4]) for _, span in preambles]
    return SpanArrays(
        number=number,
        in_history=np.arange(len(rows)) >= len(preambles),
        below=_indexes(number)[below],
        start=start,
        end=np.where(end_ordinal > 0, first + end_ordinal - 1, last),
        shown=np.minimum(first + shown_ordinal - 1, start),
        tokens=tokens,
        category=category,
        key=key,
    )


def _sent(step: Step, unseen: int) -> tuple[float, ...]:
    if step.tokens is None:
        return False, -1, -1, 1, 0, 0
    context, reported = step.context, step.reply.context_tokens
    preamble, history = totals_up_to(context.preamble).by_category, totals_up_to(context.history).by_category
    # A server that summarises the history first does not show it to the model, so no change to it counts.
    is_summarised = step.tokens[OUTPUTS] < history[OUTPUTS]
    return (
        step.kind == "turn" and not step.was_refused,
        _number(context.preamble),
        -1 if is_summarised else _number(context.history),
        (reported - unseen) / max(sum(step.tokens), 1) if reported else 1,
        unseen,
        step.tokens[DEFINITIONS] - preamble[DEFINITIONS] - history[DEFINITIONS],
    )


def _billed(step: Step, use: CacheUse) -> tuple[float, ...]:
    usage = step.reply.usage or _NO_USAGE
    if usage.input_tokens is None:
        size = step.estimate or 0
        expected = use.prefix_tokens if use.expected_tokens is None else use.expected_tokens
        return False, size, min(expected or 0, size), 0, 0, 0, False
    return (
        True,
        usage.input_tokens,
        min(usage.cached_tokens or 0, usage.input_tokens),
        usage.cache_write_tokens or 0,
        usage.cache_write_1h_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_write_tokens is not None,
    )


def _reused(use: CacheUse, places: Mapping[Step, int]) -> tuple[float, ...]:
    reuse = use.reuse
    if reuse is None:
        return -1, False, False, 0, 0, 0, False
    return (
        places[reuse.entry.step],
        use.extends,
        not (reuse.difference.history.dropped or reuse.changed_settings) and reuse.same_model,
        reuse.idle_seconds,
        reuse.entry.seconds,
        reuse.surviving_tokens() if use.cause or not use.extends else reuse.entry.tokens,
        not reuse.same_model,
    )


def _drops_reasoning(use: CacheUse) -> bool:
    return use.reuse is not None and use.reuse.dropped_reasoning is not None


def _tiers(step: Step, prices: Prices) -> Tiers | None:
    call, request, reply = step.call, step.request, step.reply
    if reply.usage is None:
        return None
    return prices.tariff(request.model, call.host, request.terms, reply.terms, reply.model).tiers(call.started_at)
