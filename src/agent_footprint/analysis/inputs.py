"""Sorts the paths that a user gives into probe reports, and the captures and logs to read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import FootprintError
from ..sources.files import find_files, is_log
from ..sources.har import starts_like_json
from ..userfiles import MAX_FILE_BYTES, read_json

if TYPE_CHECKING:
    from ..formats.probe_report import Report

PathLike = str | os.PathLike[str]


@dataclass(slots=True)
class Inputs:
    """The files behind the paths that a user gave."""

    captures: list[Path] = field(default_factory=list)
    probes: list["Report"] = field(default_factory=list)
    probe_folders: list[Path] = field(default_factory=list)  # one for each probe


def sort_inputs(paths: Iterable[PathLike]) -> Inputs:
    """A probe report, or the folder that holds one, brings the captures that are still beside it."""
    probes: dict[Path, Report] = {}
    named: list[Path] = []
    for path in (Path(path).expanduser() for path in paths):
        file = path / "report.json" if path.is_dir() else path
        if (report := _probe(file)) is None:
            named.append(path)
            continue
        probes[file.resolve()] = report
        captures = (file.parent / row.capture for row in report.rows if row.capture)
        # A run that broke before its first request leaves an empty capture, and the report says why.
        named += [capture for capture in captures if capture.is_file() and capture.stat().st_size]
    if not (named or probes):
        raise FootprintError("no capture was given")
    return Inputs(find_files(named), list(probes.values()), [file.parent for file in probes])


def report_data(path: Path) -> Any:
    """The JSON in a file that may be one of our reports, or None for a capture or a log."""
    if path.suffix.lower() == ".har" or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return None
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror}") from None
    # A HAR file under another name is left to be read as a stream. The NULs are those of UTF-16.
    if not starts_like_json(start) or b'"log"' in start.replace(b"\0", b""):
        return None
    return None if is_log(path) else read_json(path)


def _probe(path: Path) -> "Report | None":
    if (data := report_data(path)) is None:
        return None
    from ..formats.lifecycle_matrix import is_matrix
    from ..formats.probe_report import is_report, load_report

    if is_matrix(data):
        raise FootprintError(f"{path}: a lifecycle matrix, not a capture; give its folder to read the captures")
    return load_report(path) if is_report(data) else None
