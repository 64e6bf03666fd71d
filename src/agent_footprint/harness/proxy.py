"""Runs real mitmdump with the addon, on loopback, for as long as a `with` block lasts."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ..errors import FootprintError
from ..live.config import MESSAGE_MARK, ProxyConfig

_MITMDUMP = (sys.executable, "-P", "-u", "-c", "from mitmproxy.tools.main import mitmdump; mitmdump()")
_START_SECONDS = 90
_STOP_SECONDS = 30


def addon_script() -> Path:
    package = Path(__file__).resolve().parent.parent
    in_wheel = package / "addons" / "footprint.py"
    return in_wheel if in_wheel.is_file() else package.parent.parent / "addons" / "footprint.py"


class Proxy:
    """A reverse proxy for `upstream` (a scheme, host and port), or a regular HTTPS proxy where that is None.

    `capture` is replaced, and compressed if its name ends in `.zst`. `arguments` go to mitmdump. `warn` hears at once,
    from another thread, of a capture that cannot be written. The other options are those of `ProxyConfig`.
    """

    def __init__(
        self,
        capture: Path,
        upstream: str | None,
        *,
        auth: str = "flag",
        port: int = 0,
        arguments: Sequence[str] = (),
        warn: Callable[[str], None] = lambda message: None,
        model_only: bool = False,
        flag_loopback: bool = False,
        recording: str | None = None,
        proxies: Mapping[str, str] | None = None,
    ) -> None:
        self.capture = capture
        self.port = port
        self.log: deque[str] = deque(maxlen=200)
        # By event: `saved`, `other` (not a model request) and `distrusted` count hosts, `unsaved` counts causes.
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._config = ProxyConfig(str(capture.absolute()), model_only, flag_loopback, recording, dict(proxies or {}))
        self._arguments = [
            *("--mode", f"reverse:{upstream.rstrip('/')}" if upstream else "regular"),
            *("--listen-host", "127.0.0.1", "--listen-port", str(port), "-s", str(addon_script())),
            *("--set", f"footprint_auth={auth}", "--set", "flow_detail=0", "--set", "termlog_verbosity=warn"),
            # A model may think in silence for longer than the default ten minutes.
            *("--set", "tcp_timeout=86400", "--set", "onboarding=false", "--set", "http3=false"),
            *arguments,
        ]
        self._warn = warn
        self._listening = False
        self._started_or_ended = threading.Event()
        self._cleanup = ExitStack()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def ca_certificate(self) -> Path:
        """Of a CA made for this run. Its key is deleted with it at the end."""
        return self._folder / "mitmproxy-ca-cert.pem"

    def __enter__(self) -> Self:
        self.capture.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="footprint-proxy-")))
            self._process = subprocess.Popen(
                [*_MITMDUMP, "--set", f"confdir={self._folder}", *self._arguments],
                env={**os.environ, **self._config.to_environment()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # a Ctrl-C at the terminal is meant for the client
            )
            self._listener = threading.Thread(target=self._listen, daemon=True)
            self._listener.start()
            cleanup.callback(self._stop)
            self._started_or_ended.wait(_START_SECONDS)
            if not self._listening:
                raise FootprintError("\n".join(["The proxy did not start.", *self.log]))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()  # it lets its flows end, then stops; the same happens if we are killed
        try:
            self._process.wait(_STOP_SECONDS if self._listening else 1)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self._process.kill()
            self._process.wait()
            self._listener.join()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for raw in output:
                line = raw.decode(errors="replace").rstrip()
                if line.startswith(MESSAGE_MARK):
                    self._hear(*json.loads(line.removeprefix(MESSAGE_MARK)))
                else:
                    self.log.append(line)
        self._started_or_ended.set()

    def _hear(self, event: str, value: str) -> None:
        if event == "ready":
            self.port, self._listening = int(value), True
            self._started_or_ended.set()
            return
        self.counts[event][value] += 1
        if event == "unsaved" and self.counts[event][value] == 1:
            self._warn(f"{self.capture}: {value}. Traffic is still forwarded, but what does not fit is not recorded.")
