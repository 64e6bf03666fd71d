"""How a client's ACP adapter is installed, started and pointed at an endpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BaseUrl:
    """One endpoint, as each kind of client wants it spelled."""

    plain: str  # for clients that add the API's version themselves
    versioned: str  # as OpenAI's clients want it


# Given a fresh home: writes config files there, and returns environment variables.
Configure = Callable[[BaseUrl, Path], dict[str, str]]


@dataclass(frozen=True)
class Adapter:
    """An npm package that speaks ACP for a client."""

    package: str
    version: str  # the one that `--install` fetches
    program: str
    arguments: tuple[str, ...]
    keys: tuple[str, ...]  # the variables that may hold its key; a made-up key goes into the first
    configure: Configure


def write_config(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
