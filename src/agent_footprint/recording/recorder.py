"""One recording: the capture file, the proxy, and the client pointed at it."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ..clients.base.upstream import Upstream
from ..clients.codex.launcher import CodexLauncher
from ..clients.recordings import recognise
from ..errors import FootprintError
from ..harness.proxy import Proxy
from ..isolation.processes import interruption
from ..live.routing import is_loopback
from ..phrases import some_of
from . import foreground, network


class Recorder:
    """Runs `footprint record` once. `say` takes the messages for the user."""

    def __init__(
        self, capture: Path, upstream: Upstream | None, argv: Sequence[str], say: Callable[[str], None]
    ) -> None:
        if argv and not shutil.which(argv[0]):
            if argv[0] != CodexLauncher.name:
                raise FootprintError(f"cannot start {argv[0]}: no such program")
            argv = [CodexLauncher().binary, *argv[1:]]  # the one from PyPI puts no command on PATH
        self.capture = capture
        self._upstream = upstream
        self._client = recognise(argv, os.environ)
        self._reverse = upstream if upstream and not self._client.keeps_base_url(upstream) else None
        self._say = say
        self.requests = 0  # the model requests that were saved

    def run(
        self,
        *,
        port: int,
        auth: str | None,
        force: bool,
        kept_headers: Sequence[str] = (),
        on_start: Callable[[], None] | None = None,
    ) -> int:
        """Records until the client ends, or without one until Ctrl-C. Returns the client's exit code.

        `on_start` is called once the capture has been emptied, and before the client starts.
        """
        with tempfile.TemporaryDirectory(prefix="footprint-record-") as name:
            folder = Path(name)
            proxy = self._proxy(folder, port, auth, kept_headers)
            _prepare(self.capture, force)
            with proxy:
                self._point(proxy, folder)
                if on_start:
                    on_start()
                code = self._run_client(folder) if self._client.argv else self._serve(proxy)
                died = not proxy.running
        self.requests = proxy.counts["saved"].total()
        self._report_restoring(proxy)
        if hosts := proxy.counts["relayed"]:
            self._say(
                f"Traffic to {some_of(hosts)} was passed on unread, because the proxy could not verify the server or "
                "the client refused the proxy's certificate. To record a model there, name its CA in SSL_CERT_FILE."
            )
        if died:
            self._say("\n".join(["The proxy ended early. The capture holds what had finished by then.", *proxy.log]))
        if unsaved := proxy.counts["unsaved"].total():
            self._say(f"Exchanges that could not be written to {self.capture}: {unsaved}.")
        elif not self.requests:
            causes = self._likely_causes(proxy, code)
            self._say("\n  - ".join(["No model request arrived. Likely causes:", *causes]))
        return code

    def _report_restoring(self, proxy: Proxy) -> None:
        """Once more, since a client that fills the screen will have covered the first warning."""
        if proxy.counts["restored"]:
            self.capture = proxy.capture
            self._say(f"The capture had to be written again during the recording. It is {self.capture}.")

    def _proxy(self, folder: Path, port: int, auth: str | None, kept_headers: Sequence[str]) -> Proxy:
        environment = self._client.environment
        local = self._reverse is not None and is_loopback(self._reverse.host)
        arguments = network.upstream_trust(environment, folder)
        for name in kept_headers:
            arguments += ["--set", f"footprint_keep_header={name}"]
        return Proxy(
            self.capture,
            self._reverse.origin if self._reverse else None,
            auth=auth or "allow",
            flag_loopback=auth is None,
            port=port,
            arguments=arguments,
            proxies=None if local else network.existing_proxies(environment),
            # An HTTPS proxy also sees logins and token refreshes, whose bodies are secrets.
            model_only=self._reverse is None,
            recording=self._describe(),
            scratch=[folder],
            warn=self._say,
        )

    def _describe(self) -> str:
        if self._reverse is None:
            return "HTTPS proxy"
        settings = (f"{name}={value}" for name, value in self._client.compensation(self._reverse).items())
        return ", ".join(["reverse proxy", *settings])

    def _point(self, proxy: Proxy, folder: Path) -> None:
        client = self._client
        if self._upstream:
            client.aim(proxy.url if self._reverse else self._upstream.origin, self._upstream)
        if self._reverse:
            client.variables |= network.direct_to_loopback(client.environment) | client.compensation(self._reverse)
        else:
            client.variables |= network.through_proxy(proxy.url)
            client.variables |= network.client_trust(client.environment, proxy.ca_certificate, folder)

    def _run_client(self, folder: Path) -> int:
        return foreground.run(self._client.command(folder), {**os.environ, **self._client.variables})

    def _serve(self, proxy: Proxy) -> int:
        exports = [f"  export {name}={shlex.quote(value)}" for name, value in self._client.variables.items()]
        if self._reverse:
            base_url = proxy.url + self._reverse.base_path(None, versioned=True)
            exports.append(f"  # Codex ignores these. Give it: -c openai_base_url={base_url}")
        with interruption() as interrupted:
            opening = f"Recording to {self.capture} at {proxy.url} until Ctrl-C. In the client's shell:"
            self._say("\n".join([opening, *exports]))
            while not interrupted.wait(0.2):
                if not proxy.running:
                    return 1
        return 0

    def _likely_causes(self, proxy: Proxy, code: int) -> list[str]:
        causes = []
        if code and self._client.argv:
            causes.append(f"the client ended with code {code} before it asked a model (is it logged in?)")
        if hosts := proxy.counts["distrusted"]:
            causes.append(f"the client did not trust the proxy's certificate for {some_of(hosts)}")
        if hosts := proxy.counts["other"]:
            causes.append(f"the requests that did arrive, for {some_of(hosts)}, were in no known model API")
        if not self._client.argv:
            return [*causes, "no client was started with the variables above"]
        ignored = "the client ignores the base URL that it was given; without --upstream, record is an HTTPS proxy"
        return [*causes, ignored if self._reverse else self._client.proxy_hint, "the client was given nothing to do"]


def _prepare(capture: Path, force: bool) -> None:
    """Makes sure that the capture can be written, and by its owner alone. The proxy empties it once it has started."""
    if capture.suffix.lower() in (".gz", ".har"):
        raise FootprintError(f"{capture}: record writes .flow or .flow.zst")
    if capture.is_file() and capture.stat().st_size and not force:
        raise FootprintError(f"{capture} exists. Choose another name, or replace it with --force.")
    capture.parent.mkdir(parents=True, exist_ok=True)
    os.close(os.open(capture, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
    if capture.is_file():
        capture.chmod(0o600)
