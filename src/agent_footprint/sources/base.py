"""What every kind of input file has to offer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..formats.tags import Audit
from ..model import Content, ModelCall, Part
from ..phrases import counted

_NAMED_TYPES = 3


class Position(NamedTuple):
    """A place between two records of a file, from which reading can start."""

    offset: int = 0  # in bytes, after decompression
    records: int = 0  # before it


START = Position()


class Sighting(NamedTuple):
    """A part that was new to its source: what it says, and the record in which it can be found again."""

    part: Part
    content: Content
    position: Position


class Found(NamedTuple):
    """A model call, with the parts that it brought."""

    call: ModelCall
    sightings: list[Sighting]
    place: tuple[int, int] | None = None  # in a log; a later call at the same place is this one, brought up to date


class Skipped(NamedTuple):
    """What could not be read of one log, or of several."""

    damaged_lines: int
    unfinished_lines: int
    unknown_records: Mapping[str, int]  # by type
    remarks: tuple[str, ...]

    def describe(self) -> str:
        things = []
        if self.damaged_lines:
            things.append(counted(self.damaged_lines, "damaged line"))
        if self.unfinished_lines:
            things.append(counted(self.unfinished_lines, "half-written last line"))
        if unknown := self.unknown_records:
            types = sorted(unknown, key=lambda name: -unknown[name])
            names = ", ".join(types[:_NAMED_TYPES]) + (" and others" if len(types) > _NAMED_TYPES else "")
            things.append(f"{counted(sum(unknown.values()), 'record')} of an unknown type or shape ({names})")
        sentences = [f"skipped {', '.join(things)}"] if things else []
        return "; ".join([*sentences, *self.remarks])


class Source(ABC):
    """One input file, which may still be growing. Each `read` gives what was added since the last."""

    def __init__(self, path: Path, name: str, start: Position = START) -> None:
        self.path = path
        self.name = name  # the path as the user gave it
        self.position = start
        self.warning: str | None = None  # why the last read stopped early
        self.damaged = False  # and whether it was for more than a cut end
        self.other_traffic: list[tuple[str, Audit]] = []  # flows that are no model call, and that a check may object to
        self.unread_apis: Counter[str] = Counter()  # the exchanges with each model API that no dialect reads
        self.skipped: Skipped | None = None  # None for a capture
        self.will_grow = False  # a caller who knows so spares a log its second reading
        self.depends_on: list[Path] = []  # the other files and folders that it was read from, also those still absent

    @abstractmethod
    def read(self, stop: Position | None = None) -> Iterator[Found]:
        """The model calls from `position` up to `stop` or the end. Raises FootprintError if nothing can be read."""

    @abstractmethod
    def contents_at(self, positions: Sequence[Position]) -> Iterator[tuple[Part, Content]]:
        """The parts of the records at those positions, which are in ascending order."""

    def position_past(self, share: float) -> Position | None:
        """The first record past that share of the file, if a second reader could start there."""
        return None
