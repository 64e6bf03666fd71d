"""The first stage: one source to an extract, which holds its model calls and figures, and no text.

Files are independent here, so this stage can run on any executor.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.tags import Audit
from ..model import ModelCall
from ..sources.base import START, Position
from ..sources.files import open_source
from ..tokens.families import family_of
from ..tokens.meter import Measures, measure

Progress = Callable[[int], None]  # told the number of bytes read since its last call


@dataclass(slots=True, eq=False)
class Extract:
    """All that a session needs of one file."""

    path: Path
    name: str  # the path as the user gave it
    calls: list[ModelCall] = field(default_factory=list)
    measures: Measures = field(default_factory=dict)
    positions: dict[bytes, Position] = field(default_factory=dict)  # where each content can be found, by its id
    other_traffic: list[tuple[str, Audit]] = field(default_factory=list)
    unread_apis: Counter[str] = field(default_factory=Counter)
    records: int = 0
    warning: str | None = None
    damaged: bool = False

    def prepend(self, earlier: "Extract") -> None:
        """Join the extract of the file's first piece to this one of the rest."""
        self.calls[:0] = earlier.calls
        self.other_traffic[:0] = earlier.other_traffic
        self.unread_apis += earlier.unread_apis
        self.measures |= earlier.measures
        self.positions |= earlier.positions


class Extractor:
    """Reads one file, and on each further `update` what it has gained."""

    def __init__(self, path: Path, name: str | None = None, start: Position = START) -> None:
        self._source = open_source(path, name, start)
        self.extract = Extract(self._source.path, self._source.name, other_traffic=self._source.other_traffic)

    def update(self, advance: Progress | None = None, stop: Position | None = None) -> Extract:
        source, extract = self._source, self.extract
        offset = source.position.offset
        for call, sightings in source.read(stop):
            extract.calls.append(call)
            family = family_of(call.request.platform, call.request.model)
            for part, content, position in sightings:
                extract.positions.setdefault(part.content_id, position)
                if (family.name, part.content_id) not in extract.measures:
                    extract.measures[family.name, part.content_id] = measure(part, content, family)
            if advance:
                advance(source.position.offset - offset)
                offset = source.position.offset
        extract.records, extract.warning, extract.damaged = source.position.records, source.warning, source.damaged
        extract.unread_apis = source.unread_apis
        return extract


def extract_file(path: Path, name: str, start: Position = START) -> Extract:
    return Extractor(path, name, start).update()
