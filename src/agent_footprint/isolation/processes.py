"""Starting programs, and making sure that nothing they started outlives them."""

import os
import secrets
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import psutil

from ..errors import FootprintError

INTERRUPTED_EXIT_CODE = 130  # as a shell reports Ctrl-C

# Descendants inherit it, so it finds a daemon that left the session before anyone saw it.
_MARK = "FOOTPRINT_PROCESS_TREE"
_POLL_SECONDS = 0.02
_SURVEY_SECONDS = 0.25

Stream = int | IO[Any] | None


class ProcessTree:
    """A session leader and all that it starts.

    Start the leader with `start_new_session=True` and with `tree.environment` added to its own, then `adopt` it.
    """

    def __init__(self) -> None:
        self.environment = {_MARK: secrets.token_hex(8)}
        self._older = frozenset(psutil.pids())
        self._leader = 0
        self._members: set[psutil.Process] = set()

    def adopt(self, pid: int) -> None:
        self._leader = pid
        with suppress(psutil.Error):
            self._members.add(psutil.Process(pid))

    def survey(self) -> list[psutil.Process]:
        """The living members. Call it now and then: a child is easiest to recognise while its parent lives."""
        for pid in sorted(set(psutil.pids()) - self._older):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process not in self._members and self._belongs(process):
                    self._members.add(process)
        self._members = set(filter(_alive, self._members))
        return list(self._members)

    def stop(self, grace: float = 4.0) -> list[str]:
        """End every member, and name the leftovers: those that SIGTERM to the group did not end within `grace`."""
        if self.survey():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader, signal.SIGTERM)
        leftovers = [_describe(process) for process in self._remaining_after(grace)]
        # More than one round, because a member can fork between the survey and the signal.
        for _ in range(10):
            if not (members := self.survey()):
                break
            for process in members:
                with suppress(psutil.Error):
                    process.kill()
            self._remaining_after(0.5)
        return leftovers

    def _remaining_after(self, seconds: float) -> list[psutil.Process]:
        deadline = time.monotonic() + seconds
        while any(map(_alive, self._members)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return self.survey()

    def _belongs(self, process: psutil.Process) -> bool:
        parent = process.ppid()
        if os.getsid(process.pid) == self._leader or any(member.pid == parent for member in self._members):
            return True
        orphaned = parent in self._older and parent != os.getpid()
        return orphaned and process.environ().get(_MARK) == self.environment[_MARK]


class Process:
    """A program in a session of its own. Leaving the `with` block ends its whole tree."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = subprocess.DEVNULL,
        stderr: Stream = subprocess.DEVNULL,
    ) -> None:
        self.tree = ProcessTree()
        self._leftovers: list[str] | None = None
        try:
            self.popen = subprocess.Popen(
                argv,
                env={**(os.environ if env is None else env), **self.tree.environment},
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise FootprintError(f"cannot start {argv[0]}: {error.strerror}") from None
        except ValueError:
            raise FootprintError(
                f"cannot start {argv[0]}: this locale cannot encode its command or variables"
            ) from None
        self.tree.adopt(self.popen.pid)

    def wait(self, timeout: float, *cancels: threading.Event) -> int | None:
        """The exit code, or None if the time ran out or one of `cancels` was set."""
        deadline = time.monotonic() + timeout
        while not any(cancel.is_set() for cancel in cancels):
            left = deadline - time.monotonic()
            if left <= 0:
                break
            with suppress(subprocess.TimeoutExpired):
                return self.popen.wait(min(left, _SURVEY_SECONDS))
            self.tree.survey()
        return self.popen.poll()

    def stop(self, grace: float = 4.0) -> list[str]:
        """End the tree and name its leftovers. A second call gives the same answer."""
        if self._leftovers is None:
            self._leftovers = self.tree.stop(grace)
            self.popen.wait()
        return self._leftovers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM and SIGHUP set instead of raising, so that no clean-up is cut short."""
    interrupted = threading.Event()
    signals = []
    if threading.current_thread() is threading.main_thread():
        signals = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, a hang-up is no reason to stop
            signals.append(signal.SIGHUP)
    previous = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def map_awake[T, R](pool: Executor, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `pool.map`. Signal handlers run in the main thread, which can miss a signal in one long wait."""
    futures = [pool.submit(function, item) for item in items]
    try:
        for future in futures:
            while not future.done():
                wait([future], timeout=0.2)
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _describe(process: psutil.Process) -> str:
    try:
        return f"{process.name()} (pid {process.pid})"
    except psutil.Error:
        return f"pid {process.pid}"
