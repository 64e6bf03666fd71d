"""Runs the client as if the shell had: on our terminal, with the signals that were meant for it."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..errors import FootprintError

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)


def run(argv: Sequence[str], environment: Mapping[str, str]) -> int:
    """The exit code, as a shell would report it."""
    # A terminal signals the whole group, client included. Without one, a sender may signal the group or us alone,
    # so the client gets a group of its own and each signal once, from us.
    on_terminal = _has_terminal()
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _frame: object = None) -> None:
        with suppress(ProcessLookupError):
            if child is None:
                early.append(number)
            elif not on_terminal:
                os.killpg(child.pid, number)
            elif number not in _FROM_KEYBOARD:
                os.kill(child.pid, number)

    numbers = [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP]
    if on_terminal:
        numbers.append(signal.SIGTSTP)  # the client may ignore Ctrl-Z, or tidy the screen first; we stop when it has
    # One that is ignored, as under nohup, stays ignored for the client.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, forward) for number in heeded}
    try:
        child = subprocess.Popen(argv, env=environment, close_fds=False, process_group=None if on_terminal else 0)
        for number in early:
            os.kill(child.pid, number)
        code = _wait_and_stop_along(child) if on_terminal else child.wait()
    except OSError as error:
        raise FootprintError(f"cannot start {argv[0]}: {error.strerror}") from None
    finally:
        for heard, handler in previous.items():
            signal.signal(heard, handler)
    return 128 - code if code < 0 else code


def _wait_and_stop_along(child: subprocess.Popen[bytes]) -> int:
    """The shell watches us and not the client, so it takes the terminal back only if we stop when the client does."""
    while True:
        _, status = os.waitpid(child.pid, os.WUNTRACED)
        if not os.WIFSTOPPED(status):
            child.returncode = os.waitstatus_to_exitcode(status)
            return child.returncode
        if os.WSTOPSIG(status) == signal.SIGSTOP:
            signal.raise_signal(signal.SIGSTOP)
        else:
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
        os.kill(child.pid, signal.SIGCONT)  # in case only we were told to go on


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
