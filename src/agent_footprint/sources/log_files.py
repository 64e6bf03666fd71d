"""Reading the files of a session log, so that a bad line costs only itself."""

import json
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from ..errors import FootprintError
from ..wire.limits import MAX_BODY_BYTES, Unreadable, check_values
from ..wire.values import Json, as_name
from .base import Skipped
from .compression import BROKEN_COMPRESSION, PACKINGS, is_compressed, opened

MAX_LINE_BYTES = MAX_BODY_BYTES
MAX_UNPACKED_BYTES = 1 << 30
MAX_BAD_LINES_IN_A_ROW = 10_000

_TYPE_NAME_CHARACTERS = 40


class OpenLog:
    """The files of one log: how far each was read, and what was skipped. Readers know it as `LogFiles`."""

    def __init__(self, path: Path) -> None:
        self.bytes_read = 0
        self.understood = 0  # records
        self.paths: dict[Path, None] = {}  # in the order of their first use
        self._path = path
        self._offsets: dict[Path, int] = {}
        self._damaged = 0
        self._unfinished: set[Path] = set()
        self._unknown = Counter[str]()
        self._remarks: dict[str, None] = {}

    @property
    def skipped(self) -> Skipped:
        return Skipped(self._damaged, len(self._unfinished), dict(self._unknown), tuple(self._remarks))

    def records(self, path: Path) -> Iterator[Json]:
        self._unfinished.discard(path)
        for line in self._lines(path):
            if (record := self._own(line)) is not None:
                yield record

    def borrowed(self, path: Path, holding: bytes = b"") -> Iterator[Json]:
        for line in self._lines(path):
            if holding in line and (record := _object(line)) is not None:
                yield record
        self._unfinished.discard(path)

    def document(self, path: Path) -> Json:
        self.depend_on(path)
        try:
            with opened(path) as file:
                data = file.read(MAX_LINE_BYTES + 1)
        except (FootprintError, EOFError, *BROKEN_COMPRESSION) as error:
            self._unreadable(path, error)
            return {}
        return self._own(data.removeprefix(BOM_UTF8)) or {}

    def row(self, data: object) -> Json:
        return self._own(data if isinstance(data, bytes) else b"") or {}

    def depend_on(self, path: Path) -> None:
        self.paths[path] = None

    def not_understood(self, record_type: object) -> None:
        self.understood -= 1
        self._unknown[(as_name(record_type) or "no type")[:_TYPE_NAME_CHARACTERS]] += 1

    def warn(self, text: str) -> None:
        self._remarks[text] = None

    def _own(self, data: bytes) -> Json | None:
        record = _object(data)
        self.bytes_read += len(data)
        if record is None:
            self._damaged += 1
        else:
            self.understood += 1
        return record

    def _lines(self, path: Path) -> Iterator[bytes]:
        """Those that are new and not blank. The file may have been compressed since its name was written down."""
        self.depend_on(path)
        names = (path.with_name(path.name + packing) for packing in PACKINGS)
        try:
            if (found := next(filter(Path.is_file, names), None)) is None:
                return
            self.depend_on(found)
            limit = MAX_UNPACKED_BYTES if is_compressed(found) else None
            with opened(found) as file:
                yield from self._lines_of(file, path, limit)
        except EOFError:
            self._unfinished.add(path)
        except (FootprintError, OSError, *BROKEN_COMPRESSION) as error:
            self._unreadable(path, error)

    def _lines_of(self, file: IO[bytes], path: Path, limit: int | None) -> Iterator[bytes]:
        offset, bad_lines = self._offsets.get(path, 0), 0
        if offset:
            file.seek(offset)
        while line := file.readline(MAX_LINE_BYTES + 1):
            offset += len(line)
            if len(line) > MAX_LINE_BYTES:
                raise FootprintError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            if limit and offset > limit:
                raise FootprintError(f"it unpacks to more than the limit of {limit >> 20:,} MiB")
            line = line.removeprefix(BOM_UTF8)
            bad_lines = 0 if line.startswith(b'{"') else bad_lines + 1
            if bad_lines > MAX_BAD_LINES_IN_A_ROW and _object(line) is None:
                raise FootprintError(f"{MAX_BAD_LINES_IN_A_ROW:,} lines in a row hold no record")
            if line.isspace() or not line:
                continue
            if not line.endswith(b"\n") and _object(line) is None:
                self._unfinished.add(path)  # the client may be writing it now
                return
            self._offsets[path] = offset
            yield line

    def _unreadable(self, path: Path, error: Exception) -> None:
        cause = str(error).rpartition(": ")[2]
        self.warn(f"reading stopped: {cause}" if path == self._path else f"reading {path.name} stopped: {cause}")


def _object(data: bytes) -> Json | None:
    value: Any
    try:
        check_values(data)
        try:
            value = orjson.loads(data)
        except orjson.JSONDecodeError:
            value = json.loads(data.decode())  # JavaScript writes half a surrogate pair where it cuts a text
    except (Unreadable, ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
