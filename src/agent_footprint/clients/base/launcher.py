"""What a launcher is given, and what it gives back."""

import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from ...errors import FootprintError
from ...isolation.processes import Process
from ...isolation.sandbox import Sandbox

# How a request offers MCP tools: all at once, after a search, or to a script.
Mode = Literal["direct", "tool-search", "code-mode"]

MADE_UP_MODEL = "synthetic-model"
_VERSION_SECONDS = 60


@dataclass(frozen=True)
class Task:
    """One headless run of a client."""

    url: str  # of the proxy or the endpoint, with no path
    prompt: str
    servers: Mapping[str, Sequence[str] | str] = field(default_factory=dict)  # by name: a command, or a URL
    mode: Mode | None = None  # None: as the client and the model would have it
    model: str | None = None  # None: one that gives `mode`


@dataclass(frozen=True)
class Launch:
    """How to start a client."""

    argv: list[str]
    env: dict[str, str]  # what to add to the sandbox's environment


class Launcher(ABC):
    """Runs one client headless against a loopback endpoint. Each client has a subclass."""

    name: ClassVar[str]
    title: ClassVar[str]
    install: ClassVar[str]
    modes: ClassVar[tuple[Mode, ...]]  # the reference study uses the first
    needs_key: ClassVar[bool] = False
    prints_whole_results: ClassVar[bool] = False  # in its own output, whatever it cuts for the model

    def __init__(self, binary: Path | None = None) -> None:
        found = shutil.which(binary) if binary else self._installed()
        if found is None:
            cause = f"{binary} is not a program" if binary else f"no '{self.name}' on PATH"
            remedy = f"Install it ({self.install}), or give its path (to a probe, as --client-bin)"
            raise FootprintError(f"{self.title} was not found: {cause}. {remedy}")
        self.binary = str(Path(found).absolute())

    @abstractmethod
    def launch(self, task: Task, sandbox: Sandbox) -> Launch:
        """How to run `task`, with every server approved. Any config file goes into the sandbox's home."""

    def keeps_structured(self, is_error: bool) -> bool:
        """Which copy it forwards, for a result whose text and `structuredContent` are the same bytes."""
        return False

    def exclusions(self, context: str) -> dict[tuple[str, str], str]:
        """The tools that it tells the model it has left out, by server and tool, with its reasons."""
        return {}

    def rejection(self, output: str) -> str:
        """Its reason, out of the output that it gave the model in place of a result."""
        return output

    def printed_results(self, events: list[dict[str, Any]]) -> list[Any]:
        """The MCP results that the client shows in its own output, given that output's JSON lines."""
        return []

    def version(self) -> str | None:
        with Sandbox() as sandbox, (sandbox.root / "version").open("w+", errors="replace") as output:
            argv = sandbox.contain([self.binary, "--version"])
            with Process(argv, env=sandbox.environment(), stdout=output, stderr=subprocess.DEVNULL) as process:
                process.wait(_VERSION_SECONDS)
            output.seek(0)
            match = re.search(r"\d+\.\d+[\w.+-]*", output.read(4096))
        return match[0] if match else None

    def _installed(self) -> str | None:
        return shutil.which(self.name)


def plainly_named[T](servers: Mapping[str, T]) -> dict[str, T]:
    """With hyphens for the spaces and the like that some clients allow in a server's name, and others do not."""
    renamed: dict[str, T] = {}
    for name, server in servers.items():
        plain = re.sub(r"[^A-Za-z0-9_.:-]", "-", name)
        while plain != name and (plain in renamed or plain in servers):
            plain += "-"
        renamed[plain] = server
    return renamed


def command_and_args(command: Sequence[str]) -> dict[str, Any]:
    return {"command": command[0], "args": list(command[1:])}
