"""The URLs that users give for an endpoint, a proxy or a server."""

from urllib.parse import urlsplit


def is_http_url(text: str) -> bool:
    """Whether it has the scheme http or https, a host, and no port that cannot be used."""
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
