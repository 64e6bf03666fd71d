"""Sends requests on through the proxy that the user had before ours."""

import base64
import ipaddress
from urllib.parse import SplitResult, unquote, urlsplit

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


class Router:
    """Chooses, for each request, between the user's proxy and a direct connection."""

    def __init__(self, proxies: dict[str, str]) -> None:
        self._exempt = proxies.get("no", "")
        self._proxies = {scheme: urlsplit(url) for scheme, url in proxies.items() if scheme != "no"}
        self._destinations: dict[str, tuple[str, int]] = {}

    def route(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        proxy = self._proxies.get(request.scheme)
        if proxy is None or is_exempt(request.host, request.port, self._exempt):
            flow.server_conn.via = None
        elif request.scheme == "https" or proxy.scheme == "https" or "upgrade" in request.headers:
            flow.server_conn.via = ("https" if proxy.scheme == "https" else "http", _address(proxy))
        else:
            # Many proxies refuse a tunnel to port 80, so plain HTTP goes to them with its whole URL.
            flow.server_conn.via = None
            self._destinations[flow.id] = (request.host, request.port)
            request.authority = hostport(request.scheme, request.host, request.port)
            request.data.host, request.data.port = _address(proxy)
            _authorize(request, proxy)

    def restore(self, flow: http.HTTPFlow) -> None:
        """Puts back the real destination, once the request has left."""
        if destination := self._destinations.pop(flow.id, None):
            flow.request.data.host, flow.request.data.port = destination
            flow.request.authority = ""

    def authorize_tunnel(self, connect: http.HTTPFlow) -> None:
        for proxy in self._proxies.values():
            if _address(proxy) == connect.server_conn.address:
                _authorize(connect.request, proxy)


def _address(proxy: SplitResult) -> tuple[str, int]:
    return proxy.hostname or "", proxy.port or (443 if proxy.scheme == "https" else 80)


def _authorize(request: http.Request, proxy: SplitResult) -> None:
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        request.headers["Proxy-Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
