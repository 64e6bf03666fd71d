"""Reading JSON that may have any shape: a wrong type reads as absent."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from .limits import check_values

Json = dict[str, Any]


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: Any) -> str | None:
    """A name or an id, safe to store: a lone surrogate would lose a flow or fail a table."""
    if not isinstance(value, str) or not value:
        return None
    return value if value.isascii() else value.encode("utf-8", "backslashreplace").decode()


def first_name(*values: Any) -> str | None:
    for value in values:
        if name := as_name(value):
            return name
    return None


def dig(value: Any, *keys: str | int) -> Any:
    """`value[key][key]...`, or None where it has another shape."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def is_number(value: Any) -> bool:
    """A bool is none."""
    return type(value) in (int, float)


def as_count(value: Any) -> int | None:
    return int(value) if is_number(value) and 0 <= value < 1 << 48 else None


def as_time(value: Any) -> float | None:
    """Seconds since 1970, up to the year 2200."""
    return float(value) if is_number(value) and 0 <= value < 7.2e9 else None


def seconds(timestamp: object) -> float | None:
    """An ISO 8601 time as seconds since 1970."""
    if not isinstance(timestamp, str):
        return None
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    return as_time((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp())


def parsed(text: str | bytes, default: Any = None) -> Any:
    """The value that `text` holds as JSON, or `default` if it is no JSON or is past a limit."""
    try:
        check_values(text)
        return json.loads(text)
    except (ValueError, RecursionError):
        return default


def total[N: (int, float)](*counts: N | None) -> N | None:
    """The sum of the counts that are known, or None if none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def complete_total(*counts: int | None) -> int | None:
    """The sum of the counts, or None if any is unknown."""
    return None if None in counts else sum(count or 0 for count in counts)


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
