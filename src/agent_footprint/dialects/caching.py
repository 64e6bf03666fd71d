"""What a request asks of the prompt cache. Gateways take each provider's spelling in every dialect."""

import re
from typing import Any

from ..wire.sizes import compact
from ..wire.values import Json, as_object, as_text, dig

# The fields that mark a block as the end of a prefix to cache, each with its lifetime where the mark names none.
_MARK_SECONDS = {"cache_control": 300, "prompt_cache_breakpoint": 1800}
_DURATION = re.compile(r"(\d{1,6})([smhd])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_IN_MEMORY_SECONDS = 300  # OpenAI's docs: five to ten minutes without use

# Each setting that a provider may key its cache on, and the places where a request may have it.
_SETTINGS = {
    "tool_choice": ("tool_choice", "function_call"),
    "parallel_tool_calls": ("parallel_tool_calls",),
    "thinking": ("thinking",),
    "effort": ("reasoning.effort", "reasoning_effort", "output_config.effort"),
    "verbosity": ("text.verbosity", "verbosity"),
    "response_format": ("text.format", "response_format", "output_config.format", "output_format"),
    "speed": ("speed",),
    "service_tier": ("service_tier",),
    "cache_key": ("prompt_cache_key",),
    "inference_geo": ("inference_geo",),
}
_PLACES = [(name, place.split(".")) for name, places in _SETTINGS.items() for place in places]


def is_marked(block: Json) -> bool:
    return "cache_control" in block or "prompt_cache_breakpoint" in block


def without_mark(value: Any) -> Any:
    if isinstance(value, dict) and is_marked(value):
        return {key: item for key, item in value.items() if key not in _MARK_SECONDS}
    return value


def mark_seconds(block: Json) -> int:
    """The lifetime that a block's cache mark asks for, or 0 without a mark."""
    for field, default in _MARK_SECONDS.items():
        if isinstance(mark := block.get(field), dict):
            return _seconds(mark.get("ttl")) or default
    return 0


def request_seconds(settings: Json) -> int | None:
    """The lifetime that the request as a whole asks for. It is 0 where only marked blocks are to be cached."""
    options = as_object(settings.get("prompt_cache_options"))
    retention = settings.get("prompt_cache_retention")
    if seconds := mark_seconds(settings) or _seconds(options.get("ttl")):
        return seconds
    if options.get("mode") == "explicit":
        return 0
    if retention in ("in_memory", "in-memory"):
        return _IN_MEMORY_SECONDS
    return _seconds(retention)


def cache_settings(settings: Json) -> tuple[tuple[str, str], ...]:
    found: dict[str, str] = {}
    for name, place in _PLACES:
        if place[0] in settings and (value := dig(settings, *place)) is not None:
            found.setdefault(name, compact(_in_key_order(value)))
    return tuple(found.items())


def _in_key_order(value: Any) -> Any:
    """The order of a setting's own fields means nothing. That of a schema within it does."""
    return dict(sorted(value.items())) if isinstance(value, dict) else value


def _seconds(duration: Any) -> int | None:
    match = _DURATION.fullmatch(as_text(duration))
    return int(match[1]) * _UNIT_SECONDS[match[2]] if match else None
