"""What is known about one flow while it passes through the proxy."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..formats import tags
from ..wire.credentials import Credential
from .guard import GuardedFlow
from .parse_job import ParseJob
from .sockets import SocketSplitter

Transform = Callable[[bytes], bytes | Iterable[bytes]]

logger = logging.getLogger(__name__)


class Tee:
    """A stream callback that keeps what came in and what went out. It parses nothing and holds nothing back."""

    def __init__(self, transform: Transform | None) -> None:
        self._transform = transform  # another addon's callback
        self.received: list[bytes] = []
        self.forwarded: list[bytes] = [] if transform else self.received

    def __call__(self, chunk: bytes) -> list[bytes]:
        self.received.append(chunk)
        chunks = [chunk]
        if self._transform:
            try:
                result = self._transform(chunk)
                chunks = [result] if isinstance(result, bytes) else list(result)
            except Exception:  # it would hang the client
                logger.exception("Another addon's stream callback failed; the chunk was forwarded as it came.")
            self.forwarded += chunks
        return [chunk for chunk in chunks if chunk]  # an empty chunk would end a chunked body


@dataclass(slots=True)
class OpenFlow:
    """A flow that has begun and not ended, with what the head and the tail have seen of it."""

    flow: GuardedFlow
    auth_mode: str
    credentials: set[Credential] = field(default_factory=set)
    blocked: bool = False
    request_received: bytes | None = None
    request_forwarded: bytes | None = None
    response_received: bytes | None = None
    message_received: bytes = b""  # the WebSocket message now in the hook chain
    parse_job: ParseJob | None = None
    request_seal: dict[str, Any] | None = None
    tee: Tee | None = None
    splitter: SocketSplitter | None = None

    @property
    def has_real_credential(self) -> bool:
        return not all(credential.made_up for credential in self.credentials)

    def tag(self) -> dict[str, Any]:
        return {
            "version": tags.VERSION,
            "auth_mode": self.auth_mode,
            "authorization_present": bool(self.credentials),
            "made_up_key": bool(self.credentials) and not self.has_real_credential,
            "carriers": sorted({credential.carrier for credential in self.credentials}),
            "blocked": self.blocked,
        }

    def seal_request(self) -> dict[str, Any] | None:
        forwarded = self.flow.request.raw_content if self.request_forwarded is None else self.request_forwarded
        if self.request_received is None or forwarded is None:
            return None  # the client left while sending it, or another addon streamed it
        return tags.seal([self.request_received], [forwarded])

    def seal_response(self) -> dict[str, Any] | None:
        """Also stores a streamed body, which mitmproxy would do only after a clean end."""
        response = self.flow.response
        if response is None:
            return tags.seal([], [])
        if self.tee is None:
            return tags.seal([self.response_received or b""], [response.raw_content or b""])
        response.stream = True
        response.data.content = body = b"".join(self.tee.forwarded)
        return tags.seal([body if self.tee.received is self.tee.forwarded else b"".join(self.tee.received)], [body])
