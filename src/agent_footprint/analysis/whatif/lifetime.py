"""A workload whose cache keeps a prefix for another length of time."""

from dataclasses import replace

import numpy as np

from ...pricing.caching import ONE_HOUR
from .workload import Load, Workload


def can_choose_lifetime(work: Workload) -> np.ndarray:
    return work.rule("sells_lifetimes", False)


def with_lifetime(work: Workload, seconds: int | np.ndarray) -> Workload:
    """For all steps or for each, where the provider sells a choice. Each write is then priced for that lifetime."""
    steps, chooses = work.steps, can_choose_lifetime(work) & (seconds > 0)
    lifetime = np.where(chooses & (steps.earlier >= 0), seconds, steps.lifetime)
    load = expiring_after(work, lifetime)
    load = replace(load, hour_share=np.where(chooses, seconds == ONE_HOUR, load.hour_share))
    return replace(work, steps=replace(steps, lifetime=lifetime), load=load)


def expiring_after(work: Workload, lifetime: np.ndarray) -> Load:
    """A pause that now outlasts the cache loses all of it, and one that no longer does loses nothing."""
    steps, load = work.steps, work.load
    is_late = steps.idle_seconds > lifetime
    cached = np.where(is_late & (lifetime < steps.lifetime), 0, load.cached)
    # Without usage there is no cause to go by, and the load itself follows the rules.
    missed = np.where(steps.is_reported, steps.has_expired, steps.idle_seconds > steps.lifetime)
    revived = np.minimum(steps.reusable, load.size) * (missed & ~is_late & ~steps.switched_model)
    cached = np.maximum(cached, revived)
    return replace(load, cached=cached, held=np.where(steps.writes, np.maximum(load.held, cached), cached))
