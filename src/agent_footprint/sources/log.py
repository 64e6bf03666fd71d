"""A client's own session log as a source of model calls."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..clients.base.log import LogReader
from ..model import Content, Part
from .base import Found, Position, Skipped, Source
from .log_calls import CallBuilder
from .log_files import OpenLog


class _Reading:
    """One pass through a log, which can go on when the log has grown."""

    def __init__(self, reader: type[LogReader], path: Path, name: str) -> None:
        self.files = OpenLog(path)
        self._reader, self._name = reader(path, self.files), name
        self._section = 0
        self._builder = CallBuilder(self._reader, name, 0)
        self._replies = 0
        self._has_usage = False

    def calls(self, only: int | None = None) -> Iterator[Found]:
        for section in self._reader.read(only):
            if section.number != self._section or section.is_whole:
                self._section, self._builder = section.number, CallBuilder(self._reader, self._name, section.number)
            self._builder.convert_ahead(section.calls)
            for logged in section.calls:
                self._replies += bool(logged.reply)
                self._has_usage |= bool(logged.usage)
                yield self._builder.build(logged)

    @property
    def skipped(self) -> Skipped:
        skipped = self.files.skipped
        if self._replies > 1 and not self._has_usage:  # a first reply may still be waiting for its usage
            return skipped._replace(remarks=(*skipped.remarks, "no usage was found for any of its replies"))
        return skipped


class LogSource(Source):
    """A position names a section of the log, since a record means something only after those before it."""

    def __init__(self, path: Path, name: str, reader: type[LogReader]) -> None:
        super().__init__(path, name)
        self._reader = reader
        self._reading: _Reading | None = None

    def read(self, stop: Position | None = None) -> Iterator[Found]:
        reading = self._reading or _Reading(self._reader, self.path, self.name)
        # A reading holds the log's text, so it is kept only for a log that is known to grow.
        if self.will_grow or self.skipped is not None:
            self._reading = reading
        files = reading.files
        for found in reading.calls():
            self.position = Position(files.bytes_read, files.understood)
            yield found
        self.position = Position(files.bytes_read, files.understood)
        self.depends_on = [path for path in files.paths if path != self.path]
        self.skipped = skipped = reading.skipped
        self.warning = f"{self.name}: {skipped.describe()}" if any(skipped) else None
        self.damaged = bool(skipped.damaged_lines or skipped.remarks)

    def contents_at(self, positions: Sequence[Position]) -> Iterator[tuple[Part, Content]]:
        for position in positions:
            for found in _Reading(self._reader, self.path, self.name).calls(position.offset):
                for part, content, _ in found.sightings:
                    yield part, content
