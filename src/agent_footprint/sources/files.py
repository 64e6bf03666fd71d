"""The registry of sources, and finding their files. A new source is a `Source` subclass, and a line in `SOURCES`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import FootprintError
from ..wire.values import as_name
from .base import START, Position, Source
from .compression import BROKEN_COMPRESSION, PACKINGS, opened
from .flow import FlowCapture
from .har import HarCapture

SOURCES: tuple[type[Source], ...] = (FlowCapture, HarCapture)

_START_BYTES = 4096
_SUFFIXES = tuple(suffix + packing for source in SOURCES for suffix in source.suffixes for packing in PACKINGS)


def open_source(path: Path, name: str | None = None, start: Position = START) -> Source:
    """The source that claims the file, by its content. `name` is the path as the user gave it."""
    name = as_name(name or str(path)) or ""
    first_bytes = b""
    with opened(path) as file, suppress(EOFError, *BROKEN_COMPRESSION):  # reading it will say so
        first_bytes = file.peek(_START_BYTES)  # type: ignore[attr-defined]
    for source in SOURCES:
        if source.claims(first_bytes):
            return source(path.absolute(), name, start)
    raise FootprintError(f"{name}: not a capture that can be read: it is neither a .flow nor a HAR file")


def find_files(paths: Iterable[Path], *, must_exist: bool = True) -> list[Path]:
    """The files that were named, and the sources' files anywhere under the folders that were named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            files = sorted(filter(_has_known_name, path.rglob("*")))
            cause = "the folder holds no capture (.flow or .har, also as .zst or .gz)"
        else:
            files = [path] if path.exists() else []
            cause = "no such file or folder"
        if must_exist and not files:
            raise FootprintError(f"{path}: {cause}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _has_known_name(path: Path) -> bool:
    # macOS leaves `._NAME` beside each file on a foreign disk.
    return path.name.lower().endswith(_SUFFIXES) and not path.name.startswith("._") and path.is_file()
