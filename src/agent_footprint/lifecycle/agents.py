"""From what the user typed after `--harness` to an agent that can be started."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..clients.adapters import ADAPTERS, ANY_KEYS, configure_any
from ..clients.base.adapter import Adapter, Configure
from ..errors import FootprintError
from .cache import OLDEST_NODE, AdapterCache

_ADAPTER = re.compile(rf"({'|'.join(ADAPTERS)})(?:@(\d+\.\d+\.\d+[\w.+-]*))?")
_NAMED_COMMAND = re.compile(r"(\w[\w.@-]{0,63})=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Agent:
    """An ACP agent under test, and how to start it."""

    name: str  # also the start of its captures' names
    argv: tuple[str, ...]
    search_path: str
    keys: tuple[tuple[str, ...], ...]  # for each provider, the variables that may hold its key
    configure: Configure
    missing: str | None = None  # why it cannot be started


def find_agents(harnesses: Sequence[str], cache: AdapterCache, *, install: bool) -> list[Agent]:
    """Each harness is `NAME`, `NAME@VERSION`, `COMMAND` or `NAME=COMMAND`."""
    typed = list(dict.fromkeys(harness.strip() for harness in harnesses or ADAPTERS))
    # Commands first, so that a typing error is reported before a long download.
    agents = {text: _command(text, cache) for text in typed if not _ADAPTER.fullmatch(text)}
    for text in typed:
        if match := _ADAPTER.fullmatch(text):
            agents[text] = _adapter(text, ADAPTERS[match[1]], match[2], cache, install)
    names = [agent.name.lower() for agent in agents.values()]
    for name in names:
        if names.count(name) > 1:
            raise FootprintError(f"two harnesses are named {name}: tell them apart with --harness NAME=COMMAND")
    return [agents[text] for text in typed]


def _adapter(name: str, adapter: Adapter, version: str | None, cache: AdapterCache, install: bool) -> Agent:
    def find() -> Path | str | None:
        if version:
            return cache.program(adapter, version)
        return cache.program(adapter, adapter.version) or shutil.which(adapter.program)

    if install:
        cache.install_node()
        if not find():
            cache.install(adapter, version or adapter.version)
    program, missing = find(), None
    if not program:
        missing = f"{adapter.package} is not installed: add --install"
    elif isinstance(program, Path) and not cache.has_node():
        missing = f"{adapter.package} needs Node {OLDEST_NODE} or newer: add --install"
    argv = (os.path.abspath(program or adapter.program), *adapter.arguments)
    return Agent(name, argv, cache.search_path(), (adapter.keys,), adapter.configure, missing)


def _command(text: str, cache: AdapterCache) -> Agent:
    named = _NAMED_COMMAND.fullmatch(text)
    try:
        words = shlex.split(named[2] if named else text)
    except ValueError as error:
        raise FootprintError(f"--harness {text}: {str(error).lower()}") from None
    program = shutil.which(os.path.expanduser(words[0]), path=cache.search_path()) if words else None
    if program is None:
        raise FootprintError(
            f"--harness {text}: neither a program nor one of {', '.join(ADAPTERS)} (with an optional @1.2.3)"
        )
    argv = (os.path.abspath(program), *map(_anchored, words[1:]))
    script = next((word for word in argv[1:] if os.path.isfile(word)), program)
    name = named[1] if named else re.sub(r"[^\w.-]", "_", Path(script).stem)
    return Agent(name, argv, cache.search_path(), ANY_KEYS, configure_any)


def _anchored(word: str) -> str:
    """The agent runs in a throwaway workspace, where a relative path would lead nowhere."""
    path = os.path.expanduser(word)
    is_path = os.path.exists(path) and ("/" in word or ("." in word and os.path.isfile(path)))
    return os.path.abspath(path) if is_path else word
