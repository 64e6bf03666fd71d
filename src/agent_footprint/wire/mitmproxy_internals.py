"""All that we rely on in mitmproxy beyond its documented API, and the checks that it still holds.

Reading a capture needs only the error texts, so mitmproxy is imported inside the functions that use it.
"""

from __future__ import annotations

import io
import json
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .credentials import REDACTED
from .values import as_time

if TYPE_CHECKING:
    from mitmproxy.http import HTTPFlow
    from mitmproxy.master import Master

# Turns a flow into one whose saved form holds no credential.
type Guard = Callable[[HTTPFlow], HTTPFlow]

# Error texts and log lines

_CLIENT_DISCONNECTED = "Client disconnected"
_STREAM_RESET = "stream reset by client ("  # said of either side
_PEER_CLOSED = "peer closed connection"
_GOODBYE = "HTTP/2 connection closed"
# mitmproxy quotes what it could not parse, and no hook has seen that request.
_QUOTED_INPUT = re.compile(
    r"((?:Bad HTTP request line|Invalid header line|[Ii]llegal (?:header|character)|invalid header"
    r"|surrounded by whitespace|unexpected server response)[^'\"\n]{0,40}?)b?['\"].*"
)


def is_cancel(error: str) -> bool:
    """Whether `error` is an HTTP/2 reset of the kind that only a client sends."""
    return error.startswith(f"{_STREAM_RESET}CANCEL")


def client_left(error: str, state: Mapping[str, Any]) -> bool:
    """Whether the client ended the saved flow that has this error text and this state."""
    if error.startswith(_CLIENT_DISCONNECTED) or is_cancel(error):
        return True
    if not error.startswith((_PEER_CLOSED, _GOODBYE)) or "message body" in error:
        return False
    # Over HTTP/2 the words are the same for both sides, so see which connection ended first.
    client_end = as_time(state["client_conn"].get("timestamp_end"))
    server_end = as_time(state["server_conn"].get("timestamp_end"))
    return server_end is None or (client_end is not None and client_end <= server_end)


def without_quoted_input(message: str) -> str:
    return _QUOTED_INPUT.sub(rf"\1{REDACTED}", message)


def is_streaming_notice(message: str) -> bool:
    return message.startswith(("Streaming response from", "Streaming request to"))


# The hook chain


def add_to_chain(master: Master, *, first: Sequence[Any], before_save: Sequence[Any], last: Sequence[Any]) -> None:
    """Scripts share one place in the chain and one exception guard, so a script alone can neither see what its
    neighbours change nor be sure to run before a flow is saved. Addons at the top level can."""
    manager = master.addons
    for addon in (*first, *before_save, *last):
        manager.lookup[addon.name] = addon
    at = manager.chain.index(manager.get("save"))
    manager.chain = [*first, *manager.chain[:at], *before_save, *manager.chain[at:], *last]


def listening_port(master: Master) -> int:
    return int(master.addons.get("proxyserver").listen_addrs()[0][1])


# What mitmproxy saves and prints


def keep_backup(flow: HTTPFlow, state: Any) -> None:
    """Makes `state` what `flow.revert()` restores, unless the flow has a backup already."""
    flow._backup = flow._backup or state


def drop_backup(flow: HTTPFlow) -> None:
    flow._backup = None


def save_now(master: Master, socket_flow: HTTPFlow) -> None:
    """Hands a WebSocket flow to mitmproxy's writers and its UI, as if its socket had closed."""
    for name in ("save", "savehar"):
        master.addons.get(name).websocket_end(socket_flow)
    if view := master.addons.get("view"):
        view.add([socket_flow])


def guard_writers(master: Master, guard: Guard, log_filter: logging.Filter) -> None:
    """Covers the log, and the two writers that read a flow's attributes and not its state."""
    for handler in logging.getLogger().handlers:
        handler.addFilter(log_filter)
    for name, method in (("dumper", "echo_flow"), ("savehar", "flow_entry")):
        if addon := master.addons.get(name):
            _feed_redacted_copies(addon, method, guard)


def _feed_redacted_copies(addon: Any, method: str, guard: Guard) -> None:
    write = getattr(addon, method)

    def write_copy(flow: HTTPFlow, *rest: Any) -> Any:
        # The response cannot be redacted in place: its Set-Cookie may not have reached the client yet.
        return write(flow.from_state(guard(flow).get_state()), *rest)

    setattr(addon, method, write_copy)


# The checks at start-up

_SAMPLE_KEY = "sample-key-for-the-check"


def redaction_faults(master: Master, guard: Guard) -> list[str]:
    """Each way in which this mitmproxy could write a credential, or lose an exchange, behind our back."""
    checks: dict[str, Callable[[], bool]] = {
        "the order of its hooks cannot be set": lambda: _chain_sets_the_order(master),
        "a saved flow keeps its credentials": lambda: _saved_flow_is_redacted(guard),
        "a flow's backup is kept in another place": lambda: _backup_is_ours(guard),
        "it prints flows in another way": lambda: _dumper_prints_through_one_method(guard),
        "a HAR export keeps its credentials": lambda: _har_is_redacted(guard),
        "a WebSocket cannot be saved while it is open": lambda: _writers_take_sockets(master),
        "its log cannot be filtered": _log_goes_through_the_root,
        "its errors quote a request in another way": _quotes_are_removed,
    }
    return [fault for fault, check in checks.items() if not _holds(check)]


def reworded_errors() -> list[str]:
    """The error texts that we know a client's hang-up by, and that this mitmproxy no longer has."""
    texts = (_CLIENT_DISCONNECTED, _STREAM_RESET, _PEER_CLOSED, _GOODBYE)
    try:
        from mitmproxy.proxy.layers.http._http1 import Http1Connection
        from mitmproxy.proxy.layers.http._http2 import Http2Connection

        methods = (Http1Connection.wait, Http2Connection.handle_h2_event, Http2Connection._handle_event)
    except (ImportError, AttributeError):
        return list(texts)
    constants = repr([method.__code__.co_consts for method in methods])
    return [text for text in texts if text not in constants]


def _holds(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # a changed internal can fail in any way
        return False


def _sample_flow() -> HTTPFlow:
    from mitmproxy import connection, http

    client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2), timestamp_start=1)
    flow = http.HTTPFlow(client, connection.Server(address=("host", 80)))
    flow.request = http.Request.make(
        "POST", f"http://host/?key={_SAMPLE_KEY}", b"", [(b"x-api-key", _SAMPLE_KEY.encode())]
    )
    flow.response = http.Response.make(200, b"", {"set-cookie": f"id={_SAMPLE_KEY}"})
    return flow


def _chain_sets_the_order(master: Master) -> bool:
    from mitmproxy.hooks import UpdateHook

    manager, chain = master.addons, master.addons.chain
    called: list[str] = []
    manager.chain = [
        SimpleNamespace(update=lambda flows: called.append("first")),
        SimpleNamespace(update=lambda flows: called.append("second")),
    ]
    try:
        manager.trigger(UpdateHook([]))
    finally:
        manager.chain = chain
    return called == ["first", "second"] and manager.get("save") in chain and isinstance(manager.lookup, dict)


def _saved_flow_is_redacted(guard: Guard) -> bool:
    from mitmproxy.io import FilteredFlowWriter, FlowWriter

    flow, file = guard(_sample_flow()), io.BytesIO()
    flow.backup()
    FlowWriter(file).add(flow)
    FilteredFlowWriter(file, None).add(flow)
    return b"x-api-key" in file.getvalue() and _SAMPLE_KEY.encode() not in file.getvalue()


def _backup_is_ours(guard: Guard) -> bool:
    flow = guard(_sample_flow())
    flow.backup()
    flow.request.headers.clear()
    flow.revert()
    restored = flow.request.headers.get("x-api-key") == _SAMPLE_KEY
    flow.backup()
    drop_backup(flow)
    flow.request.headers.clear()
    flow.revert()
    return restored and not flow.request.headers


def _dumper_prints_through_one_method(guard: Guard) -> bool:
    from mitmproxy.addons.dumper import Dumper

    screen = io.StringIO()
    printed: list[HTTPFlow] = []
    dumper: Any = Dumper(screen)
    dumper.match = lambda flow: True
    dumper.echo_flow = printed.append
    _feed_redacted_copies(dumper, "echo_flow", guard)
    for hook in (dumper.response, dumper.error, dumper.http_connect_error):
        hook(_sample_flow())
    return len(printed) == 3 and not screen.getvalue() and _SAMPLE_KEY not in repr(printed[0].get_state())


def _har_is_redacted(guard: Guard) -> bool:
    from mitmproxy.addons.savehar import SaveHar

    exporter = SaveHar()
    _feed_redacted_copies(exporter, "flow_entry", guard)
    har = json.dumps(exporter.make_har([_sample_flow()]))
    return "x-api-key" in har and _SAMPLE_KEY not in har


def _writers_take_sockets(master: Master) -> bool:
    return all(callable(master.addons.get(name).websocket_end) for name in ("save", "savehar"))


def _log_goes_through_the_root() -> bool:
    from mitmproxy.log import MitmLogHandler

    return any(isinstance(handler, MitmLogHandler) for handler in logging.getLogger().handlers)


def _quotes_are_removed() -> bool:
    from mitmproxy.net.http import http1

    key = _SAMPLE_KEY.encode()
    for head in ([b"GET /%s two HTTP/1.1" % key], [b"GET / HTTP/1.1", b"Authorization Bearer " + key]):
        try:
            http1.read_request_head(head)
        except ValueError as error:
            if _SAMPLE_KEY in without_quoted_input(str(error)):
                return False
    return True
