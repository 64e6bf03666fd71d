"""Keeping Python's cycle collector from going over a session again and again while it is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Far above the default of 2,000, and still low enough that cycles are freed during a long reading.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Nearly all that is made in this block lives on, so the collector would find little."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
