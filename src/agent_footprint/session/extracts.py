"""The first stage: one source to an extract, which holds its model calls and figures, and no text.

Files are independent here, so this stage can run on any executor.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.tags import Audit
from ..model import Content, ModelCall, Part
from ..sources.base import START, Position, Skipped
from ..sources.files import open_source
from ..tokens.families import Family, family_of
from ..tokens.meter import Measures, add_measures, measure

Progress = Callable[[int], None]  # told the number of bytes read since its last call
KeepContent = Callable[[bytes, Content], object]  # told each content that is read, with its id

_Unmeasured = dict[tuple[str, bytes], tuple[Part, Content, Family]]  # by the family's name and the content's id

_BATCH_BYTES = 4 << 20  # of a file, whose new text is held until it is measured
_LOGS_NAMED = 3  # more logs than this share one warning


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
    skipped: Skipped | None = None  # of a log
    depends_on: list[Path] = field(default_factory=list)  # it is stale once one of these changes, appears or goes

    @property
    def is_log(self) -> bool:
        return self.skipped is not None

    def prepend(self, earlier: "Extract") -> None:
        """Join the extract of the file's first piece to this one of the rest."""
        self.calls[:0] = earlier.calls
        self.other_traffic[:0] = earlier.other_traffic
        self.unread_apis += earlier.unread_apis
        add_measures(self.measures, earlier.measures)
        self.positions |= earlier.positions


class Extractor:
    """Reads one file, and on each further `update` what it has gained."""

    def __init__(
        self, path: Path, name: str | None = None, start: Position = START, *, will_grow: bool = False
    ) -> None:
        self._source = open_source(path, name, start)
        self._source.will_grow = will_grow
        self.extract = Extract(self._source.path, self._source.name, other_traffic=self._source.other_traffic)
        self._index_of: dict[tuple[int, int], int] = {}  # in the extract's calls, by a call's place in its log

    def update(
        self, advance: Progress | None = None, stop: Position | None = None, keep: KeepContent | None = None
    ) -> Extract:
        source, extract = self._source, self.extract
        offset = measured_at = source.position.offset
        unmeasured: _Unmeasured = {}
        for call, sightings, place in source.read(stop):
            index = len(extract.calls) if place is None else self._index_of.setdefault(place, len(extract.calls))
            extract.calls[index : index + 1] = [call]
            family = family_of(call.request.platform, call.request.model)
            measures = extract.measures.setdefault(family.name, {})
            for part, content, position in sightings:
                extract.positions.setdefault(part.content_id, position)
                if keep:
                    keep(part.content_id, content)
                if part.content_id not in measures:
                    unmeasured.setdefault((family.name, part.content_id), (part, content, family))
            if advance:
                advance(source.position.offset - offset)
            offset = source.position.offset
            if offset - measured_at > _BATCH_BYTES:
                self._measure(unmeasured)
                measured_at = offset
        self._measure(unmeasured)
        extract.records, extract.warning, extract.damaged = source.position.records, source.warning, source.damaged
        extract.unread_apis = source.unread_apis
        extract.skipped, extract.depends_on = source.skipped, source.depends_on
        return extract

    def _measure(self, unmeasured: _Unmeasured) -> None:
        """Many parts at once, and like with like, so that the vocabulary stays in the processor's caches."""
        for part, content, family in sorted(unmeasured.values(), key=lambda entry: entry[0].category):
            self.extract.measures[family.name][part.content_id] = measure(part, content, family)
        unmeasured.clear()


def extract_file(path: Path, name: str, start: Position = START) -> Extract:
    return Extractor(path, name, start).update()


def warnings_of(extracts: Sequence[Extract]) -> list[str]:
    """What could not be read: a line for each file, or one for all the logs where they are many."""
    faulty = [extract for extract in extracts if extract.warning]
    logs = [extract for extract in faulty if extract.is_log]
    if len(logs) <= _LOGS_NAMED:
        return [str(extract.warning) for extract in faulty]
    skipped = [extract.skipped for extract in logs if extract.skipped]
    unknown, remarks = Counter[str](), Counter[str]()
    for each in skipped:
        unknown.update(each.unknown_records)
        remarks.update(each.remarks)
    in_all = Skipped(
        sum(each.damaged_lines for each in skipped),
        sum(each.unfinished_lines for each in skipped),
        unknown,
        tuple(f"in {count:,} of them, {remark}" for remark, count in remarks.most_common()),
    )
    of_captures = [str(extract.warning) for extract in faulty if not extract.is_log]
    return [*of_captures, f"{logs[0].name} and {len(logs) - 1:,} more logs: {in_all.describe()}"]
