"""Stock mitmdump with the addon, as a user starts it, and what it left on disk."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from mitmproxy.io import tnetstring

from agent_footprint.formats import tags
from agent_footprint.harness.proxy import addon_script
from agent_footprint.wire import flows

BIN = Path(sys.executable).parent
KEY = "Zq7Xw-Kv9Jp-Qz3Wx-Vk8Jq-Xz5Qw"
BODY = json.dumps({"model": "m", "input": [{"role": "user", "content": "hello"}], "stream": True}).encode()


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def states(capture):
    """Each whole flow in a capture that may still be growing."""
    found = []
    with open(capture, "rb") as file:
        while True:
            try:
                found.append(tnetstring.load(file))
            except (ValueError, IndexError):
                return found


def exchanges(capture):
    return [exchange for state in states(capture) for exchange in flows.exchanges(state)]


def audits(capture):
    return [tags.audit(exchange) for exchange in exchanges(capture)]


def leaks(data, key=KEY):
    """Every run of five characters of the key that `data` holds."""
    return [key[at : at + 5] for at in range(len(key) - 4) if key[at : at + 5].encode() in data]


def send(port, headers=None, body=BODY, path="/v1/responses", method="POST"):
    """The response, with its body unread."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=90)
    connection.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
    response = connection.getresponse()
    response.hang_up = lambda: (response.close(), connection.close())
    return response


def fetch(port, *args, **options):
    response = send(port, *args, **options)
    response.body = response.read()
    response.hang_up()
    return response


class Mitmdump:
    """`before` and `after` are the sources of scripts on either side of the addon."""

    def __init__(self, folder, upstream, *arguments, before=None, after=None, script=None, program=BIN / "mitmdump"):
        self.folder, self.capture, self._log = folder, folder / "run.flow", folder / "log.txt"
        self.argv = [program, "--listen-host", "127.0.0.1", "-p", "0", "-w", self.capture]
        self.argv += ["--set", f"confdir={folder / 'conf'}", "--mode", f"reverse:{upstream}" if upstream else "regular"]
        for name, source in (("before", before), ("footprint", script or addon_script()), ("after", after)):
            if isinstance(source, str):
                (folder / f"{name}.py").write_text(source)
                source = folder / f"{name}.py"
            self.argv += ["-s", source] if source else []
        self.argv += [] if script else ["--set", "footprint_keep_header=x-case"]
        self.argv += arguments
        self.ca = folder / "conf" / "mitmproxy-ca-cert.pem"

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def start(self):
        with self._log.open("wb") as log:
            environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
            self.process = subprocess.Popen(self.argv, stdout=log, stderr=log, cwd=self.folder, env=environment)
        return self

    def __enter__(self):
        self.start()
        try:
            wait_for(lambda: "listening at" in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
            self.port = int(re.search(r"listening at 127.0.0.1:(\d+)", self.log)[1])
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.wait(90)

    def saved(self, case):
        """The exchange that was sent with this `x-case` header, once it is on disk."""
        found = wait_for(lambda: [e for e in exchanges(self.capture) if e.request_headers.get("x-case") == case])
        assert len(found) == 1
        return found[0]

    def written(self):
        """The capture, the log and any export."""
        return b"".join(path.read_bytes() for path in self.folder.iterdir() if path.is_file() and path.suffix != ".py")
