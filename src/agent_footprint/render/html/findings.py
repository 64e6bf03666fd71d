"""A finding as the page lists it."""

import hashlib

from ...wire.values import Json
from ..findings import is_about_requests
from .disclosure import Disclosure


def finding_summary(finding: Json, disclosure: Disclosure) -> Json:
    """`finding` is a row of the table."""
    return {
        "key": finding_key(finding, disclosure),
        "kind": finding["kind"],
        "conversation": disclosure.conversation(finding["conversation"]) if is_about_requests(finding) else None,
        "message": disclosure.sentence(finding["message"]),
        "wasted_tokens": finding["wasted_tokens"],
        "wasted_usd": finding["wasted_usd"],
        "basis": finding["basis"],
        "remedy": disclosure.sentence(finding["remedy"]),
    }


def finding_key(finding: Json, disclosure: Disclosure) -> str:
    """Names it in a URL. Its rank and its figures change as a session grows, and this does not."""
    identity = (finding["server"], disclosure.sentence(finding["subject"]), finding["request_ordinal"])
    return f"{finding['kind']}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:8]}"
