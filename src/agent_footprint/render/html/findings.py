"""The findings as the page lists them."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from ...wire.values import Json
from ..findings import is_about_requests
from .disclosure import Disclosure


def listed_findings(findings: Iterable[Json], disclosure: Disclosure) -> list[Json]:
    """`findings` are all the rows of the table. Each gets a key for its URL, which stays as a session grows."""
    listed, seen = [], Counter[str]()
    for finding in findings:
        identity = repr((finding["kind"], finding["server"], disclosure.sentence(finding["subject"])))
        identity += repr((finding["basis"], finding["request_ordinal"]))
        seen[identity] += 1
        digest = hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest()
        listed.append(
            {
                "key": f"{finding['kind']}-{digest[:8]}",
                "conversation": disclosure.conversation(finding["conversation"])
                if is_about_requests(finding)
                else None,
                "message": disclosure.sentence(finding["message"]),
                "remedy": disclosure.sentence(finding["remedy"]),
                **{name: finding[name] for name in ("kind", "basis", "wasted_tokens", "wasted_usd")},
            }
        )
    return listed
