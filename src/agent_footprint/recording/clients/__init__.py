"""How to point each client at the proxy, over the user's own settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .base import Client
from .claude import Claude
from .codex import Codex
from .gemini import Gemini
from .opencode import Opencode

_KNOWN: dict[str, type[Client]] = {"codex": Codex, "claude": Claude, "gemini": Gemini, "opencode": Opencode}

__all__ = ["Client", "recognise"]


def recognise(argv: Sequence[str], environment: Mapping[str, str]) -> Client:
    name = Path(argv[0]).stem.lower() if argv else ""
    return _KNOWN.get(name, Client)(argv, environment)
