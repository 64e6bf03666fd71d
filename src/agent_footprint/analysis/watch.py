"""Follows files that are still being written, reading and tracking only what each has gained."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import FootprintError
from ..pricing.prices import Prices
from ..session.extracts import Extract, Extractor, Progress
from ..session.index import Index, stamp_of
from ..session.loading import Loader
from ..session.memory import seldom_collecting
from ..session.selection import EVERYTHING, Selection
from ..session.session import Session
from ..sources.files import find_files, is_log
from .cache.use import CacheUses
from .own_logs import recent_logs
from .profile import Profile
from .query import ShowProgress, no_progress

if TYPE_CHECKING:
    from ..formats.probe_report import Report

_HEAD_BYTES = 1024  # enough to hold a time or an id of the first record
_ACTIVE_SECONDS = 600
_MOST_ACTIVE = 3


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    others: bytes  # stands for the files that a log is read together with


class Watch:
    """The files under some paths. One that is absent or still empty is waited for."""

    def __init__(
        self,
        paths: Iterable[Path] | None,
        prices: Path | None,
        selection: Selection = EVERYTHING,
        probes: Sequence["Report"] = (),
    ) -> None:
        """With None for `paths`, the clients' own logs."""
        self._paths = None if paths is None else list(paths)
        self._prices = Prices(prices)
        self._selection = selection
        self._probes = probes
        self._extracts: dict[Path, Extract] = {}
        self._extractors: dict[Path, Extractor] = {}  # a log from the index has none until it changes
        self._stamps: dict[Path, _Stamp] = {}
        self._heads: dict[Path, bytes] = {}
        self._session = Session([])
        self._uses = CacheUses()

    def poll(self, progress: ShowProgress = no_progress) -> Profile | None:
        """The profile as it is now, or None if no file has changed. The one from the last poll is then outdated."""
        files = recent_logs(self._selection) if self._paths is None else find_files(self._paths, must_exist=False)
        stamps = {file: self._stamp_of(file) for file in files}
        if stamps == self._stamps:
            return None
        changed = [file for file in files if stamps[file] != self._stamps.get(file)]
        with seldom_collecting(), progress(sum(stamps[file].size for file in changed)) as advance:
            indexed = {} if self._stamps else _from_index(_finished(stamps), advance)
            for file in changed:
                is_first = file not in self._extracts
                self._extracts[file] = indexed.get(file) or self._read(file, stamps[file], advance)
                if is_first:  # only now is it known which other files belong to it
                    stamps[file] = stamps[file]._replace(others=self._stamp_of(file).others)
            self._stamps = stamps
            self._session.update([self._extracts[file] for file in files])
        return self.profile()

    def profile(self) -> Profile:
        """As of the last poll."""
        return Profile(self._session, self._prices, self._probes, self._selection, self._uses)

    def _stamp_of(self, file: Path) -> _Stamp:
        stat = file.stat()
        others = self._extracts[file].depends_on if file in self._extracts else []
        return _Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns, stamp_of(others) if others else b"")

    def _read(self, file: Path, stamp: _Stamp, advance: Progress | None) -> Extract:
        extractor = self._extractor(file, stamp)
        return extractor.update(advance, keep=self._session.texts.keeper(extractor.extract.path))

    def _extractor(self, file: Path, stamp: _Stamp) -> Extractor:
        """The one that has read the file so far, or a new one if the file was written anew."""
        old, head = self._stamps.get(file), _head_of(file)
        # An empty file does not yet show what kind of source it is.
        is_new = old is None or stamp.inode != old.inode or stamp.size < old.size or not old.size
        if is_new or file not in self._extractors or not head.startswith(self._heads[file]):
            self._extractors[file] = Extractor(file, will_grow=True)
        self._heads[file] = head
        return self._extractors[file]


def _finished(stamps: dict[Path, _Stamp]) -> list[Path]:
    """All but the few files that a client has just written, and will most likely write again."""
    latest = sorted(stamps, key=lambda file: stamps[file].modified_ns)[-_MOST_ACTIVE:]
    active = [file for file in latest if time.time() - stamps[file].modified_ns / 1e9 < _ACTIVE_SECONDS]
    return [file for file in stamps if file not in active]


def _from_index(files: list[Path], advance: Progress | None) -> dict[Path, Extract]:
    """The logs among `files`, most of which the index has read before."""
    logs = list(filter(is_log, files))
    with Index() as index, suppress(FootprintError):  # all are still empty, or an extractor will say what is wrong
        return dict(zip(logs, Loader(logs, index).load(advance=advance), strict=True))
    return {}


def _head_of(file: Path) -> bytes:
    """The first bytes, which tell a file that was written anew from one that grew."""
    try:
        with file.open("rb") as opened:
            return opened.read(_HEAD_BYTES)
    except OSError:
        return b""  # the extractor says what is wrong
