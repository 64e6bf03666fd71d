import json
import random
import signal
import subprocess
import sys

import pytest

from agent_footprint.harness import tap
from agent_footprint.probe.transcript import read_transcript


def command(log, *server):
    return [sys.executable, "-m", "agent_footprint", "tap", "--log", log, "--", *server]


def events(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_any_bytes_pass_unchanged_and_the_log_gives_them_back(tmp_path):
    log, data = tmp_path / "log", b'{"a": "\xc3\xa9"}\r\n\n' + random.Random(1).randbytes(1 << 20) + b"no line feed"
    assert subprocess.run(command(log, "cat"), input=data, capture_output=True, check=True).stdout == data
    for sender in ("client", "server"):
        frames = [event["text"] for event in events(log) if event.get("sender") == sender]
        assert "".join(frames).encode(errors="surrogateescape") == data
    assert read_transcript("cat", [log]).faults == []
    assert log.stat().st_mode & 0o077 == 0


def test_it_passes_on_stderr_and_the_exit_code_while_stdin_is_open(tmp_path):
    argv = command(tmp_path / "log", "sh", "-c", "echo oops >&2; exit 7")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert (process.stderr.read(), process.wait()) == (b"oops\n", 7)
    assert events(tmp_path / "log")[-1]["asked_to_stop"] is False


def test_an_unfinished_line_passes_at_once_and_a_signal_spoils_nothing(tmp_path):
    with subprocess.Popen(
        command(tmp_path / "log", "cat"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        process.stdin.write(b"x")
        assert process.stdout.read(1) == b"x"
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert read_transcript("cat", [tmp_path / "log"]).faults == []


def test_a_client_that_has_left_is_no_fault(tmp_path):
    with subprocess.Popen(command(tmp_path / "log", "cat"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(b"late\n")
    assert events(tmp_path / "log")[-1]["server"]["refused"] == 5
    assert read_transcript("cat", [tmp_path / "log"]).faults == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_does_not_break_the_traffic():
    done = subprocess.run(command("/dev/full", "cat"), input=b"hello\n", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"hello\n")
    assert b"No space left" in done.stderr


@pytest.mark.parametrize(
    ("log", "server", "named"), [("log", "no-such-server", "no-such-server"), ("no/log", "cat", "no/log")]
)
def test_what_cannot_be_opened_is_named(tmp_path, log, server, named):
    done = subprocess.run(command(log, server), cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, f"Error: {named}: No such file or directory\n")


def test_a_frame_past_the_limit_is_logged_by_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(tap, "MAX_FRAME_BYTES", 4)
    log = tap.TapLog(tmp_path / "log", "stdio")
    tap.LineLogger(log, "server").feed(b"too long\nok\n")
    log.end(tap.ByteTally(), tap.ByteTally())
    assert [(event["bytes"], event["text"]) for event in events(tmp_path / "log")[1:3]] == [(9, None), (3, "ok\n")]
