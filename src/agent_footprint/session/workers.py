"""The processes that share out work on many files."""

import multiprocessing
import os
from concurrent.futures import Executor
from typing import cast

_MAX_WORKERS = 8  # each holds a vocabulary


def available() -> int:
    """How many workers can run at once. With 1, do the work here."""
    if multiprocessing.current_process().daemon:  # it may not start processes
        return 1
    return min(_cores(), _MAX_WORKERS)


def pool(tasks: int) -> Executor:
    """With no more workers than there are tasks."""
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    return cast(Executor, ProcessPoolExecutor(min(tasks, available())))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
