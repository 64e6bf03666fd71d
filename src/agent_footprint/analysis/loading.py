"""Runs the first stage over many files: here, on every core, or on the caller's executor."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..errors import FootprintError
from ..sources.files import Position, position_past
from .records import Parsed, Parser, parse_file

# Below this, starting the workers takes longer than they save.
_PARALLEL_FROM_BYTES = 300 << 20
_TYPICAL_COMPRESSION = 50
_OWN_SHARE = 0.56  # of a file that is shared with a worker, which starts late

Progress = Callable[[int], None]  # told the number of bytes read since its last call


def parse_files(paths: list[Path], executor: Executor | None = None, advance: Progress | None = None) -> list[Parsed]:
    files = _parse_on(executor, paths, advance) if executor else _parse_here(paths, advance)
    if files and not any(parsed.flows for parsed in files):
        raise FootprintError("\n".join(parsed.warning or _empty(parsed) for parsed in files))
    for parsed in files:
        parsed.warning = parsed.warning or (None if parsed.flows else _empty(parsed))
    return files


def expected_bytes(path: Path) -> int:
    return path.stat().st_size * (_TYPICAL_COMPRESSION if path.suffix == ".zst" else 1)


def _parse_here(paths: list[Path], advance: Progress | None) -> list[Parsed]:
    may_start_workers = not multiprocessing.current_process().daemon
    if may_start_workers and _cores() > 1 and sum(map(expected_bytes, paths)) >= _PARALLEL_FROM_BYTES:
        with suppress(BrokenExecutor):  # a worker was killed, most likely for its memory
            if len(paths) > 1:
                with _pool(min(len(paths), _cores())) as pool:
                    return _parse_on(pool, paths, advance)
            if middle := position_past(paths[0], _OWN_SHARE):
                return [_parse_in_two(paths[0], middle, advance)]
    return [Parser(path).update(advance) for path in paths]


def _pool(workers: int) -> Executor:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    return cast(Executor, ProcessPoolExecutor(workers))


def _parse_in_two(path: Path, middle: Position, advance: Progress | None) -> Parsed:
    """No more than two pieces, since each reader holds a vocabulary and histories of its own."""
    pool = _pool(1)
    future = pool.submit(parse_file, path.absolute(), str(path), middle)
    pool.shutdown(wait=False)
    first = Parser(path, stop=middle).update((lambda size: advance(int(size / _OWN_SHARE))) if advance else None)
    if first.warning:  # reading ends at damage
        return first
    second = future.result()
    second.records[:0], second.other_traffic[:0] = first.records, first.other_traffic
    return second


def _parse_on(executor: Executor, paths: list[Path], advance: Progress | None) -> list[Parsed]:
    # Largest first keeps every worker busy to the end. A worker's folder need not be ours.
    largest_first = sorted(paths, key=expected_bytes, reverse=True)
    futures = {path: executor.submit(parse_file, path.absolute(), str(path)) for path in largest_first}
    files = []
    for path in paths:
        files.append(futures[path].result())
        if advance:
            advance(expected_bytes(path))
    return files


def _empty(parsed: Parsed) -> str:
    return f"{parsed.capture}: the capture is empty; no traffic reached the proxy, or none had ended yet"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
