"""What a run's capture shows of the model requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..dialects.parts import text_of
from ..formats.tags import Audit
from ..model import Part
from ..session.session import Session, family_for, session_of
from ..session.spans import spans_up_to
from ..session.tracker import Step
from ..tokens.families import family_of
from ..wire.sizes import compact


@dataclass
class Arrival:
    """A call's output at its first sighting, with the media that came with it. Its parts have their content."""

    call_ordinal: int | None
    parts: list[Part]
    media: list[Part]
    tokens: int = 0

    @property
    def size(self) -> int:
        """The output's value, and the media that the client put beside it instead of inside."""
        values = compact([part.content.value for part in self.parts if part.content])
        size = sum(part.value_size for part in self.parts)
        for part in self.media:
            data = part.content.media.data if part.content and part.content.media else None
            if data and data not in values:
                size += part.size
        return size

    @property
    def text(self) -> str:
        return "\n".join(map(text_of, self.parts))


class ObservedDefinition(NamedTuple):
    """A tool's definition as the client first sent it, with its content."""

    part: Part
    tokens: int
    upfront: bool  # the model saw it in the first request


class Observed:
    """The session of one run."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.steps = [step for step in session.steps if step.kind != "side"]
        self.side_requests = len(session.steps) - len(self.steps)
        self.model = self.steps[0].request.model if self.steps else None
        self._family = family_for(self.steps[0]) if self.steps else family_of(None, None)

        audits = list(map(audit_of, session.steps))
        self.faults = [audit.fault or "an exchange did not end" for audit in audits if audit.unchanged is not True]
        audits += [audit for extract in session.extracts for _, audit in extract.other_traffic]
        # Requests of any kind that carried a credential other than the made-up key.
        self.credentials = sum(audit.authorization_present and not audit.made_up_key for audit in audits)

    def count(self, text: str) -> int:
        """An estimate of the tokens in `text`, for this run's model."""
        return self._family.tokenizer.count(text)

    @cached_property
    def unasked_text(self) -> str:
        """All that the client told the model by itself: its prompts and reminders, and what it says of namespaces."""
        parts = {}
        for step in self.steps:
            for span in step.context.entered():
                part = span.part
                if part.category in ("instructions", "user") or (part.category == "tool_definitions" and not part.name):
                    parts[part.content_id] = part
        return "\n".join(content.text for content in self.session.texts.contents(list(parts.values())))

    @cached_property
    def definitions(self) -> dict[tuple[str | None, str | None], ObservedDefinition]:
        """By namespace and name."""
        first: dict[tuple[str | None, str | None], tuple[Part, Step]] = {}
        upfront = set()
        for step in self.steps:
            for part in _named_definitions(step):
                first.setdefault((part.namespace, part.name), (part, step))
                if step is self.steps[0] and not part.deferred:
                    upfront.add((part.namespace, part.name))
        found = {}
        for key, (part, step) in first.items():
            [measure] = self.session.measures([part], family_for(step))
            found[key] = ObservedDefinition(self._with_content([part])[0], measure.tokens, key in upfront)
        return found

    def arrival(self, call_id: str) -> Arrival | None:
        for step in self.steps:
            if outputs := [span for span in step.new_outputs if span.answers.call_id == call_id]:
                # Some clients move an image out of the output, into a message that follows it.
                later = spans_up_to(step.context.history)[outputs[0].position :]
                media = [span for span in later if span.part.category == "media"]
                return Arrival(
                    outputs[0].answers.ordinal,
                    self._with_content([span.part for span in outputs]),
                    self._with_content([span.part for span in media]),
                    sum(span.measure.tokens for span in outputs + media),
                )
        return None

    def arrival_at(self, call_ordinal: int | None) -> Arrival | None:
        calls = (span.answers for step in self.steps for span in step.new_outputs)
        return next((self.arrival(call.call_id or "") for call in calls if call.ordinal == call_ordinal), None)

    def _with_content(self, parts: Sequence[Part]) -> list[Part]:
        contents = self.session.texts.contents(parts)
        return [part._replace(content=content) for part, content in zip(parts, contents, strict=True)]


def observe(capture: Path) -> Observed:
    return Observed(session_of(capture))


def audit_of(step: Step) -> Audit:
    assert step.call.http  # a probe records the wire
    return step.call.http.audit


def _named_definitions(step: Step) -> Iterator[Part]:
    for part in (*step.context.tools, *(span.part for span in step.context.entered_history)):
        if part.category == "tool_definitions" and part.name:
            yield part
