"""A throwaway home and workspace for a client, with no network but the loopback ports that it is given."""

import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from .sockets import Acceptor, relay_to_same_port

_MAX_PORTS = 250  # what one message on a Unix socket can carry

_NAMESPACE = Path(__file__).with_name("namespace.py")


def script_command(script: Path) -> list[str]:
    """Runs a script that needs only the standard library, without the cost of loading `site`."""
    return [sys.executable, "-I", "-S", str(script)]


@functools.cache
def containment_available() -> bool:
    """Whether this user may make a network namespace here."""
    if sys.platform != "linux":
        return False
    return subprocess.run(script_command(_NAMESPACE), capture_output=True).returncode == 0


class Sandbox:
    """Use it as a context manager, and start each program as `contain(argv, ports)` with `environment()`."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        # A Unix socket's path is limited to about 100 bytes, which a long TMPDIR would pass.
        parent = None if len(tempfile.gettempdir()) < 40 else "/tmp"
        folder = tempfile.TemporaryDirectory(prefix="footprint-", dir=parent, ignore_cleanup_errors=True)
        self.root = Path(self._stack.enter_context(folder)).resolve()
        self.home, self.workspace, self._scratch = self.root / "home", self.root / "workspace", self.root / "tmp"
        for path in (self.home, self.workspace, self._scratch):
            path.mkdir()
        self._sockets = 0
        self._control: Path | None = None
        self._namespaces: list[dict[str, list[str]]] = []

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        """A clean environment: of the user's own, only PATH is kept."""
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.home),
            "PWD": str(self.workspace),
            "TMPDIR": str(self._scratch),
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
            **(extra or {}),
        }

    def contain(self, argv: Sequence[str], ports: Iterable[int] = ()) -> list[str]:
        """A command that runs `argv`, under the same process id, where it reaches only these ports of 127.0.0.1.

        Where the OS allows no network namespace it is `argv` itself, and `contained` stays None.
        """
        if not containment_available():
            return list(argv)
        self._control = self._control or self.listen(self._adopt_namespace)
        return [*script_command(_NAMESPACE), str(self._control), ",".join(map(str, set(ports))), *argv]

    @property
    def contained(self) -> bool | None:
        """Whether each program found no interface and no route but loopback. None if none ran in a namespace."""
        if not self._namespaces:
            return None
        return all({*seen["interfaces"], *seen["routed"]} == {"lo"} for seen in self._namespaces)

    def listen(self, handle: Callable[[socket.socket], None]) -> Path:
        """The path of a new Unix socket, which a contained program can reach."""
        self._sockets += 1
        path = self.root / f"{self._sockets}.sock"
        listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._stack.callback(Acceptor(listener, handle).close)
        return path

    def _adopt_namespace(self, connection: socket.socket) -> None:
        seen, listeners, _, _ = socket.recv_fds(connection, 1 << 16, _MAX_PORTS)
        for descriptor in listeners:
            self._stack.callback(Acceptor(socket.socket(fileno=descriptor), relay_to_same_port).close)
        if seen:
            self._namespaces.append(json.loads(seen))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
