"""Decides, for each CONNECT, between opening the connection and relaying its bytes unread.

What the proxy cannot open without breaking it is relayed: a protocol other than HTTP, a server whose certificate it
cannot verify, and a client that has refused the proxy's certificate. The client then does its own verifying.
"""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from mitmproxy import connection, ctx, exceptions, http, tcp, tls

from ..wire import mitmproxy_internals
from .routing import Router
from .scouting import Scout, ServerTls

_SILENCE_SECONDS = 0.3  # after which a client may be waiting for the server to speak
_TLS_RECORD = b"\x16"
_HTTP_PROTOCOLS = {b"h2", b"http/1.1", b"http/1.0"}
_REQUEST_LINE = re.compile(rb"[A-Z-]+ \S+ HTTP/1\.[01]\r?\n")
_METHODS = (b"GET /", b"POST /", b"PUT /", b"PATCH /", b"DELETE /", b"HEAD /", b"OPTIONS /")

type Server = tuple[str, int, str]  # its host, its port, and the name that its certificate must have


class TunnelHooks:
    """An addon that goes before mitmproxy's own choice of a protocol. `report` hears of each host relayed over TLS."""

    name = "footprint-tunnels"

    def __init__(self, router: Router, report: Callable[[str], None]) -> None:
        self._router = router
        self._report = report
        self._undecided: dict[str, asyncio.Task[None]] = {}  # by client: the wait for a server's greeting
        self._visits: dict[Server, asyncio.Task[ServerTls]] = {}
        self._programs: dict[str, tuple[Any, ...]] = {}  # by client: the server, and how the client says hello
        self._refusing: set[tuple[Any, ...]] = set()
        self.model_hosts: set[str] = set()

    def running(self) -> None:
        options = ctx.options
        self._scout = Scout(options.ssl_verify_upstream_trusted_ca, options.ssl_verify_upstream_trusted_confdir)

    def http_connected(self, flow: http.HTTPFlow) -> None:
        if ctx.options.footprint_auth != "block":  # which must see every request
            self._undecided[flow.client_conn.id] = asyncio.create_task(self._await_greeting(flow))

    async def next_layer(self, choice: Any) -> None:
        client, data = choice.context.client, choice.data_client()
        if client.id not in self._undecided:
            return
        host, port = choice.context.server.address[:2]
        if data.startswith(_TLS_RECORD):
            relay = await self._must_relay_tls(client, host, port, data)
        elif data and _is_start_of_request_line(data):
            raise exceptions.AddonHalt  # mitmproxy asks again when more has come
        else:
            relay = not _REQUEST_LINE.match(data)
        self._stop_waiting(client)
        if relay:
            via = self._router.next_proxy("https", host, port)
            mitmproxy_internals.relay_unread(choice, (via.scheme, via.address) if via else None)

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        client, server = data.context.client, data.context.server
        if not client.sni and server.address:
            # Through a proxy, npm checks the certificate of an IP address against this name, so ours gets both.
            client.sni, server.sni = "localhost", server.address[0]

    def tls_failed_client(self, data: tls.TlsData) -> None:
        if mitmproxy_internals.is_refusal_of_certificate(data.conn.error or "") and data.conn.id in self._programs:
            self._refusing.add(self._programs[data.conn.id])

    def tls_failed_server(self, data: tls.TlsData) -> None:
        # The server has changed its certificate since our visit.
        address = data.context.server.address
        self._visits = {server: visit for server, visit in self._visits.items() if server[:2] != address}

    def tcp_message(self, flow: tcp.TCPFlow) -> None:
        del flow.messages[:-1]  # mitmproxy would keep all that passes after an upgrade

    def client_disconnected(self, client: connection.Client) -> None:
        self._stop_waiting(client)
        self._programs.pop(client.id, None)

    async def _must_relay_tls(self, client: connection.Client, host: str, port: int, data: bytes) -> bool:
        try:
            hello = mitmproxy_internals.client_hello(data)
        except ValueError:
            return True
        if hello is None:
            raise exceptions.AddonHalt
        self._stop_waiting(client)
        offers = hello.alpn_protocols
        if offers and _HTTP_PROTOCOLS.isdisjoint(offers):
            return True
        server = (host, port, hello.sni or host)
        program = self._programs[client.id] = (server, *offers, *hello.cipher_suites)
        found = await self._visit(server)
        if found is ServerTls.REFUSED or (program in self._refusing and host not in self.model_hosts):
            self._report(f"{host}:{port}")
            return True
        if found is ServerTls.HTTP1 and b"http/1.1" in offers:
            client.alpn = b"http/1.1"  # as the server would have chosen
        return False

    async def _visit(self, server: Server) -> ServerTls:
        """One visit serves all connections to a server that we can verify. Any other is visited again."""
        if server not in self._visits:
            host, port, name = server
            via = self._router.next_proxy("https", host, port)
            self._visits[server] = asyncio.create_task(self._scout.shake_hands(host, port, name, via))
        found = await self._visits[server]
        if found in (ServerTls.REFUSED, ServerTls.UNREACHABLE):
            self._visits.pop(server, None)
        return found

    async def _await_greeting(self, connect: http.HTTPFlow) -> None:
        host, port = connect.request.host, connect.request.port
        await asyncio.sleep(_SILENCE_SECONDS)
        if await self._scout.is_greeted(host, port, self._router.next_proxy("https", host, port)):
            await asyncio.shield(mitmproxy_internals.ask_for_next_layer(ctx.master, connect.client_conn))

    def _stop_waiting(self, client: connection.Client) -> None:
        if waiting := self._undecided.pop(client.id, None):
            waiting.cancel()


def _is_start_of_request_line(data: bytes) -> bool:
    return b"\n" not in data and any(data.startswith(method) or method.startswith(data) for method in _METHODS)
