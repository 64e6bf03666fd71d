"""Keeping Python's cycle collector from going over a session again and again while it is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# About as many as 100,000 requests keep. Reading leaves only a few small cycles, which can wait that long.
_OBJECTS_BETWEEN_COLLECTIONS = 5_000_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Nearly all that is made in this block lives on, so the collector would find little."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def kept_until_exit() -> Iterator[None]:
    """For a command that ends soon after this block. Freeing a large session object by object takes seconds."""
    with seldom_collecting():
        yield
        gc.freeze()
