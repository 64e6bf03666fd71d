"""The addon's tag, `flow.metadata["footprint"]`: how it is written, and what it proves afterwards."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..wire import credentials
from ..wire.exchange import Body, Exchange

try:
    from zlib_ng.zlib_ng import crc32  # the same checksum, over ten times as fast
except ImportError:  # the addon also runs under a mitmdump that lacks our dependencies
    from zlib import crc32

METADATA_KEY = "footprint"
VERSION = 1

REQUEST_REWRITTEN = "request rewritten in the proxy"
RESPONSE_REWRITTEN = "response rewritten in the proxy"
ENDPOINT_DISAGREES = "the endpoint saw another request digest"
CAPTURE_EDITED = "capture edited afterwards"

ENDPOINT_DIGEST_HEADER = "x-footprint-request-sha256"
ENDPOINT_DIGEST_FIELD = "footprint_request_sha256"
_ENDPOINT_DIGEST = re.compile(rb'"%s"\s*:\s*"([0-9a-f]{64})"' % ENDPOINT_DIGEST_FIELD.encode())


@dataclass(slots=True, frozen=True)
class Audit:
    """What only the proxy could know about an exchange."""

    authorization_present: bool
    made_up_key: bool = False  # the only credential was the harness's
    auth_mode: str | None = None
    blocked: bool = False
    stopped: bool = False  # the proxy was stopped mid-exchange
    client_left: bool | None = None  # over HTTP/2 the proxy's error text does not say which side left
    unchanged: bool | None = None
    fault: str | None = None
    recording: str | None = None  # how `footprint record` pointed the client at the proxy


def seal(received: Sequence[bytes], forwarded: Sequence[bytes]) -> dict[str, Any]:
    """The digests of one direction: of a body, or of an exchange's messages on a WebSocket."""
    digest = _sha256(received)
    # An unchanged body is the same object, so this comparison is free.
    same = list(received) == list(forwarded)
    return {"received": digest, "forwarded": digest if same else _sha256(forwarded), "crc32": _crc32(forwarded)}


def note_stored_response(tag: dict[str, Any], body: bytes) -> None:
    """Keeps the checksum true of a response that is stored with a credential taken out."""
    if sealed := _seal_in(tag, "response"):
        sealed["crc32"] = _crc32([body])


def audit(exchange: Exchange) -> Audit:
    tag = exchange.tag
    if not isinstance(tag, dict) or tag.get("version") != VERSION:
        tag = {}
    present, made_up = tag.get("authorization_present"), tag.get("made_up_key") is True
    if not isinstance(present, bool):
        found = list(credentials.find(exchange.request_headers.items(), exchange.path))
        present, made_up = bool(found), bool(found) and all(credential.made_up for credential in found)
    unchanged, fault = _integrity(tag, exchange)
    return Audit(
        authorization_present=present,
        made_up_key=made_up,
        auth_mode=_typed(tag.get("auth_mode"), str),
        blocked=tag.get("blocked") is True,
        stopped=tag.get("stopped") is True,
        client_left=_typed(tag.get("client_left"), bool),
        unchanged=unchanged,
        fault=fault,
        recording=_typed(tag.get("recording"), str),
    )


def is_unexpected(present: bool, made_up: bool, auth_mode: str | None) -> bool:
    """Whether a request's credential is a fault."""
    return present and not made_up and auth_mode != "allow"


def rewrite(tag: dict[str, Any]) -> str | None:
    """The fault, if the proxy forwarded something other than it received."""
    for direction, fault in (("request", REQUEST_REWRITTEN), ("response", RESPONSE_REWRITTEN)):
        if (sealed := _seal_in(tag, direction)) and sealed["received"] != sealed["forwarded"]:
            return fault
    return None


def _integrity(tag: dict[str, Any], exchange: Exchange) -> tuple[bool | None, str | None]:
    if fault := rewrite(tag):
        return False, fault
    request, response = _seal_in(tag, "request"), _seal_in(tag, "response")
    if request and _endpoint_digest(exchange) not in (None, request["received"]):
        return False, ENDPOINT_DISAGREES
    stored_response = exchange.events if exchange.events is not None else [exchange.response_body or b""]
    for sealed, stored in ((request, [exchange.request_body or b""]), (response, stored_response)):
        if sealed and sealed["crc32"] != _crc32(stored):
            return False, CAPTURE_EDITED
    return (True if request and response else None), None


def _seal_in(tag: dict[str, Any], direction: str) -> dict[str, Any] | None:
    sealed = tag.get(direction)
    fields = (("received", str), ("forwarded", str), ("crc32", int))
    if isinstance(sealed, dict) and all(isinstance(sealed.get(name), kind) for name, kind in fields):
        return sealed
    return None


def _endpoint_digest(exchange: Exchange) -> str | None:
    if exchange.events is None:
        return exchange.response_headers.get(ENDPOINT_DIGEST_HEADER)
    match = _ENDPOINT_DIGEST.search(exchange.events[-1]) if exchange.events else None
    return match[1].decode() if match else None


def _typed[T](value: object, kind: type[T]) -> T | None:
    return value if isinstance(value, kind) else None


def _sha256(pieces: Sequence[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _crc32(pieces: Sequence[Body]) -> int:
    # Every reading checks this, and it is several times faster than SHA-256. Neither would stop a forger,
    # who could rewrite the tag as well.
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    return checksum
