"""Runs the first stage over many files: from the index, here, on every core, or on the caller's executor."""

from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..errors import FootprintError
from ..sources.base import Position
from ..sources.files import is_log, open_source
from ..tokens.counting import unload_vocabulary
from . import workers
from .extracts import Extract, Extractor, Progress, extract_file
from .index import Index, stamp_of
from .meanwhile import Meanwhile, newest_logs
from .memory import seldom_collecting
from .packing import packed, unpacked

# Below this, starting the workers takes longer than they save. A log repeats nothing, so a byte of it is more work.
_PARALLEL_FROM_BYTES = 300 << 20
_LOG_WORK = 20
_TYPICAL_COMPRESSION = 50
_TYPICAL_LOG_COMPRESSION = 5
_LARGE_FROM_CALLS = 10_000
_OWN_SHARE = 0.48  # of a file that is shared with a worker: it starts late, and we have imports to make


class Loader:
    """Extracts some files. Logs go through the index, and `unread_bytes` is what it does not hold."""

    def __init__(self, paths: list[Path], index: Index) -> None:
        self._paths = paths
        self._index = index
        # A call has its file's name as the user gave it, so that name is part of the stamp.
        self._log_stamps = {path: stamp_of([path]) for path in paths if is_log(path)}
        self._extracts: dict[Path, Extract] = {}
        for path, stamp in self._log_stamps.items():
            if extract := index.get("extract", str(path.absolute()), stamp):
                self._extracts[path] = cast(Extract, extract)
        self._unread = {path: self._expected_bytes(path) for path in paths if path not in self._extracts}

    @property
    def unread_bytes(self) -> int:
        return sum(self._unread.values())

    def load(
        self, executor: Executor | None = None, advance: Progress | None = None, meanwhile: Meanwhile | None = None
    ) -> list[Extract]:
        if executor:
            self._collect(self._submit_to(executor, self._unread), advance)
        else:
            self._extract_here(advance, meanwhile or Meanwhile())
        if self._log_stamps:
            self._index.tidy()
        extracts = [self._extracts[path] for path in self._paths]
        if extracts and not any(extract.records for extract in extracts):
            raise FootprintError("\n".join(extract.warning or _empty(extract) for extract in extracts))
        for extract in extracts:
            if not (extract.warning or extract.records or extract.is_log):
                extract.warning = _empty(extract)
        if sum(len(extract.calls) for extract in extracts) >= _LARGE_FROM_CALLS:
            unload_vocabulary()  # the tables seldom need it, and memory peaks while they are built
        return extracts

    def _expected_bytes(self, path: Path) -> int:
        if path.suffix != ".zst":
            return path.stat().st_size
        return path.stat().st_size * (_TYPICAL_LOG_COMPRESSION if path in self._log_stamps else _TYPICAL_COMPRESSION)

    def _extract_here(self, advance: Progress | None, meanwhile: Meanwhile) -> None:
        work = sum(size * _LOG_WORK if path in self._log_stamps else size for path, size in self._unread.items())
        if workers.available() > 1 and work >= _PARALLEL_FROM_BYTES:
            with suppress(BrokenExecutor):  # a worker was killed, most likely for its memory
                self._extract_with_workers(advance, meanwhile)
        for path in self._unread:
            if path not in self._extracts:
                self._add(path, Extractor(path).update(advance))

    def _extract_with_workers(self, advance: Progress | None, meanwhile: Meanwhile) -> None:
        path, *others = self._unread
        if workers.can_share(self._unread.values()):
            self._extract_beside_workers(advance, meanwhile)
        elif others:
            with workers.pool(len(self._unread)) as pool:
                futures = self._submit_to(pool, self._unread)
                meanwhile.prepare()
                self._collect(futures, advance)
        elif middle := open_source(path).position_past(_OWN_SHARE):
            self._add(path, _extract_in_two(path, middle, advance, meanwhile))

    def _extract_beside_workers(self, advance: Progress | None, meanwhile: Meanwhile) -> None:
        """This process takes one worker's place, and at the end leaves the newest logs to the others."""
        worker_count = workers.available() - 1
        are_all_logs = len(self._log_stamps) == len(self._paths)
        newest = newest_logs(self._unread, worker_count) if are_all_logs else {}
        older = [path for path in self._paths if path not in newest]
        pool = workers.pool(worker_count)
        shared = self._submit_to(pool, [path for path in older if path in self._unread])
        left_to_workers = self._submit_to(pool, newest)
        try:
            meanwhile.prepare()
            self._share(shared, advance)
            if newest:
                unload_vocabulary()  # it would raise the peak of memory, which comes next
                meanwhile.take([self._extracts[path] for path in older], min(newest.values()))
            self._collect(left_to_workers, advance)
        finally:  # after a bad file or Ctrl-C, the pool would otherwise read all the rest
            for future in (shared | left_to_workers).values():
                future.cancel()
            pool.shutdown(wait=False)

    def _share(self, futures: dict[Path, Future[bytes]], advance: Progress | None) -> None:
        """Take a turn beside the workers, at each file that none of them has been given yet."""
        given: dict[Path, Future[bytes]] = {}
        for path, future in futures.items():
            if future.cancel():
                self._add(path, Extractor(path).update(advance))
            else:
                given[path] = future
            done = [path for path in given if given[path].done()]
            self._collect({path: given.pop(path) for path in done}, advance)
        self._collect(given, advance)

    def _submit_to(self, executor: Executor, paths: Iterable[Path]) -> dict[Path, Future[bytes]]:
        # Largest first keeps every worker busy to the end. A worker's folder need not be ours.
        largest_first = sorted(paths, key=self._unread.__getitem__, reverse=True)
        return {path: executor.submit(_packed_extract, path.absolute(), str(path)) for path in largest_first}

    def _collect(self, futures: dict[Path, Future[bytes]], advance: Progress | None) -> None:
        for path, future in futures.items():
            data = future.result()
            self._add(path, unpacked(data), data)
            if advance:
                advance(self._unread[path])

    def _add(self, path: Path, extract: Extract, data: bytes | None = None) -> None:
        self._extracts[path] = extract
        if path in self._log_stamps:
            stamp = self._log_stamps[path]
            self._index.put("extract", str(path.absolute()), stamp, data or packed(extract), extract.depends_on)


def _packed_extract(path: Path, name: str) -> bytes:
    with seldom_collecting():
        return packed(extract_file(path, name))


def _extract_in_two(path: Path, middle: Position, advance: Progress | None, meanwhile: Meanwhile) -> Extract:
    """No more than two pieces, since each process holds a vocabulary and histories of its own."""
    pool = workers.pool(1)
    future = pool.submit(extract_file, path.absolute(), str(path), middle)
    pool.shutdown(wait=False)
    first = Extractor(path).update((lambda size: advance(int(size / _OWN_SHARE))) if advance else None, stop=middle)
    if first.warning:  # reading ends at damage
        return first
    meanwhile.prepare()
    second = future.result()
    second.prepend(first)
    return second


def _empty(extract: Extract) -> str:
    if extract.is_log:
        return f"{extract.name}: the log is empty"
    return f"{extract.name}: the capture is empty; no traffic reached the proxy, or none had ended yet"
