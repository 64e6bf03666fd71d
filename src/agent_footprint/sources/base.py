"""What every kind of input file has to offer."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..formats.tags import Audit
from ..model import Content, ModelCall, Part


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


class Source(ABC):
    """One input file, which may still be growing. Each `read` gives what was added since the last."""

    suffixes: ClassVar[tuple[str, ...]]  # how its files end, where a folder is searched for them

    def __init__(self, path: Path, name: str, start: Position = START) -> None:
        self.path = path
        self.name = name  # the path as the user gave it
        self.position = start
        self.warning: str | None = None  # why the last read stopped early
        self.damaged = False  # and whether it was for more than a cut end
        self.other_traffic: list[tuple[str, Audit]] = []  # flows that are no model call, and that a check may object to
        self.unread_apis: Counter[str] = Counter()  # the exchanges with each model API that no dialect reads

    @staticmethod
    @abstractmethod
    def claims(start: bytes) -> bool:
        """Whether a file that starts so, after decompression, is of this kind."""

    @abstractmethod
    def read(self, stop: Position | None = None) -> Iterator[Found]:
        """The model calls from `position` up to `stop` or the end. Raises FootprintError if nothing can be read."""

    @abstractmethod
    def contents_at(self, positions: Sequence[Position]) -> Iterator[tuple[Part, Content]]:
        """The parts of the records at those positions, which are in ascending order."""

    def position_past(self, share: float) -> Position | None:
        """The first record past that share of the file, if a second reader could start there."""
        return None
