"""Runs the first stage over many files: here, on every core, or on the caller's executor."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

from ..errors import FootprintError
from .records import Parsed, Parser, parse_file

# Below this, starting the workers takes longer than they save.
_PARALLEL_FROM_BYTES = 200 << 20
_TYPICAL_COMPRESSION = 50

Progress = Callable[[int], None]  # told the number of bytes read since its last call


def parse_files(paths: list[Path], executor: Executor | None = None, advance: Progress | None = None) -> list[Parsed]:
    workers = min(len(paths), _cores())
    if executor is None and workers > 1 and sum(map(expected_bytes, paths)) >= _PARALLEL_FROM_BYTES:
        # Unlike multiprocessing, loky does not run the user's script again in each worker.
        from loky import ProcessPoolExecutor

        with ProcessPoolExecutor(workers) as pool:
            return parse_files(paths, pool, advance)
    if executor is None:
        files = [Parser(path).update(advance) for path in paths]
    else:
        files = _parse_on(executor, paths, advance)
    if files and not any(parsed.flows for parsed in files):
        raise FootprintError("\n".join(parsed.warning or _empty(parsed) for parsed in files))
    for parsed in files:
        parsed.warning = parsed.warning or (None if parsed.flows else _empty(parsed))
    return files


def expected_bytes(path: Path) -> int:
    return path.stat().st_size * (_TYPICAL_COMPRESSION if path.suffix == ".zst" else 1)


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
