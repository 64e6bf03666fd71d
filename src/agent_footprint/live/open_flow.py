"""What is known about one flow while it passes through the proxy."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..formats import tags
from ..wire.credentials import Credential
from . import triage
from .guard import GuardedFlow
from .parse_job import ParseJob
from .sockets import SocketSplitter
from .triage import Likelihood

Transform = Callable[[bytes], bytes | Iterable[bytes]]

# Of a body that is no model's, where all traffic is saved. A longer one passes through and is left out.
OTHER_BODY_BYTES = 1 << 20

logger = logging.getLogger(__name__)


class Tee:
    """A stream callback that keeps what came in and what went out. It parses nothing and holds nothing back.

    Past `OTHER_BODY_BYTES` it asks `is_wanted` once, with the start of the body, and may then drop its copy.
    """

    def __init__(self, transform: Transform | None, is_wanted: Callable[[bytes], bool]) -> None:
        self._transform = transform  # another addon's callback
        self._is_wanted = is_wanted
        self._size = 0
        self.dropped = False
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
        if self._size <= OTHER_BODY_BYTES < self._size + len(chunk):
            self.dropped = not self._is_wanted(b"".join(self.received))
        self._size += len(chunk)
        if self.dropped:
            self.received.clear()
            self.forwarded.clear()
        return [chunk for chunk in chunks if chunk]  # an empty chunk would end a chunked body


@dataclass(slots=True)
class OpenFlow:
    """A flow that has begun and not ended, with what the head and the tail have seen of it."""

    flow: GuardedFlow
    auth_mode: str
    credentials: set[Credential] = field(default_factory=set)
    blocked: bool = False
    likelihood: Likelihood = Likelihood.MAYBE
    glanced_at: int = 0  # how much of the request's body the likelihood rests on
    released: bool = False  # its request was sent on before it was whole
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

    def glance(self, body: bytes, *, whole: bool) -> None:
        if self.likelihood is not Likelihood.MAYBE:
            return
        self.glanced_at = len(body)
        try:
            self.likelihood = triage.of_request(self.flow.request, body, whole=whole)
        except Exception:  # it would hang the client
            logger.exception("footprint could not tell whether a request is a model's. Its reply will decide.")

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
            return None  # the client left while sending it, or it was streamed
        if self.request_seal is None:
            self.request_seal = tags.seal([self.request_received], [forwarded])
        return self.request_seal

    def seal_response(self) -> dict[str, Any] | None:
        """Also stores a streamed body, which mitmproxy would do only after a clean end."""
        response = self.flow.response
        if response is None:
            return tags.seal([], [])
        if self.tee is None:
            return tags.seal([self.response_received or b""], [response.raw_content or b""])
        response.stream = True
        if self.tee.dropped:
            return None
        response.data.content = body = b"".join(self.tee.forwarded)
        return tags.seal([body if self.tee.received is self.tee.forwarded else b"".join(self.tee.received)], [body])
