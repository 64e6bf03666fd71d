"""A byte-transparent tap on a stdio MCP server, and the log that it writes.

It also runs as a script, `tap.py LOG SERVER ARGS...`, so it imports nothing of the package.
"""

import hashlib
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

LOG_VERSION = 1
MAX_FRAME_BYTES = 256 << 20  # a longer line is forwarded all the same, but logged by its size alone
_DRAIN_SECONDS = 1.0


class TapLog:
    """Writes the events that `formats/tap_log.py` describes, from any thread."""

    def __init__(self, path: str | os.PathLike[str], transport: str) -> None:
        # Frames hold whatever the tools return, so only the owner may read them.
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w")
        self._lock = threading.Lock()
        self.write("start", version=LOG_VERSION, transport=transport)

    def write(self, event: str, **fields: Any) -> None:
        line = json.dumps({"event": event, "at": time.time(), **fields}) + "\n"
        with self._lock:
            if self._file.closed:
                return
            try:
                self._file.write(line)
                self._file.flush()
            except OSError as error:  # a full disk must not break the traffic
                print(f"footprint tap: the log stops here: {error.strerror}", file=sys.stderr)
                self._close()

    def frame(self, sender: str, data: bytes | None, size: int) -> None:
        text = None if data is None else data.decode("utf-8", "surrogateescape")
        self.write("frame", sender=sender, bytes=size, text=text)

    def end(self, client: "ByteTally", server: "ByteTally", **fields: Any) -> None:
        self.write("end", client=client.totals(), server=server.totals(), **fields)
        with self._lock:
            self._close()

    def _close(self) -> None:
        with suppress(OSError):
            self._file.close()


class ByteTally:
    """What the tap read from one side, and what it wrote to the other."""

    def __init__(self) -> None:
        self._sizes = {"read": 0, "written": 0, "refused": 0}
        self._read, self._passed = hashlib.sha256(), hashlib.sha256()

    def read(self, data: bytes) -> None:
        self._sizes["read"] += len(data)
        self._read.update(data)

    def written(self, data: bytes) -> None:
        self._sizes["written"] += len(data)
        self._passed.update(data)

    def refused(self, data: bytes) -> None:
        """The other side had closed, which is no fault of the tap's."""
        self._sizes["refused"] += len(data)
        self._passed.update(data)

    def totals(self) -> dict[str, Any]:
        return {**self._sizes, "read_sha256": self._read.hexdigest(), "passed_sha256": self._passed.hexdigest()}


class LineLogger:
    """Logs a stream as one frame per line, wherever its chunks end."""

    def __init__(self, log: TapLog, sender: str) -> None:
        self._log, self._sender = log, sender
        self._pieces: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> None:
        *whole, rest = chunk.split(b"\n")
        for line in whole:
            self._add(line + b"\n")
            self.flush()
        self._add(rest)

    def flush(self) -> None:
        if self._size:
            data = b"".join(self._pieces) if self._size <= MAX_FRAME_BYTES else None
            self._log.frame(self._sender, data, self._size)
        self._pieces, self._size = [], 0

    def _add(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size <= MAX_FRAME_BYTES:
            self._pieces.append(piece)


class PipeCopier(threading.Thread):
    """Copies one direction until its end, then closes the sink."""

    def __init__(self, source: int, sink: int, lines: LineLogger, finish: int) -> None:
        super().__init__(daemon=True)
        self.tally = ByteTally()
        self._source, self._sink, self._lines, self._finish = source, sink, lines, finish

    def run(self) -> None:
        while chunk := self._next_chunk():
            self.tally.read(chunk)
            # Logged first, so that whoever sees a message's effect finds it in the log.
            self._lines.feed(chunk)
            self.forward(chunk)
        self._lines.flush()
        os.close(self._sink)

    def forward(self, chunk: bytes) -> None:
        while chunk:
            try:
                select.select([], [self._sink], [])  # a client may hand over non-blocking pipes
                count = os.write(self._sink, chunk)
            except BlockingIOError:
                continue
            except OSError:
                self.tally.refused(chunk)
                return
            self.tally.written(chunk[:count])
            chunk = chunk[count:]

    def _next_chunk(self) -> bytes:
        while self._source in select.select([self._source, self._finish], [], [])[0]:
            try:
                return os.read(self._source, 1 << 16)
            except BlockingIOError:
                continue
            except OSError:
                break
        return b""


def run(log_path: str | os.PathLike[str], argv: Sequence[str]) -> int:
    """Run the server between this process's stdin and stdout, and return its exit status as a shell would."""
    log = TapLog(log_path, "stdio")
    server_in, to_server = os.pipe()
    from_server, server_out = os.pipe()
    finish, finisher = os.pipe()  # closing `finisher` tells both copiers to finish
    received: list[int] = []
    started: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        for process in started:
            process.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    try:
        server = subprocess.Popen(argv, stdin=server_in, stdout=server_out)
    except OSError as error:
        log.end(ByteTally(), ByteTally(), error=f"cannot start {argv[0]}: {error.strerror}")
        raise
    started.append(server)
    if received:  # a signal came while the server was starting
        server.send_signal(received[0])
    os.close(server_in)
    os.close(server_out)
    up = PipeCopier(0, to_server, LineLogger(log, "client"), finish)
    down = PipeCopier(from_server, 1, LineLogger(log, "server"), finish)
    up.start()
    down.start()

    code = server.wait()
    asked_to_stop = bool(received) or not up.is_alive()
    # A child of the server may hold its output open, so the copiers take what is waiting and do not wait for the end.
    os.close(finisher)
    while down.is_alive() and not received:
        down.join(_DRAIN_SECONDS)
    down.join(_DRAIN_SECONDS)
    up.join(_DRAIN_SECONDS)
    log.end(up.tally, down.tally, exit_code=code, asked_to_stop=asked_to_stop)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        sys.exit(run(sys.argv[1], sys.argv[2:]))
    except OSError:
        sys.exit(127)  # the log has the cause
