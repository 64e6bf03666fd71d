"""A short visit to a server, to learn whether a client's connection to it can be opened or must be left alone."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import Enum

from .routing import NextProxy

_VISIT_SECONDS = 5
_LEAST_WAIT_SECONDS = 0.02


class ServerTls(Enum):
    """What became of a TLS handshake with a server."""

    HTTP1 = "verified, and it does not speak HTTP/2"
    HTTP2 = "verified, and it speaks HTTP/2"
    REFUSED = "we do not trust its certificate, or it wants one of the client"
    UNREACHABLE = "it gave no answer"


class Scout:
    """Visits servers by the route, and with the trust, that the proxy itself would use."""

    def __init__(self, ca_file: str | None, ca_folder: str | None) -> None:
        self._context = _verifying_context(ca_file, ca_folder)
        self._context.set_alpn_protocols(["h2", "http/1.1"])
        self._trust = (ca_file, ca_folder)

    async def shake_hands(self, host: str, port: int, name: str, via: NextProxy | None) -> ServerTls:
        """`name` is the one that the certificate must have."""
        try:
            async with self._connect(host, port, via) as (reader, writer):
                started = time.monotonic()
                await writer.start_tls(self._context, server_hostname=name)
                speaks_http2 = writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
                # Under TLS 1.3, a server that wants a client certificate says so one round trip later.
                with suppress(TimeoutError):
                    await asyncio.wait_for(reader.read(1), max(time.monotonic() - started, _LEAST_WAIT_SECONDS))
        except ssl.SSLEOFError:
            return ServerTls.UNREACHABLE
        except ssl.SSLError:
            return ServerTls.REFUSED
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            return ServerTls.UNREACHABLE
        return ServerTls.HTTP2 if speaks_http2 else ServerTls.HTTP1

    async def is_greeted(self, host: str, port: int, via: NextProxy | None) -> bool:
        """Whether the server speaks first, as one for mail or a database does."""
        try:
            async with self._connect(host, port, via) as (reader, _):
                return bool(await reader.read(1))
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            return False

    @asynccontextmanager
    async def _connect(
        self, host: str, port: int, via: NextProxy | None
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        async with asyncio.timeout(_VISIT_SECONDS):
            reader, writer = await asyncio.open_connection(*(via.address if via else (host, port)))
            try:
                if via:
                    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
                    await self._open_tunnel(reader, writer, authority, via)
                yield reader, writer
            finally:
                writer.close()

    async def _open_tunnel(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, authority: str, via: NextProxy
    ) -> None:
        if via.scheme == "https":
            await writer.start_tls(_verifying_context(*self._trust), server_hostname=via.address[0])
        login = f"Proxy-Authorization: {via.login}\r\n" if via.login else ""
        writer.write(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{login}\r\n".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        if not answer.partition(b" ")[2].startswith(b"2"):
            raise ConnectionRefusedError


def _verifying_context(ca_file: str | None, ca_folder: str | None) -> ssl.SSLContext:
    # Not `create_default_context`, which is stricter than mitmproxy about the form of a certificate.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    if ca_file or ca_folder:
        context.load_verify_locations(ca_file, ca_folder)
    else:
        context.load_default_certs()
    return context
