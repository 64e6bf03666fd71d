"""The second stage: the extracts of all files become one session, from which tables, probes and text all read."""

from collections.abc import Sequence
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

    def update(self, extracts: Sequence[Extract]) -> None:
        """Take in what the extracts have gained. No file is read again."""
        self.extracts[:] = extracts
        for extract in self.extracts:
            add_measures(self._measures, extract.measures)
        calls = in_order(self.extracts)
        if calls[: len(self._calls)] != self._calls:  # one that ended late had started before those that we have
            self._start_over()
        for call in calls[len(self._calls) :]:
            self._append(call)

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
        self._tracker = Tracker()
        self._baselines: dict[str, Step] = {}  # by conversation
        self._continuable: dict[tuple[str, str | None], Step] = {}  # by conversation and the reply's id

    def _append(self, call: ModelCall) -> None:
        step = self._tracker.add(call)
        self._calls.append(call)
        self.steps.append(step)
        if not step.has_context:
            return
        context, family = step.context, family_for(step)
        self._number_and_measure([*context.entered_preamble, *context.entered_history], family)
        preamble, history = totals_up_to(context.preamble), totals_up_to(context.history)
        step.tokens = estimate(preamble, history, call.request.options, family)
        if step.kind == "side":
            return
        # A chain may branch, so the step that is continued need not be the latest.
        continued = self._continuable.get((step.conversation, call.request.continues))
        baseline = continued or self._baselines.get(step.conversation)
        # Contexts that lack different things cannot be compared.
        if baseline and baseline.context.gap == context.gap:
            step.baseline = baseline
        # A request for a summary is a detour: the next turn does not build on it.
        if step.kind != "compaction" and not step.was_refused:
            self._baselines[step.conversation] = step
            if call.reply.id and call.request.is_kept:
                self._continuable[step.conversation, call.reply.id] = step

    def _number_and_measure(self, spans: list[Span], family: Family) -> None:
        for span, measured in zip(spans, self.measures([span.part for span in spans], family), strict=True):
            span.number, span.measure = len(self.spans), measured
            span.totals = totals_up_to(span.below).plus(span.part, measured)
            if span.part.nested:
                span.nested_tokens = [inner.tokens for inner in self.measures(span.part.nested, family)]
            self.spans.append(span)


def family_for(step: Step) -> Family:
    return family_of(step.request.platform, step.request.model)


def session_of(capture: Path) -> Session:
    """The session of one file, which may be empty."""
    return Session([Extractor(capture).update()])
