"""Where we keep what can be made or fetched again."""

from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return user_cache_path("agent-footprint", appauthor=False)


def index_path() -> Path:
    return cache_folder() / "index.sqlite"
