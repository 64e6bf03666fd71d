"""What several remedies save when all are followed, which is less than the sum where they save the same tokens."""

from dataclasses import replace

import numpy as np

from .costs import Saving
from .lifetime import with_lifetime
from .replay import replay
from .workload import Workload


def saving_together(
    work: Workload, removed: np.ndarray, lifetimes: np.ndarray, lost: np.ndarray, places: np.ndarray
) -> Saving:
    """Without `removed`, with those lifetimes of the cache (0: as it was), and with no step losing its `lost` tokens.

    Its tokens are those that are no longer sent, and those that the cache now serves.
    """
    changed = with_lifetime(work, lifetimes)
    load = changed.load
    cached = np.minimum(load.cached + lost, load.size)
    # What a mended step no longer pays for was written and plain in the same proportion as the rest of it.
    written = (load.held - load.cached) * (load.size - cached) / np.maximum(load.size - load.cached, 1)
    mended = replace(changed, load=replace(load, cached=cached, held=cached + written))
    replayed = replay(work, changed=mended, removed=removed)
    served = (replayed.load.cached - replay(work, removed=removed).load.cached)[places].clip(min=0)
    saving = replayed.saving(places)
    return saving._replace(tokens=(saving.tokens or 0) + round(served.sum()))
