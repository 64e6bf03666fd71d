"""One request and its response as they crossed the wire, before any parsing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

# A view spares the reader a copy of each large body.
Body = bytes | memoryview

# The scripted endpoint marks its responses, so that its usage is never shown as a provider's.
SCRIPTED_HEADER = "x-footprint-scripted"


@dataclass(slots=True)
class Exchange:
    """An HTTP request with its response, or one client message on a WebSocket with the events that answer it."""

    flow_id: str
    method: str
    host: str
    path: str  # with its query
    request_headers: dict[str, str]  # names in lower case
    request_body: Body | None  # still content-encoded; None where the capture did not keep it
    status: int | None = None
    response_headers: dict[str, str] = field(default_factory=dict)
    response_body: Body | None = None
    events: list[bytes] | None = None  # the server's messages; None unless this is a WebSocket turn
    steers: Sequence[bytes] = ()  # earlier messages from the client, whose input the server puts before the request's
    error: str | None = None  # the proxy's own words
    client_left: bool | None = False  # the client ended the exchange, not the upstream; None where unknown
    client_port: int | None = None
    started_at: float | None = None
    first_byte_at: float | None = None
    ended_at: float | None = None
    tag: dict[str, Any] | None = None  # the addon's `flow.metadata["footprint"]`
    decoded: bool = False  # a HAR file keeps bodies after content decoding
    wire_size: int | None = None  # of the request, where `decoded` and known
