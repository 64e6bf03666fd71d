"""Wording that findings, checks and reports share."""

import math
from collections.abc import Iterable
from difflib import get_close_matches

_RESULT_PARTS = {
    "text": "the text in content",
    "structured": "structuredContent",
    "image": "an image",
    "audio": "the audio",
    "resource_link": "a resource link",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Iterable[str], shown: int = 3) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct[:shown])
    return f"{listed} and {len(distinct) - shown:,} more" if len(distinct) > shown else listed


def largest_named(tokens_by_name: dict[str, int], most: int = 5) -> str:
    """The largest first, each with its tokens."""
    names = sorted(tokens_by_name, key=lambda name: -tokens_by_name[name])
    listed = ", ".join(f"{name} (~{tokens_by_name[name]:,} tokens)" for name in names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def qualified(server: str | None, tool: str | None) -> str:
    if server and tool:
        return f"{server}/{tool}"
    return server or tool or "(unnamed)"


def result_part(kind: str) -> str:
    """The words for a part of an MCP result, from its name in a probe report."""
    return _RESULT_PARTS.get(kind, "a resource")


def number(value: float | None, *, signed: bool = False) -> str:
    """A figure for people; unknown is a dash."""
    if value is None:
        return "-"
    sign = "+" if signed and value > 0 else ""
    return f"{sign}{int(value):,}" if value == int(value) else f"{sign}{value:,.4f}"


def number_range(values: Iterable[int]) -> str:
    low, *others = sorted(set(values))
    return f"{low:,} to {others[-1]:,}" if others else f"{low:,}"


def dollars(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 1 or value == 0:
        return f"${value:,.2f}"
    decimals = max(4, 1 - math.floor(math.log10(abs(value))))  # at least two significant digits
    return f"${value:.{decimals}f}"


def did_you_mean(name: str, names: Iterable[str]) -> str:
    """The end of an error's sentence, if one of `names` is close to `name`."""
    close = get_close_matches(name, names, 1)
    return f"; did you mean {close[0]!r}?" if close else ""
