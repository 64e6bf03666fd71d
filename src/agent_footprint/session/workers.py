"""The processes that share out work on many files."""

import multiprocessing
import os
from collections.abc import Collection
from concurrent.futures import Executor
from heapq import nlargest
from typing import cast

_MAX_WORKERS = 8  # each holds a vocabulary
_TAKEN_AT_ONCE = 4


def available() -> int:
    """How many workers can run at once. With 1, do the work here."""
    if multiprocessing.current_process().daemon:  # it may not start processes
        return 1
    return min(_cores(), _MAX_WORKERS)


def can_share(sizes: Collection[int]) -> bool:
    """Whether tasks of these sizes can be shared out evenly between the workers and this process.

    The pool takes the first few for each worker at once, and those must not be most of the work.
    """
    taken_at_once = nlargest(_TAKEN_AT_ONCE * (available() - 1), sizes)
    return 2 * sum(taken_at_once) < sum(sizes)


def pool(tasks: int) -> Executor:
    """With no more workers than there are tasks."""
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    return cast(Executor, ProcessPoolExecutor(min(tasks, available())))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
