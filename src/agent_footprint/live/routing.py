"""Sends requests on through the proxy that the user had before ours."""

import base64
import ipaddress
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from mitmproxy import http
from mitmproxy.net.http.url import hostport


def is_loopback(host: str) -> bool:
    host = host.strip("[]").rstrip(".").lower()
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_exempt(host: str, port: int, no_proxy: str) -> bool:
    """NO_PROXY as most clients read it: `*`, domains with their subdomains, `host:port` and address ranges."""
    host = host.lower()
    for entry in no_proxy.lower().replace(",", " ").split():
        name = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        if entry == "*" or host == name or host.endswith(f".{name}") or _in_network(host, name):
            return True
    return False


def _in_network(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


@dataclass(frozen=True)
class NextProxy:
    """The proxy that the user had before ours."""

    scheme: Literal["http", "https"]
    address: tuple[str, int]
    login: str | None = field(repr=False)  # the value of Proxy-Authorization

    @classmethod
    def parse(cls, url: str) -> Self:
        parts, login = urlsplit(url), None
        if parts.username:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            login = f"Basic {base64.b64encode(pair.encode()).decode()}"
        if parts.scheme == "https":
            return cls("https", (parts.hostname or "", parts.port or 443), login)
        return cls("http", (parts.hostname or "", parts.port or 80), login)

    def authorize(self, request: http.Request) -> None:
        if self.login:
            request.headers["Proxy-Authorization"] = self.login


class Router:
    """Chooses, for each request, between the user's proxy and a direct connection."""

    def __init__(self, proxies: dict[str, str]) -> None:
        self._exempt = proxies.get("no", "")
        self._proxies = {scheme: NextProxy.parse(url) for scheme, url in proxies.items() if scheme != "no"}
        self._destinations: dict[str, tuple[str, int]] = {}

    def next_proxy(self, scheme: str, host: str, port: int) -> NextProxy | None:
        return None if is_exempt(host, port, self._exempt) else self._proxies.get(scheme)

    def route(self, flow: http.HTTPFlow) -> None:
        """For a request that is about to leave."""
        if not self._proxies:
            return
        request = flow.request
        proxy = self.next_proxy(request.scheme, request.host, request.port)
        if proxy is None:
            flow.server_conn.via = None
        elif request.scheme == "https" or proxy.scheme == "https" or "upgrade" in request.headers:
            flow.server_conn.via = (proxy.scheme, proxy.address)
        else:
            # Many proxies refuse a tunnel to port 80, so plain HTTP goes to them with its whole URL.
            flow.server_conn.via = None
            self._destinations[flow.id] = (request.host, request.port)
            request.authority = hostport(request.scheme, request.host, request.port)
            request.data.host, request.data.port = proxy.address
            proxy.authorize(request)

    def restore(self, flow: http.HTTPFlow) -> None:
        """Puts back the real destination, once the request has left."""
        if destination := self._destinations.pop(flow.id, None):
            flow.request.data.host, flow.request.data.port = destination
            flow.request.authority = ""

    def authorize_tunnel(self, connect: http.HTTPFlow) -> None:
        for proxy in self._proxies.values():
            if proxy.address == connect.server_conn.address:
                proxy.authorize(connect.request)
