"""All that we rely on in mitmproxy beyond its documented API, and the checks that it still holds.

Reading a capture needs only the error texts, so mitmproxy is imported inside the functions that use it.
"""

from __future__ import annotations

import asyncio
import io
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol

from .credentials import REDACTED
from .pacing import PacedReader
from .values import as_time

if TYPE_CHECKING:
    from mitmproxy.connection import Client, Connection
    from mitmproxy.http import HTTPFlow
    from mitmproxy.master import Master
    from mitmproxy.tls import ClientHello

# Turns a flow into one whose saved form holds no credential.
type Guard = Callable[[HTTPFlow], HTTPFlow]

# Error texts and log lines

_CLIENT_DISCONNECTED = "Client disconnected"
_STREAM_RESET = "stream reset by client ("  # said of either side
_PEER_CLOSED = "peer closed connection"
_GOODBYE = "HTTP/2 connection closed"
_CERTIFICATE_ALERTS = ("unknown ca", "bad certificate", "certificate unknown")
# mitmproxy quotes what it could not parse, and no hook has seen that input: as bytes, as a string after a colon or
# after one of these phrases, or in hexadecimal.
_QUOTED_INPUT = re.compile(
    r"(?<!\w)b['\"].*|(?<=: )['\"].*|[0-9a-f]{32,}"
    r"|((?:[Ii]llegal|[Ii]nvalid|[Uu]nknown|[Uu]nexpected|Bad|surrounded by)[^'\"\n]{0,60}?)b?['\"].*"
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


def is_refusal_of_certificate(error: str) -> bool:
    """Whether a client ended a TLS handshake because of our certificate, and did not merely hang up."""
    return any(alert in error for alert in _CERTIFICATE_ALERTS)


def may_quote_input(record: logging.LogRecord) -> bool:
    return record.name.startswith(("mitmproxy.proxy", "mitmproxy.addons.next_layer"))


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


def delete_ca_key(folder: Path) -> None:
    """Safe once mitmproxy is running, since it reads the key only while it starts."""
    for key_file in folder.glob("mitmproxy-ca.*"):
        key_file.unlink()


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


# Connections

_CONNECTIONS_PER_SERVER = 1000  # mitmproxy allows one client 5, so a sixth stream waits for the end of the first


def allow_parallel_streams(master: Master, client: Client) -> None:
    if handler := _handler(master, client):
        handler.max_conns = defaultdict(lambda: asyncio.Semaphore(_CONNECTIONS_PER_SERVER))


def put_off_idle_timeout(master: Master, client: Client) -> None:
    if handler := _handler(master, client):
        handler.timeout_watchdog.register_activity()


def pace_reading(master: Master, client: Client, source: Connection) -> None:
    if (handler := _handler(master, client)) and (transport := handler.transports.get(source)):
        transport.reader = PacedReader(transport.reader, lambda: _backlog(handler.layer, source == client))


def client_hello(data: bytes) -> ClientHello | None:
    """None until it is whole. Raises ValueError if `data` is something else."""
    from mitmproxy.proxy.layers.tls import parse_client_hello

    return parse_client_hello(data)


def relay_unread(choice: Any, via: tuple[str, tuple[str, int]] | None) -> None:
    """Answers a `next_layer` hook with a plain relay, through the proxy `via` if there is one."""
    from mitmproxy.proxy.layers import TCPLayer
    from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy

    if via:
        choice.context.server.via = via
        choice.layer = (HttpUpstreamProxy.make(choice.context, True) / TCPLayer(choice.context, ignore=True))[0]
    else:
        choice.layer = TCPLayer(choice.context, ignore=True)


async def ask_for_next_layer(master: Master, client: Client) -> None:
    """Brings about the `next_layer` hook for a client that has sent nothing since its CONNECT."""
    from mitmproxy.proxy.events import DataReceived

    if handler := _handler(master, client):
        await handler.server_event(DataReceived(client, b""))


def _handler(master: Master, client: Client) -> Any:
    return master.addons.get("proxyserver").connections.get(client.id)


def _backlog(top_layer: Any, from_client: bool) -> int:
    """The bytes from one side that wait in a connection's layers."""
    size = 0
    for layer in _layers(top_layer):
        size += sum(len(getattr(event, "data", b"")) for event in getattr(layer, "_paused_event_queue", ()))
        http2 = getattr(layer, "h2_conn", None)
        if http2 and http2.config.client_side == from_client:
            size += sum(len(piece.data) for pieces in getattr(http2, "stream_buffers", {}).values() for piece in pieces)
    return size


def _layers(top_layer: Any) -> Iterator[Any]:
    seen, waiting = set(), [top_layer]
    while waiting:
        layer = waiting.pop()
        if layer is None or id(layer) in seen:
            continue
        seen.add(id(layer))
        yield layer
        waiting += [getattr(layer, "layer", None), getattr(layer, "child_layer", None)]
        if hasattr(layer, "connections"):
            waiting += [*layer.connections.values(), *layer.streams.values()]


# HTTP

_INTERIM_REPLY = re.compile(rb"HTTP/1\.[01] 1(?!01)\d\d.*?\n\r?\n", re.DOTALL)


class HeldBody(Protocol):
    """What has arrived of a request's body."""

    def __len__(self) -> int: ...
    def __bytes__(self) -> bytes: ...


def work_round_http_limits(release: Callable[[HTTPFlow, HeldBody], bool]) -> list[str]:
    """Changes mitmproxy's HTTP layer, and returns what could not be changed. `release` is asked after each piece
    of a request's body whether to stream the request from then on."""
    changes: dict[str, Callable[[], None]] = {
        "a large upload is held whole": lambda: _allow_late_streaming(release),
        "an interim reply hangs its request": _skip_interim_replies,
        "a trailer hangs its request": _drop_trailers,
        "a reply of unknown length looks cut to a strict TLS client": _close_tls_properly,
    }
    missed = []
    for limit, change in changes.items():
        try:
            change()
        except (ImportError, AttributeError):
            missed.append(limit)
    return missed


def _allow_late_streaming(release: Callable[[HTTPFlow, HeldBody], bool]) -> None:
    """A hook must choose between holding and streaming before it has seen any of the body."""
    from mitmproxy.proxy.layers.http import HttpStream
    from mitmproxy.proxy.layers.http._events import RequestData

    consume, start_streaming = HttpStream.state_consume_request_body, HttpStream.start_request_stream

    def consume_or_release(stream: Any, event: Any) -> Iterator[Any]:
        yield from consume(stream, event)
        is_holding = stream.client_state == stream.state_consume_request_body and not stream.flow.response
        if is_holding and release(stream.flow, stream.request_body_buf):
            held = bytes(stream.request_body_buf)
            stream.request_body_buf.clear()
            stream.flow.request.stream = True
            yield from start_streaming(stream)
            yield from stream.client_state(RequestData(stream.stream_id, held))

    HttpStream.state_consume_request_body = consume_or_release  # type: ignore[method-assign]


def _skip_interim_replies() -> None:
    """Over HTTP/1, mitmproxy takes a 102 or a 103 for the final reply."""
    from mitmproxy.proxy.layers.http._http1 import Http1Client

    read_headers = Http1Client.read_headers

    def read_final_headers(connection: Any, event: Any) -> Any:
        while interim := _INTERIM_REPLY.match(bytes(connection.buf)):
            connection.buf.maybe_extract_at_most(interim.end())
        return read_headers(connection, event)

    Http1Client.read_headers = read_final_headers  # type: ignore[method-assign, assignment]


def _drop_trailers() -> None:
    """Over HTTP/1, mitmproxy raises on a trailer."""
    from mitmproxy.proxy.layers.http import _http1

    module: Any = _http1
    end_of_message = module.h11.EndOfMessage

    class _ReaderWithoutTrailers(module.ChunkedReader):  # type: ignore[misc]
        def __call__(self, buffer: Any) -> Any:
            event = super().__call__(buffer)
            return end_of_message() if type(event) is end_of_message else event

    module.ChunkedReader = _ReaderWithoutTrailers


def _close_tls_properly() -> None:
    """mitmproxy sends no closing alert, without which git takes the end of such a reply for a fault."""
    from mitmproxy.proxy.layers import tls

    module: Any = tls
    send_close, send_pending, tls_error = tls.ClientTLSLayer.send_close, tls.TLSLayer.tls_interact, module.SSL.Error

    def send_alert_and_close(layer: Any, command: Any) -> Iterator[Any]:
        if layer.tls:
            with suppress(tls_error):
                layer.tls.shutdown()
            yield from send_pending(layer)
        yield from send_close(layer, command)

    module.ClientTLSLayer.send_close = send_alert_and_close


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
