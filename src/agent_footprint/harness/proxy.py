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
from functools import partial
from pathlib import Path
from typing import Any, Self

from ..errors import FootprintError
from ..live.config import MESSAGE_MARK, ProxyConfig
from ..live.kept_file import claim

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
    from another thread, of a capture that cannot be written or had to be restored, after which `capture` may be
    another path. The other options are those of `ProxyConfig`.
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
        scratch: Sequence[Path] = (),
    ) -> None:
        self.capture = capture
        self.port = port
        self.log: deque[str] = deque(maxlen=200)
        # By event: `saved`, `other` (not a model request), `distrusted` and `relayed` (TLS that was not opened)
        # count hosts; `unsaved` and `lost` count causes; `restored` counts messages.
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._config = partial(
            ProxyConfig,
            str(capture.absolute()),
            model_only=model_only,
            flag_loopback=flag_loopback,
            recording=recording,
            proxies=dict(proxies or {}),
        )
        self._scratch = scratch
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
            descriptor = self._claim_capture()
            config = self._config(descriptor, scratch=[str(folder) for folder in (self._folder, *self._scratch)])
            self._process = subprocess.Popen(
                [*_MITMDUMP, "--set", f"confdir={self._folder}", *self._arguments],
                env={**os.environ, **config.to_environment()},
                pass_fds=[descriptor],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # a Ctrl-C at the terminal is meant for the client
            )
            os.close(descriptor)  # the proxy holds the lock from here on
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

    def _claim_capture(self) -> int:
        try:
            return claim(self.capture)
        except BlockingIOError:
            raise FootprintError(
                f"{self.capture} is being written by another recording. Choose another name."
            ) from None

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

    def _hear(self, event: str, value: Any) -> None:
        if event == "ready":
            self.port, self._listening = value, True
            self._started_or_ended.set()
            return
        if event == "restored":
            value, path = value  # the message, and where the capture is now
            self.capture = Path(path)
        self.counts[event][value] += 1
        if self.counts[event][value] > 1:
            return  # each warning is given once
        if event == "restored":
            self._warn(value)
        elif event == "lost":
            self._warn(f"{self.capture} was lost during the recording, and could not be written again: {value}.")
        elif event == "unsaved":
            self._warn(f"{self.capture}: {value}. Traffic is still forwarded, but what does not fit is not recorded.")
