import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from agent_footprint.errors import FootprintError
from agent_footprint.isolation.processes import Process, interruption, map_awake


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start_with_child(child_options):
    code = f"import subprocess; print(subprocess.Popen(['sleep', '60'], {child_options}).pid)"
    process = Process([sys.executable, "-c", code], stdout=subprocess.PIPE)
    with process.popen.stdout as output:
        child = int(output.readline())
    process.popen.wait()
    return process, child


def test_wait_gives_the_exit_code():
    with Process(["sh", "-c", "exit 3"]) as process:
        assert process.wait(30) == 3
        assert process.stop() == []


def test_wait_gives_up_at_the_timeout_and_on_a_cancel():
    cancel = threading.Event()
    with Process(["sleep", "60"]) as process:
        assert process.wait(0.05) is None
        cancel.set()
        assert process.wait(60, cancel) is None
    assert not running(process.popen.pid)


def test_a_child_in_the_group_is_ended_and_is_no_leftover():
    process, child = start_with_child("env={}")
    assert process.stop() == []
    assert not running(child)


def test_a_daemon_that_left_the_session_is_named_and_killed():
    process, child = start_with_child("start_new_session=True")
    assert process.stop(grace=0.1) == [f"sleep (pid {child})"]
    assert not running(child)


def test_another_tree_is_left_alone():
    with Process(["sleep", "60"]) as first, Process(["sleep", "60"]) as second:
        first.stop()
        assert running(second.popen.pid)


def test_a_missing_program_is_named():
    with pytest.raises(FootprintError, match="cannot start no-such-program: No such file"):
        Process(["no-such-program"])


def test_an_interruption_sets_the_event_and_the_handlers_come_back():
    before = signal.getsignal(signal.SIGINT)
    with interruption() as interrupted:
        os.kill(os.getpid(), signal.SIGINT)
        assert interrupted.wait(10)
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize(("handler", "interrupts"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_a_hang_up_interrupts_unless_it_was_ignored_as_under_nohup(handler, interrupts):
    before = signal.signal(signal.SIGHUP, handler)
    try:
        with interruption() as interrupted:
            signal.raise_signal(signal.SIGHUP)
            assert interrupted.is_set() == interrupts
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_signal_that_another_thread_takes_still_interrupts_a_pool():
    def work(interrupted):
        time.sleep(0.1)  # until the main thread waits
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        return interrupted.wait(10)

    with interruption() as interrupted, ThreadPoolExecutor(1) as pool:
        assert list(map_awake(pool, work, [interrupted])) == [True]
