"""The URL given with `--upstream`."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from ...errors import FootprintError
from ...wire.urls import is_http_url


@dataclass(frozen=True)
class Upstream:
    """An endpoint's URL, in the parts that a reverse proxy and a base URL need."""

    origin: str
    host: str
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        if "@" in url or "?" in url:  # not repeated, since it may be a key
            raise FootprintError("--upstream takes no login or query. The client sends its own credentials.")
        if not is_http_url(url):
            raise FootprintError(f"--upstream {url}: expected a URL such as https://api.openai.com")
        parts = urlsplit(url)
        return cls(f"{parts.scheme}://{parts.netloc}", parts.hostname or "", parts.path.rstrip("/"))

    def base_path(self, configured: object, *, versioned: bool) -> str:
        """The path of a client's base URL: the upstream's own, or else the one that the user has configured for it.

        OpenAI's base URLs are `versioned`, that is, they end in /v1. The other providers' clients add that part.
        """
        if self.path:
            return self.path if versioned else self.path.removesuffix("/v1beta").removesuffix("/v1")
        if isinstance(configured, str) and configured.startswith(f"{self.origin}/"):
            return configured.removeprefix(self.origin).rstrip("/")
        return "/v1" if versioned else ""
