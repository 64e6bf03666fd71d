"""Each check of mitmproxy's internals, against the real mitmproxy and against one that has changed."""

import asyncio
import subprocess
import sys
from collections.abc import Sequence

import pytest
from mitmproxy import addonmanager, flow, http, io, log
from mitmproxy.addons import dumper, save, savehar
from mitmproxy.net.http import http1
from mitmproxy.proxy.layers.http import _http1
from mitmproxy.test import taddons

from agent_footprint.live.guard import guarded
from agent_footprint.wire import mitmproxy_internals
from tests.support.live import Mitmdump


def faults():
    async def check():
        with taddons.context(save.Save(), savehar.SaveHar()) as context:
            context.options.add_option("footprint_keep_header", Sequence[str], [], "")
            handler = context.master._legacy_log_events
            try:
                return mitmproxy_internals.redaction_faults(context.master, guarded)
            finally:
                handler.uninstall()

    return asyncio.run(check())


def trigger_backwards(manager, event):
    for addon in reversed(manager.chain):
        manager.invoke_addon_sync(addon, event)


def save_without_asking_the_flow(writer, saved):
    io.tnetstring.dump(http.HTTPFlow.get_state(saved), writer.fo)


def export_without_entries(exporter, flows):
    return [dict(exported.request.headers) for exported in flows]


def quote_plainly(lines):
    raise ValueError(f"Cannot read {lines[-1].decode()}")


def test_this_mitmproxy_passes():
    assert (faults(), mitmproxy_internals.reworded_errors()) == ([], [])


@pytest.mark.parametrize(
    ("owner", "name", "changed", "fault"),
    [
        (addonmanager.AddonManager, "trigger", trigger_backwards, "order of its hooks"),
        (io.FilteredFlowWriter, "add", save_without_asking_the_flow, "a saved flow keeps"),
        (flow.Flow, "revert", lambda self: self.set_state(self._snapshot), "backup"),
        (dumper.Dumper, "error", lambda self, failed: self.echo(failed.request.url), "prints flows"),
        (savehar.SaveHar, "make_har", export_without_entries, "HAR export"),
        (save.Save, "websocket_end", None, "WebSocket"),
        (log, "MitmLogHandler", type("Elsewhere", (), {}), "log cannot be filtered"),
        (http1, "read_request_head", quote_plainly, "quote a request"),
    ],
)
def test_each_change_is_found(monkeypatch, owner, name, changed, fault):
    monkeypatch.setattr(owner, name, changed)
    [found] = faults()
    assert fault in found


def test_a_reworded_error_is_found(monkeypatch):
    monkeypatch.setattr(_http1.Http1Connection, "wait", lambda self, event: "The client went away.")
    assert mitmproxy_internals.reworded_errors() == ["Client disconnected"]


def test_mitmdump_does_not_start_when_a_check_fails(tmp_path):
    change = "from mitmproxy.addons.savehar import SaveHar\ndel SaveHar.flow_entry"
    proxy = Mitmdump(tmp_path, "http://127.0.0.1:9", before=change).start()
    try:
        assert proxy.process.wait(90) == 1
    finally:
        proxy.process.kill()
    assert "will not record" in proxy.log
    assert "a HAR export keeps its credentials" in proxy.log
    assert "listening" not in proxy.log
    assert "Traceback" not in proxy.log


def test_reading_a_flow_s_state_does_not_import_mitmproxy():
    source = "import sys, agent_footprint.wire.flows; sys.exit('mitmproxy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", source]).returncode == 0
