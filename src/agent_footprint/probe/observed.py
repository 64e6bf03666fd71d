"""What a run's capture shows of the model requests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..formats import tags
from ..model import Part
from ..session.tracker import Tracker, Turn
from ..sources.files import CaptureFile
from ..sources.parser import Reader
from ..tokens import meter
from ..wire.sizes import compact


@dataclass
class Arrival:
    """A call's output at its first sighting, with the media that came with it."""

    call_ordinal: int | None
    parts: list[Part]
    media: list[Part]

    @property
    def size(self) -> int:
        """The output's value, and the media that the client put beside it instead of inside."""
        values = compact([part.content.value for part in self.parts if part.content])
        data = ((part, part.content.media.data) for part in self.media if part.content and part.content.media)
        beside = (part.size for part, text in data if text and text not in values)
        return sum(part.value_size for part in self.parts) + sum(beside)

    @property
    def text(self) -> str:
        return "\n".join(part.content.text for part in self.parts if part.content)


@dataclass
class Observed:
    turns: list[Turn] = field(default_factory=list)  # side requests apart
    audits: list[tags.Audit] = field(default_factory=list)  # one for each turn
    side_requests: int = 0
    credentials: int = 0  # requests of any kind that carried one other than the made-up key
    faults: list[str] = field(default_factory=list)

    @property
    def model(self) -> str | None:
        return self.turns[0].request.model if self.turns else None

    def count(self, text: str) -> int:
        """An estimate of the tokens in `text`, for this run's model."""
        return meter.text_tokens(text, self.turns[0].request.dialect if self.turns else None, self.model)

    def definitions(self) -> Iterator[tuple[Turn, Part]]:
        for turn in self.turns:
            parts = (*turn.request.preamble, *turn.history)
            yield from ((turn, part) for part in parts if part.category == "tool_definitions" and part.name)

    def arrival(self, call_id: str) -> Arrival | None:
        for turn in self.turns:
            if placed := [output for output in turn.new_outputs if output.call.call_id == call_id]:
                # Some clients move an image out of the output, into a message that follows it.
                media = [part for part in turn.history[placed[0].position :] if part.category == "media"]
                return Arrival(placed[0].call.ordinal, [turn.history[output.position] for output in placed], media)
        return None


def observe(capture: Path) -> Observed:
    observed, reader, tracker = Observed(), Reader(_measure, keep_content=True), Tracker()
    for exchange in CaptureFile(capture).read():
        audit = tags.audit(exchange)
        observed.credentials += audit.authorization_present and not audit.made_up_key
        if (request := reader.request(exchange)) is None:
            continue
        turn = tracker.add(request, reader.reply(exchange, request))
        if audit.unchanged is not True:
            observed.faults.append(audit.fault or "an exchange did not end")
        if request.kind == "side":
            observed.side_requests += 1
        else:
            observed.turns.append(turn)
            observed.audits.append(audit)
    return observed


def input_tokens(turn: Turn) -> int:
    parts = (*turn.visible_preamble(), *turn.history)
    offered = [part for part in parts if part.category == "tool_definitions"]
    return sum(part.tokens for part in parts) + sum(meter.request_overhead(turn.request, offered).values())


def _measure(part: Part, dialect: str, model: str | None) -> None:
    part.tokens = meter.part_tokens(part, dialect, model)
