"""The one HTML document, with its script and style inside, and the policy under which nothing else runs or loads."""

import base64
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ...wire.values import Json

Answered = tuple[str, Json, Any]  # the kind of question, its values, and the answer

_BUNDLE = Path(__file__).with_name("bundle")
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>footprint</title>
<link rel="icon" href="{icon}">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="app"></div>
<script type="application/json" id="answers" data-served="{served}">{answers}</script>
<script>{script}</script>
</body>
</html>
"""
_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E"
    "%3Cpath fill='%234c6ef5' d='M1 10h4v5H1zM6 6h4v9H6zM11 1h4v14h-4z'/%3E%3C/svg%3E"
)


def page(answers: Sequence[Answered], *, is_served: bool) -> bytes:
    """A served page starts with `answers`, and puts its other questions to the server. A saved one has no others."""
    return _PAGE.format(
        policy=policy(is_served=is_served),
        served=as_json(is_served),
        icon=_ICON,
        style=_bundled("viewer.css"),
        script=_bundled("viewer.js"),
        answers=as_json(answers).replace("<", "\\u003c"),
    ).encode()


def policy(*, is_served: bool) -> str:
    """Only our own script and style apply, whatever the data holds, and no string can be turned into markup."""
    rules = [
        "default-src 'none'",
        f"script-src {_hash_of('viewer.js')}",
        f"style-src {_hash_of('viewer.css')}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
    ]
    if is_served:
        rules.append("connect-src 'self'")
    return "; ".join(rules)


def as_json(answer: Any) -> str:
    return json.dumps(answer, separators=(",", ":"), allow_nan=False)


@cache
def _bundled(name: str) -> str:
    return (_BUNDLE / name).read_text(encoding="utf-8")


@cache
def _hash_of(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(_bundled(name).encode()).digest()).decode()}'"
