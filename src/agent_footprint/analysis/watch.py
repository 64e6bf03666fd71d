"""Follows files that are still being written, reading and tracking only what each has gained."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..pricing.prices import Prices
from ..session.extracts import Extractor
from ..session.index import stamp_of
from ..session.selection import EVERYTHING, Selection
from ..session.session import Session
from ..sources.files import find_files
from .own_logs import recent_logs
from .profile import Profile

_HEAD_BYTES = 1024  # enough to hold a time or an id of the first record


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    others: bytes  # stands for the files that a log is read together with


class Watch:
    """The files under some paths. One that is absent or still empty is waited for."""

    def __init__(self, paths: Iterable[Path] | None, prices: Path | None, selection: Selection = EVERYTHING) -> None:
        """With None for `paths`, the clients' own logs."""
        self._paths = None if paths is None else list(paths)
        self._prices = Prices(prices)
        self._selection = selection
        self._extractors: dict[Path, Extractor] = {}
        self._stamps: dict[Path, _Stamp] = {}
        self._heads: dict[Path, bytes] = {}
        self._session = Session([])

    def poll(self) -> Profile | None:
        """The profile as it is now, or None if no file has changed. The one from the last poll is then outdated."""
        stamps = {}
        files = recent_logs(self._selection) if self._paths is None else find_files(self._paths, must_exist=False)
        for file in files:
            stat = file.stat()
            others = self._extractors[file].extract.depends_on if file in self._extractors else []
            stamps[file] = _Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns, stamp_of(others) if others else b"")
        if stamps == self._stamps:
            return None
        for file, stamp in stamps.items():
            old = self._stamps.get(file)
            if stamp == old:
                continue
            head = _head_of(file)
            # An empty file does not yet show what kind of source it is.
            is_new = old is None or stamp.inode != old.inode or stamp.size < old.size or not old.size
            if is_new or not head.startswith(self._heads[file]):
                self._extractors[file] = Extractor(file)
            self._heads[file] = head
        extracts = [
            self._extractors[file].extract if stamp == self._stamps.get(file) else self._extractors[file].update()
            for file, stamp in stamps.items()
        ]
        self._stamps = stamps
        self._session.update(extracts)
        return Profile(self._session, self._prices, selection=self._selection)


def _head_of(file: Path) -> bytes:
    """The first bytes, which tell a file that was written anew from one that grew."""
    try:
        with file.open("rb") as opened:
            return opened.read(_HEAD_BYTES)
    except OSError:
        return b""  # the extractor says what is wrong
