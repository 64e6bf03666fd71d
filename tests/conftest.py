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
