"""What the addon also does in a mitmdump that `harness.proxy` started: it writes the capture itself, reports to
its parent on standard output, and stops when standard input closes."""

import asyncio
import json
import os
import shutil
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mitmproxy import ctx, http, tls
from mitmproxy.io import tnetstring

from ..wire import mitmproxy_internals
from .config import MESSAGE_MARK, ProxyConfig
from .kept_file import KeptFile
from .observer import FlowObserver
from .routing import Router
from .tunnels import TunnelHooks
from .writer import CaptureWriter

_GRACE_SECONDS = 3


class ManagedHooks:
    """The last addon in the chain of a mitmdump that we started."""

    name = "footprint-managed"

    def __init__(self, observer: FlowObserver, config: ProxyConfig) -> None:
        self._observer = observer
        self._config = config
        self._router = Router(config.proxies)
        self._file: KeptFile | None = None
        self.tunnels = TunnelHooks(self._router, partial(_tell, "relayed"))

    def running(self) -> None:
        mitmproxy_internals.delete_ca_key(Path(ctx.options.confdir))  # now, so that no way of ending can leave it
        # Not before: a start that fails, on a busy port say, must leave an old capture as it was.
        self._file = KeptFile(Path(self._config.capture), self._config.capture_descriptor, self._tell_of_restoring)
        self._writer = CaptureWriter(self._file)
        self._observer.on_finish = self._save
        self._observer.before_release = self._router.route
        threading.Thread(target=self._await_parent, args=[asyncio.get_running_loop()], daemon=True).start()
        _tell("ready", mitmproxy_internals.listening_port(ctx.master))

    def request(self, flow: http.HTTPFlow) -> None:
        if not flow.response and not flow.request.stream:
            self._router.route(flow)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        self._router.restore(flow)

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        self._router.authorize_tunnel(flow)

    def tls_failed_client(self, data: tls.TlsData) -> None:
        _tell("distrusted", (data.context.server.address or ["?"])[0])

    def done(self) -> None:
        try:
            if self._file:
                self._file.restore()
        except OSError as error:
            _tell("lost", error.strerror)
        for folder in self._config.scratch:
            shutil.rmtree(folder, ignore_errors=True)

    def _tell_of_restoring(self, message: str) -> None:
        assert self._file
        _tell("restored", [message, str(self._file.path)])

    def _save(self, flow: http.HTTPFlow, is_model: bool) -> None:
        self._router.restore(flow)
        if is_model or not self._config.model_only:
            try:
                self._writer.append(tnetstring.dumps(flow.get_state()))
            except OSError as error:
                _tell("unsaved", error.strerror)
                return
        elif flow.error and not flow.response and flow.killable:
            flow.kill()  # to a script that waits for a server to come up, a 502 of ours would look like its answer
        if is_model:
            self.tunnels.model_hosts.add(flow.request.host)
        _tell("saved" if is_model else "other", flow.request.pretty_host)

    def _await_parent(self, loop: asyncio.AbstractEventLoop) -> None:
        while os.read(0, 1024):
            pass
        asyncio.run_coroutine_threadsafe(self._drain_and_stop(), loop)

    async def _drain_and_stop(self) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._observer.busy and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        ctx.master.shutdown()


def _tell(event: str, value: Any) -> None:
    with suppress(OSError):  # the parent was killed, and the other exchanges must still be saved
        print(MESSAGE_MARK + json.dumps([event, value]), flush=True)
