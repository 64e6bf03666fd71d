import os

from hypothesis import HealthCheck, settings

# `make fuzz` raises the count; the seed stays fixed unless it does.
_examples = int(os.environ.get("FUZZ_EXAMPLES", "0"))
settings.register_profile(
    "footprint",
    max_examples=_examples or 60,
    derandomize=not _examples,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("footprint")


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of a test's id. They may hold a time stamp, as gzip does, and workers must agree on the ids."""
    return argname if isinstance(val, bytes) else None
