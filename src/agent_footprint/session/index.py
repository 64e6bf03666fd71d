"""The index: what earlier runs worked out, kept in a SQLite file in the user's cache folder.

It only saves time. Whatever is stale, damaged, locked or from another version counts as absent, and an index that
cannot be opened or written is done without. Nothing that goes in holds the text of a prompt or an output.
"""

import hashlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from ..cache_folder import index_path
from ..wire.decoding import zstd
from .packing import packed, unpacked

SWITCH = "FOOTPRINT_NO_INDEX"

_PACKAGE = Path(__file__).parents[1]
_LOCK_WAIT_SECONDS = 2
_KEPT_REPORTS = 16
_CLOCK_TICK_NS = 10_000_000  # a file's time may lag the clock by this much
_COLUMNS = "kind, name, stamp, others, others_stamp, value"
_SCHEMA = f"CREATE TABLE IF NOT EXISTS entries ({_COLUMNS}, PRIMARY KEY (kind, name))"


class _FileState(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(files: Iterable[Path]) -> bytes:
    """Changes when any of the files does, or appears or goes, and with any change to our own code."""
    return _digest([(file, _state(file)) for file in files])


def _state(file: Path) -> _FileState | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return _FileState(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _digest(states: list[tuple[Path, _FileState | None]]) -> bytes:
    return hashlib.sha256(_code_stamp() + repr(states).encode()).digest()


@cache
def _code_stamp() -> bytes:
    """A version number would miss an edit in a checkout."""
    states = [(file, _state(file)) for file in sorted(_PACKAGE.rglob("*.py"))]
    return hashlib.sha256(repr((sys.version, states)).encode()).digest()


class Index:
    """Values by kind and name, each with the stamp of what it was made from."""

    def __init__(self) -> None:
        self._path = index_path()
        self._connection: sqlite3.Connection | None = None
        self._is_unopened = not os.environ.get(SWITCH)
        self._opened_ns = time.time_ns() - _CLOCK_TICK_NS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._connection:
            self._connection.close()

    def get(self, kind: str, name: str, stamp: bytes) -> object | None:
        query = "SELECT others, others_stamp, value FROM entries WHERE kind = ? AND name = ? AND stamp = ?"
        for others, others_stamp, value in self._run(query, kind, os.fsencode(name), stamp):
            with suppress(zstd.ZstdError, TypeError):  # the checksums show any damage
                if stamp_of(unpacked(others)) == others_stamp:
                    return cast(object, unpacked(value))
        return None

    def put(self, kind: str, name: str, stamp: bytes, value: bytes, others: Sequence[Path]) -> None:
        """`value` is `packed`. `stamp` was taken before it was made, and `others` are the files that turned out to
        matter too. If one of those has changed since this object was made, the value may be stale already.
        """
        states = list(map(_state, others))
        if all(state is None or state.changed_ns < self._opened_ns for state in states):
            row = (
                kind,
                os.fsencode(name),
                stamp,
                packed(list(others)),
                _digest(list(zip(others, states, strict=True))),
                value,
            )
            self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", *row)

    def tidy(self) -> None:
        """Forget the files that are gone, and all but the latest reports."""
        for (name,) in self._run("SELECT name FROM entries WHERE kind = 'extract'"):
            if not os.path.exists(name):
                self._run("DELETE FROM entries WHERE kind = 'extract' AND name = ?", name)
        latest = "SELECT rowid FROM entries WHERE kind = 'report' ORDER BY rowid DESC LIMIT ?"
        self._run(f"DELETE FROM entries WHERE kind = 'report' AND rowid NOT IN ({latest})", _KEPT_REPORTS)

    def _open(self, *, is_retry: bool = False) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            # The values are pickles, so a file that someone else could have written is never read.
            stat = self._path.stat()
            if os.name == "posix" and (stat.st_uid != os.getuid() or stat.st_mode & 0o077):
                self._path.unlink()
                self._path.touch(mode=0o600)
            self._connection = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            self._connection.execute("PRAGMA synchronous = OFF")  # a crash can cost only the index
            self._connection.execute("PRAGMA journal_mode = MEMORY")
            self._connection.execute(_SCHEMA)
            self._connection.execute(f"SELECT {_COLUMNS} FROM entries LIMIT 0")
        except OSError:
            self._connection = None
        except sqlite3.Error as error:
            self._give_up(error, rebuild=not is_retry)

    def _run(self, statement: str, *values: object) -> list[Any]:
        if self._is_unopened:  # reading captures alone never makes the file
            self._is_unopened = False
            self._open()
        if self._connection is None:
            return []
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            self._give_up(error, rebuild=True)
            return []

    def _give_up(self, error: sqlite3.Error, *, rebuild: bool) -> None:
        """A locked or full index is left alone for the rest of this run. Any other error means that it is damaged."""
        if self._connection:
            self._connection.close()
        self._connection = None
        is_sound = error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR"))
        if rebuild and not is_sound:
            with suppress(OSError):
                self._path.unlink(missing_ok=True)
                self._open(is_retry=True)
