"""Runs the client as if the shell had: on our terminal, with the signals that were meant for it."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..errors import FootprintError

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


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
                child.send_signal(number)

    # One that is ignored, as under nohup, stays ignored for the client.
    heeded = [n for n in (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, forward) for number in heeded}
    try:
        child = subprocess.Popen(argv, env=environment, close_fds=False, process_group=None if on_terminal else 0)
        for number in early:
            child.send_signal(number)
        code = child.wait()
    except OSError as error:
        raise FootprintError(f"cannot start {argv[0]}: {error.strerror}") from None
    finally:
        for heard, handler in previous.items():
            signal.signal(heard, handler)
    return 128 - code if code < 0 else code


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
