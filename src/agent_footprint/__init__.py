"""A profiler for an AI agent's context window. `load` turns captures into pandas tables."""

from typing import TYPE_CHECKING, Any

from .errors import FootprintError

if TYPE_CHECKING:
    from .run import Run, load

__all__ = ["FootprintError", "Run", "load"]


def __getattr__(name: str) -> Any:
    # Lazy, so that the addon and `footprint --help` never import pandas.
    if name in ("Run", "load"):
        from . import run

        return getattr(run, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
