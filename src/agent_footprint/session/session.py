"""The second stage: the extracts of all files become one session, from which tables, probes and text all read."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ..model import ModelCall, Part
from ..tokens.estimate import estimate
from ..tokens.families import Family, family_of
from ..tokens.meter import Measure, Measures, add_measures, measure
from .extracts import Extract, Extractor
from .ordering import in_order
from .spans import Span, totals_up_to
from .texts import TextStore
from .tracker import Step, Tracker


class Session:
    """Model calls as steps of their conversations, measured, with their text on demand."""

    def __init__(self, extracts: Sequence[Extract]) -> None:
        self.extracts: list[Extract] = []
        self.texts = TextStore(self.extracts)
        self._measures: Measures = {}
        self._start_over()
        self.update(extracts)

    def update(self, extracts: Sequence[Extract], before: float | None = None) -> None:
        """Take in what the extracts have gained, or only what started `before` a time. No file is read again."""
        self.extracts[:] = extracts
        for extract in self.extracts:
            add_measures(self._measures, extract.measures)
        calls = in_order(self.extracts)
        if before is not None:
            calls = list(takewhile(lambda call: (call.started_at or 0) < before, calls))
        if calls[: len(self._calls)] != self._calls:  # one that ended late had started before those that we have
            self._start_over()
        # Tracking all first and then measuring all is faster than taking turns.
        for call in calls[len(self._calls) :]:
            self.steps.append(self._tracker.add(call))
            self._calls.append(call)
        for step in self.steps[self._measured :]:
            if step.has_context:
                self._measure(step)
                self._set_baseline(step)
            self._measured += 1

    def measures(self, parts: Sequence[Part], family: Family) -> list[Measure]:
        """For any model family. Text is fetched only for parts that were not yet measured for this one."""
        known = self._measures.setdefault(family.name, {})
        if unmeasured := [part for part in parts if part.content_id not in known]:
            for part, content in zip(unmeasured, self.texts.contents(unmeasured), strict=True):
                known[part.content_id] = measure(part, content, family)
        return [Measure() if part.is_hidden else known[part.content_id] for part in parts]

    def _start_over(self) -> None:
        self.steps: list[Step] = []
        self.spans: list[Span] = []  # in order of entry, so that a span comes after those below it
        self._calls: list[ModelCall] = []
        self._measured = 0  # of the steps
        self._tracker = Tracker()
        self._baselines: dict[str, Step] = {}  # by conversation
        self._continuable: dict[tuple[str, str | None], Step] = {}  # by conversation and the reply's id

    def _measure(self, step: Step) -> None:
        context, family = step.context, family_for(step)
        spans = context.entered()
        for span, measured in zip(spans, self.measures([span.part for span in spans], family), strict=True):
            span.number, span.measure = len(self.spans), measured
            span.totals = totals_up_to(span.below).plus(span.part, measured)
            if span.part.nested:
                span.nested_tokens = [inner.tokens for inner in self.measures(span.part.nested, family)]
            self.spans.append(span)
        preamble, history = totals_up_to(context.preamble), totals_up_to(context.history)
        step.tokens = estimate(preamble, history, step.request.options, family)
        step.estimate = sum(step.tokens)

    def _set_baseline(self, step: Step) -> None:
        if step.kind == "side":
            return
        # A chain may branch, so the step that is continued need not be the latest.
        continued = self._continuable.get((step.conversation, step.request.continues))
        baseline = continued or self._baselines.get(step.conversation)
        # Contexts that lack different things cannot be compared.
        if baseline and baseline.context.gap == step.context.gap:
            step.baseline = baseline
        # A request for a summary is a detour: the next turn does not build on it.
        if step.kind != "compaction" and not step.was_refused:
            self._baselines[step.conversation] = step
            if step.reply.id and step.request.is_kept:
                self._continuable[step.conversation, step.reply.id] = step


def family_for(step: Step) -> Family:
    return family_of(step.request.platform, step.request.model)


def session_of(capture: Path) -> Session:
    """The session of one file, which may be empty."""
    return Session([Extractor(capture).update()])
