"""The piece of a long text that a list shows until the rest is asked for."""

import re

from ...escaping import as_read
from ...wire.values import Json

_CHARACTERS = 700
_LINES = 8
_LEAD = 120  # characters before a match


def excerpt(text: str, around: re.Pattern[str] | None = None) -> Json:
    """From the start, or from just before the first match if that would not be in it."""
    start, end = 0, _end(text, 0)
    match = around.search(text) if around else None
    if match and match.end() > end:
        start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - _LEAD)
        end = max(_end(text, start), match.end())
    if len(text) - end < _LEAD:  # not worth a click
        end = len(text)
    return {"shown": as_read(text[start:end]), "before": start, "after": len(text) - end}


def _end(text: str, start: int) -> int:
    lines = text[start : start + _CHARACTERS].split("\n")
    return start + len("\n".join(lines[:_LINES]))
