"""Finds captures, and reads one, whatever its format and compression."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from mitmproxy.version import FLOW_FORMAT_VERSION

from ..errors import FootprintError
from ..wire import flows
from ..wire.decoding import zstd
from ..wire.exchange import Exchange
from . import har, tnetstrings

_SUFFIXES = tuple(kind + packing for kind in (".flow", ".har", ".mitm") for packing in ("", ".zst", ".gz"))
_BROKEN_COMPRESSION = (zstd.ZstdError, zlib.error, gzip.BadGzipFile)


def find_captures(paths: Iterable[Path], *, must_exist: bool = True) -> list[Path]:
    """The files that were named, and the captures anywhere under the folders that were named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = sorted(filter(_is_capture, path.rglob("*"))) if path.is_dir() else [path] * path.exists()
        if must_exist and not files:
            cause = "the folder holds no capture (.flow or .har, also as .zst or .gz)"
            raise FootprintError(f"{path}: {cause if path.is_dir() else 'no such file or folder'}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _is_capture(path: Path) -> bool:
    # macOS leaves `._NAME` beside each file on a foreign disk.
    return path.name.lower().endswith(_SUFFIXES) and not path.name.startswith("._") and path.is_file()


class Position(NamedTuple):
    """A place between two flows of a file."""

    offset: int = 0
    flows: int = 0  # before it


START = Position()


def position_past(path: Path, share: float) -> Position | None:
    """The first flow past that share of an uncompressed .flow file. No other file has one that can be jumped to."""
    with suppress(OSError, ValueError, tnetstrings.Cut, tnetstrings.Oversized), path.open("rb") as file:
        size, flows = path.stat().st_size, 0
        while (length := tnetstrings.read_length(file)) is not None:
            offset, flows = file.seek(length + 1, os.SEEK_CUR), flows + 1
            if size * share <= offset < size:
                return Position(offset, flows)
    return None


class CaptureFile:
    """A capture that may still be growing. Each `read` gives what was added since the last."""

    def __init__(self, path: Path, start: Position = START, stop: Position | None = None) -> None:
        self.path = path
        self._offset, self.flows = start
        self._stop_at = stop
        self.warning: str | None = None  # why the last read stopped early
        self.damaged = False  # and whether it was for more than a cut end

    def read(self) -> Iterator[Exchange]:
        self.warning, self.damaged = None, False
        try:
            with _opened(self.path) as file:
                yield from self._exchanges(file)
        except OSError as error:
            raise FootprintError(f"{self.path}: {error.strerror or error}") from None

    def _exchanges(self, file: IO[bytes]) -> Iterator[Exchange]:
        try:
            if self._offset:
                file.seek(self._offset)
            elif har.starts_like_json(cast(Any, file).peek(64)):
                yield from self._har(file)
                return
            while (self._offset, self.flows) != self._stop_at and (record := tnetstrings.read_record(file)):
                exchanges = list(flows.exchanges(_current(record)))
                self.flows += 1
                self._offset += len(record) + len(str(len(record) - 1)) + 1
                yield from exchanges
        except (tnetstrings.Cut, EOFError):
            self.warning = f"{self.path}: the capture is cut off after {self.flows} complete flows"
        except tnetstrings.Oversized as error:
            limit = tnetstrings.MAX_FLOW_BYTES >> 20
            self._stop(f"a flow of {error.length:,} bytes is over the limit of {limit} MiB")
        except _BROKEN_COMPRESSION as error:
            self._stop(f"the compressed data is broken ({error})")
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            self._stop("what follows is not a flow" if self.flows else "it is neither a .flow nor a HAR file")

    def _har(self, file: IO[bytes]) -> Iterator[Exchange]:
        entries = har.entries(file, self.path)
        for number, entry in enumerate(entries[self.flows :], self.flows + 1):
            self.flows = number
            yield from har.exchanges(entry, f"entry-{number}")

    def _stop(self, cause: str) -> None:
        if not self.flows:
            raise FootprintError(f"{self.path}: not a capture that can be read: {cause}")
        self.warning, self.damaged = f"{self.path}: damaged after {self.flows} flows: {cause}", True


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        if (magic := file.peek(4)[:4]) == b"\x28\xb5\x2f\xfd":
            yield cast(IO[bytes], stack.enter_context(zstd.ZstdFile(file)))
        elif magic.startswith(b"\x1f\x8b"):
            yield cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file)))
        else:
            yield file


def _current(record: bytes) -> dict[Any, Any]:
    """A flow's state, through mitmproxy's migrations where an older version wrote it."""
    state = tnetstrings.parse_flow(record)
    version = state.get("version")
    if isinstance(version, int) and version >= FLOW_FORMAT_VERSION:
        return state
    from mitmproxy.io import compat, tnetstring

    return compat.migrate_flow(cast(Any, tnetstring.parse(record[-1], memoryview(record)[:-1])))
