"""Who may ask. The viewer shows prompts and source code, so it answers only the page at its own secret address."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

from ..harness.loopback import HOST
from ..render.html.page import policy


class Gate:
    """The viewer's address, and the checks that every request passes before it is routed."""

    def __init__(self, port: int) -> None:
        # In the path and not in a cookie, which a browser would send to every other port of this host too.
        self.prefix = f"/{secrets.token_urlsafe(24)}"
        self._host = HOST if port == 80 else f"{HOST}:{port}"  # a browser leaves out the default port
        self._origin = f"http://{self._host}"
        self.url = f"{self._origin}{self.prefix}/"

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not (self._has_secret(request) and self._is_from_our_page(request)):
            return web.Response(status=403, text="Open the whole URL that `footprint view` printed.\n")
        if request.method not in ("GET", "HEAD"):
            return web.Response(status=405, headers={"Allow": "GET, HEAD"}, text="The viewer changes nothing.\n")
        return await handler(request)

    def _has_secret(self, request: web.Request) -> bool:
        first_segment = "/".join(request.rel_url.raw_path.split("/")[:2])
        return secrets.compare_digest(first_segment.encode(errors="replace"), self.prefix.encode())

    def _is_from_our_page(self, request: web.Request) -> bool:
        """Another host name may be one that a site has pointed at loopback."""
        headers = request.headers
        if headers.get("Host") != self._host or headers.get("Origin", self._origin) != self._origin:
            return False
        # A browser names no origin when another site loads us as a script or an image. A link to us is fine.
        is_ours = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        return is_ours or headers.get("Sec-Fetch-Dest") == "document"


async def add_protective_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {
            "Content-Security-Policy": f"{policy(is_served=True)}; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }
    )
