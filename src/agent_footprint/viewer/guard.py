"""Who may ask. The viewer shows prompts and source code, so it answers only the page at its own secret address."""

import secrets
from email.message import Message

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

    def admits(self, path: str, headers: Message) -> bool:
        return self._has_secret(path) and self._is_from_our_page(headers)

    def _has_secret(self, path: str) -> bool:
        first_segment = "/".join(path.split("/")[:2])
        return secrets.compare_digest(first_segment.encode(errors="replace"), self.prefix.encode())

    def _is_from_our_page(self, headers: Message) -> bool:
        """Another host name may be one that a site has pointed at loopback."""
        if headers.get_all("Host") != [self._host] or headers.get("Origin", self._origin) != self._origin:
            return False
        # A browser names no origin when another site loads us as a script or an image. A link to us is fine.
        is_ours = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        return is_ours or headers.get("Sec-Fetch-Dest") == "document"


def protective_headers() -> dict[str, str]:
    """For every response."""
    return {
        "Content-Security-Policy": f"{policy(is_served=True)}; frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
