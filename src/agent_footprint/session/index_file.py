"""Where the index is, for a caller that cannot wait for all that the index imports."""

from pathlib import Path

from platformdirs import user_cache_path


def index_path() -> Path:
    return user_cache_path("agent-footprint", appauthor=False) / "index.sqlite"
