"""Runs the first stage over many files: here, on every core, or on the caller's executor."""

import multiprocessing
import os
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..errors import FootprintError
from ..sources.base import Position
from ..sources.files import open_source
from .extracts import Extract, Extractor, Progress, extract_file

# Below this, starting the workers takes longer than they save.
_PARALLEL_FROM_BYTES = 300 << 20
_TYPICAL_COMPRESSION = 50
_OWN_SHARE = 0.56  # of a file that is shared with a worker, which starts late


def extract_files(
    paths: list[Path], executor: Executor | None = None, advance: Progress | None = None
) -> list[Extract]:
    extracts = _extract_on(executor, paths, advance) if executor else _extract_here(paths, advance)
    if extracts and not any(extract.records for extract in extracts):
        raise FootprintError("\n".join(extract.warning or _empty(extract) for extract in extracts))
    for extract in extracts:
        extract.warning = extract.warning or (None if extract.records or extract.is_log else _empty(extract))
    return extracts


def expected_bytes(path: Path) -> int:
    return path.stat().st_size * (_TYPICAL_COMPRESSION if path.suffix == ".zst" else 1)


def _extract_here(paths: list[Path], advance: Progress | None) -> list[Extract]:
    may_start_workers = not multiprocessing.current_process().daemon
    if may_start_workers and _cores() > 1 and sum(map(expected_bytes, paths)) >= _PARALLEL_FROM_BYTES:
        with suppress(BrokenExecutor):  # a worker was killed, most likely for its memory
            if len(paths) > 1:
                with _pool(min(len(paths), _cores())) as pool:
                    return _extract_on(pool, paths, advance)
            if middle := open_source(paths[0]).position_past(_OWN_SHARE):
                return [_extract_in_two(paths[0], middle, advance)]
    return [Extractor(path).update(advance) for path in paths]


def _pool(workers: int) -> Executor:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    return cast(Executor, ProcessPoolExecutor(workers))


def _extract_in_two(path: Path, middle: Position, advance: Progress | None) -> Extract:
    """No more than two pieces, since each process holds a vocabulary and histories of its own."""
    pool = _pool(1)
    future = pool.submit(extract_file, path.absolute(), str(path), middle)
    pool.shutdown(wait=False)
    first = Extractor(path).update((lambda size: advance(int(size / _OWN_SHARE))) if advance else None, stop=middle)
    if first.warning:  # reading ends at damage
        return first
    second = future.result()
    second.prepend(first)
    return second


def _extract_on(executor: Executor, paths: list[Path], advance: Progress | None) -> list[Extract]:
    # Largest first keeps every worker busy to the end. A worker's folder need not be ours.
    largest_first = sorted(paths, key=expected_bytes, reverse=True)
    futures = {path: executor.submit(extract_file, path.absolute(), str(path)) for path in largest_first}
    extracts = []
    for path in paths:
        extracts.append(futures[path].result())
        if advance:
            advance(expected_bytes(path))
    return extracts


def _empty(extract: Extract) -> str:
    if extract.is_log:
        return f"{extract.name}: the log is empty"
    return f"{extract.name}: the capture is empty; no traffic reached the proxy, or none had ended yet"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
