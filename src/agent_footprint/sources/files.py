"""The registry of sources, and finding their files.

A new kind of capture is a `Capture` subclass, and a line in `CAPTURES`. The readers of logs are in `clients.logs`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..clients.base.log import LogReader
from ..clients.logs import READERS, reader_of
from ..errors import FootprintError
from ..wire.values import as_name, seconds
from .base import START, Position, Source
from .capture import Capture
from .compression import BROKEN_COMPRESSION, PACKINGS, opened
from .flow import FlowCapture
from .har import HarCapture
from .log import LogSource

CAPTURES: tuple[type[Capture], ...] = (FlowCapture, HarCapture)

_START_BYTES = 1 << 16
_TIMESTAMP = re.compile(rb'"timestamp": ?"([-:.+TZ0-9]+)"')
_RECORD_DELAY_SECONDS = 60  # a log's first record may be written after its first request began
_CAPTURE_SUFFIXES = tuple(suffix + packing for kind in CAPTURES for suffix in kind.suffixes for packing in PACKINGS)
_LINES_SUFFIXES = tuple(".jsonl" + packing for packing in PACKINGS)
# Too many files end so to look into each, so among these a log is known by its name.
_OTHER_LOG_SUFFIXES = (".db", *(".json" + packing for packing in PACKINGS))


def open_source(path: Path, name: str | None = None, start: Position = START) -> Source:
    """The source that claims the file, by its content. `name` is the path as the user gave it."""
    name = as_name(name or str(path)) or ""
    if reader := _reader(path):
        return LogSource(path.absolute(), name, reader)
    first_bytes = _start(path)
    if path.name.lower().endswith(_LINES_SUFFIXES):
        raise FootprintError(f"{name}: not a session log of a client whose logs can be read")
    if ".tar" in path.suffixes or path.suffix in (".tgz", ".zip"):
        raise FootprintError(f"{name}: this is an archive of files; unpack it, and give the folder")
    for kind in CAPTURES:
        if kind.claims(first_bytes):
            return kind(path.absolute(), name, start)
    raise FootprintError(f"{name}: not a capture that can be read: it is neither a .flow nor a HAR file, nor a log")


def is_log(path: Path) -> bool:
    return _reader(path) is not None


def guessed_start(log: Path) -> float | None:
    """A time before a log's first request, by its first timestamp. Only speed may depend on it."""
    match = _TIMESTAMP.search(_start_or_nothing(log))
    first = seconds(match[1].decode()) if match else None
    return first and first - _RECORD_DELAY_SECONDS


def find_files(paths: Iterable[Path], *, must_exist: bool = True) -> list[Path]:
    """The files that were named, with their sub-agents' logs, and the captures and logs under the named folders."""
    files: list[Path] = []
    named_logs: defaultdict[type[LogReader], list[Path]] = defaultdict(list)
    for path in paths:
        if path.is_dir():
            found = sorted(_files_under(path))
            cause = "the folder holds no capture (.flow or .har, also as .zst or .gz) and no session log"
        else:
            found = [path] if path.exists() else []
            cause = "no such file or folder"
            if reader := _reader(path):
                named_logs[reader].append(path)
        if must_exist and not found:
            raise FootprintError(f"{path}: {cause}")
        files += found
    for reader, logs in named_logs.items():
        files += sorted(path for path in reader.companions(logs, _start_or_nothing) if _reader(path) is reader)
    return _each_once(files)


def log_places(environment: Mapping[str, str]) -> dict[str, list[Path]]:
    """By client, the folders and files in which it keeps its logs for a user with that environment."""
    # The clients take a home from the environment too, and only without one ask the system.
    home = environment.get("USERPROFILE" if os.name == "nt" else "HOME")
    return {reader.client: reader.places(Path(home) if home else Path.home(), environment) for reader in READERS}


def find_logs(environment: Mapping[str, str]) -> dict[str, list[Path]]:
    """By client, the logs in its own places."""
    logs = {}
    for client, places in log_places(environment).items():
        files = [place for place in places if os.path.isfile(place)]
        files += [file for place in places for file in _files_under(place, captures=False)]
        logs[client] = _each_once(sorted(files))
    return logs


def _files_under(folder: Path, *, captures: bool = True) -> Iterator[Path]:
    for parent, _, names in folder.walk():
        for name in names:
            # macOS leaves `._NAME` beside each file on a foreign disk.
            if not name.startswith("._") and _is_input(parent, name, captures) and os.path.isfile(parent / name):
                yield parent / name


def _is_input(parent: Path, name: str, captures: bool) -> bool:
    lower = name.lower()
    if lower.endswith(_LINES_SUFFIXES):
        return _is_named_as_log(parent / name) or is_log(parent / name)
    if lower.endswith(_OTHER_LOG_SUFFIXES):
        return _is_named_as_log(parent / name)
    return captures and lower.endswith(_CAPTURE_SUFFIXES)


def _is_named_as_log(path: Path) -> bool:
    absolute = path.absolute()
    return any(reader.is_named_so(absolute) for reader in READERS)


def _each_once(files: Iterable[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for file in files:
        found.setdefault(file.resolve(), file)
    return list(found.values())


def _reader(path: Path) -> type[LogReader] | None:
    if path.name.lower().endswith(_CAPTURE_SUFFIXES):
        return None
    start = _start_or_nothing(path)
    # A capture's bodies may quote a log.
    return None if start[:1].isdigit() and not path.suffix.startswith(".json") else reader_of(path.absolute(), start)


def _start_or_nothing(path: Path) -> bytes:
    with suppress(FootprintError):  # reading it will say why
        return _start(path) if os.path.isfile(path) else b""
    return b""


def _start(path: Path) -> bytes:
    start = b""
    with opened(path) as file, suppress(EOFError, *BROKEN_COMPRESSION):  # reading it will say so
        while len(start) < _START_BYTES and (more := file.read1(_START_BYTES)):  # type: ignore[attr-defined]
            start += more
    return start
