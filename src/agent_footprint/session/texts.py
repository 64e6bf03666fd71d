"""The text store. A session keeps no text, only the position from which each part's content can be read again."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from ..errors import FootprintError
from ..model import Content, Part
from ..sources.base import Position
from ..sources.compression import is_compressed
from ..sources.files import open_source
from .extracts import Extract, KeepContent


class TextStore:
    """Reads the records that hold the parts that are asked for, and keeps what it has read."""

    def __init__(self, extracts: Sequence[Extract]) -> None:
        self._extracts = extracts
        self._contents: dict[bytes, Content] = {}
        self._visited: set[Path] = set()

    def content(self, part: Part) -> Content:
        return self.contents([part])[0]

    def contents(self, parts: Sequence[Part]) -> list[Content]:
        """Asking for many parts at once reads each file at most twice."""
        wanted: defaultdict[Extract, dict[bytes, Position]] = defaultdict(dict)
        for part in parts:
            if part.content is None and part.content_id not in self._contents:
                extract = next(extract for extract in self._extracts if part.content_id in extract.positions)
                wanted[extract][part.content_id] = extract.positions[part.content_id]
        for extract, positions in wanted.items():
            self._fetch(extract, positions)
        return [self._contents[part.content_id] if part.content is None else part.content for part in parts]

    def read_ahead(self, parts: Sequence[Part]) -> None:
        """For a reader who will ask for more of the same logs, and should then not wait."""
        ids = {part.content_id for part in parts}
        self._visited.update(extract.path for extract in self._extracts if extract.positions.keys() & ids)
        self.contents(parts)

    def keeper(self, path: Path) -> KeepContent | None:
        """Takes what a growing file gains, if its text is being read. A log would have to be read again for it."""
        return self._contents.setdefault if path in self._visited else None

    def _fetch(self, extract: Extract, wanted: dict[bytes, Position]) -> None:
        if extract.is_log:
            self._fetch_from_log(extract, wanted)
        else:
            self._fetch_from_capture(extract, wanted)
        self._visited.add(extract.path)
        if self._missing(wanted):
            raise FootprintError(f"{extract.name}: the file has changed since it was loaded")

    def _fetch_from_log(self, extract: Extract, wanted: dict[bytes, Position]) -> None:
        """A section of a log is read from its start, so a second visit keeps all of it."""
        self._read(extract, wanted.values(), None if extract.path in self._visited else wanted)

    def _fetch_from_capture(self, extract: Extract, wanted: dict[bytes, Position]) -> None:
        if extract.path in self._visited and is_compressed(extract.path):
            # To reach a position, such a file is decompressed from its start, so a second visit takes all of it.
            self._read(extract, extract.positions.values())
        # Where each request repeats its history, the last record holds all that the others do.
        if missing := self._missing(wanted):
            self._read(extract, [max(missing)])
        if missing := self._missing(wanted):
            self._read(extract, missing)

    def _missing(self, wanted: dict[bytes, Position]) -> list[Position]:
        return [position for content_id, position in wanted.items() if content_id not in self._contents]

    def _read(self, extract: Extract, positions: Iterable[Position], only: Container[bytes] | None = None) -> None:
        for part, content in open_source(extract.path, extract.name).contents_at(sorted(set(positions))):
            if only is None or part.content_id in only:
                self._contents.setdefault(part.content_id, content)
