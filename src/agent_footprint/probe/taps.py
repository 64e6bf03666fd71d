"""Running the servers behind their taps, outside the client's sandbox, where they keep their network."""

import os
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from ..errors import FootprintError
from ..harness.tap_http import HttpTap
from ..isolation.processes import Process
from ..isolation.sandbox import Sandbox, script_command
from .servers import Server
from .transcript import Transcript, read_transcript

_HARNESS = Path(__file__).parents[1] / "harness"
_EXIT_SECONDS = 0.5  # for a server to leave by itself once its stdin has closed


class Taps:
    """A context manager that puts a tap in front of each server of one run.

    `addresses` is what the client's config gets: a command or a URL for each server, and nothing of the server's own.
    """

    def __init__(self, servers: Sequence[Server], sandbox: Sandbox) -> None:
        self._servers, self._sandbox = servers, sandbox
        self.addresses: dict[str, Sequence[str] | str] = {}
        self.ports: list[int] = []
        self.logs: dict[str, list[Path]] = {server.name: [] for server in servers}
        self.stderr = {server.name: sandbox.root / f"{number}.stderr" for number, server in enumerate(servers)}
        self.leftovers: list[str] = []
        self.start_errors: dict[str, str] = {}
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._hosts: list[threading.Thread] = []

    def transcripts(self) -> list[Transcript]:
        return [read_transcript(name, list(logs)) for name, logs in self.logs.items()]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for server in self._servers:
                if server.url is None:
                    address = self._sandbox.listen(partial(self._host, server))
                    self.addresses[server.name] = [*script_command(_HARNESS / "tap_plug.py"), str(address)]
                else:
                    tap = stack.enter_context(HttpTap(server.url, server.headers, self._new_log(server)))
                    self.addresses[server.name] = tap.url
                    self.ports.append(tap.port)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closing.set()
        for host in self._hosts:
            host.join()
        self._stack.close()

    def _new_log(self, server: Server) -> Path:
        path = self._sandbox.root / f"{sum(map(len, self.logs.values()))}.tap"
        self.logs[server.name].append(path)
        return path

    def _host(self, server: Server, plug: socket.socket) -> None:
        """Run `server` on the stdin and stdout that the plug hands over, until it ends or the run does."""
        _, pipes, _, _ = socket.recv_fds(plug, 1, 2)
        try:
            with self._lock:
                if self._closing.is_set() or len(pipes) != 2:
                    return
                self._hosts.append(threading.current_thread())
                process = self._start(server, *pipes)
        except FootprintError as error:
            self.start_errors[server.name] = str(error)
            return
        finally:
            for pipe in pipes:
                os.close(pipe)
        with process:
            process.wait(float("inf"), self._closing)
            process.wait(_EXIT_SECONDS)
            plug.shutdown(socket.SHUT_RDWR)
        self.leftovers += process.stop()

    def _start(self, server: Server, stdin: int, stdout: int) -> Process:
        argv = [*script_command(_HARNESS / "tap.py"), str(self._new_log(server)), *server.argv]
        with self.stderr[server.name].open("ab") as stderr:
            env = {**os.environ, **server.env}
            return Process(argv, env=env, cwd=server.cwd, stdin=stdin, stdout=stdout, stderr=stderr)
