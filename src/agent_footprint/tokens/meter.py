"""What a provider renders for each part of a request, and what it adds once per request."""

from collections.abc import Sequence
from typing import Any

from ..wire.model import Category, Content, Media, Part, Request
from . import media
from .families import Family, family_of
from .schemas import compact_json, spaced_json
from .tools import call_tokens, definition_tokens, output_tokens

# Measured: OpenAI's instructions for tools that arrive in the history alone.
_LATE_TOOL_PROMPT = 95


def text_tokens(text: str, dialect: str | None, model: str | None) -> int:
    return family_of(dialect, model).tokenizer.count(text)


def part_tokens(part: Part, dialect: str | None, model: str | None) -> int:
    """The tokens of one part, with the frame of the message that it opens, and without its nested parts."""
    content, family = part.content, family_of(dialect, model)
    if content is None:
        return 0
    frame = _frame_tokens(part, dialect, family)
    if content.media is not None:
        return frame + _media_tokens(content.media, family)
    if part.category == "tool_definitions":
        return frame + definition_tokens(part, content, family)
    sealed = _sealed_tokens(content, family)
    if part.category == "tool_calls":
        return frame + sealed + call_tokens(part, content, family)
    if part.category == "tool_outputs":
        return frame + output_tokens(part, content, family)
    text = family.tokenizer.count(content.text)
    # The text of a reasoning part only sums up what is sealed beside it.
    return frame + (max(text, sealed) if part.category == "reasoning" else text + sealed)


def _frame_tokens(part: Part, dialect: str | None, family: Family) -> int:
    if part.category in ("tool_calls", "tool_outputs"):
        if family.style == "typescript":  # each is a message of its own, which `call` and `output` include
            return family.parallel if part.category == "tool_calls" and not part.opens_message else 0
        if part.category == "tool_outputs" and dialect == "anthropic" and not part.opens_message:
            return family.parallel
    return family.message if part.opens_message else 0


def _sealed_tokens(content: Content, family: Family) -> int:
    if family.sealed is None:
        return 0
    envelope, bytes_per_token = family.sealed
    return max(0, round((content.opaque_bytes - envelope) / bytes_per_token))


def _media_tokens(item: Media, family: Family) -> int:
    if item.kind == "image":
        return family.image.tokens(*media.image_size(item), item.detail)
    if item.kind == "document":
        return family.page * media.pages(item)
    return round(media.seconds(item) * (family.audio_second if item.kind == "audio" else family.video_second))


def request_overhead(request: Request, offered: Sequence[Part]) -> dict[Category, int]:
    """What is charged once per request. `reasoning` is negative: it takes back what the provider leaves out."""
    family, settings = family_of(request.dialect, request.model), request.settings
    forced = _forces_call(settings.get("tool_choice"))
    thinking = 0 if forced else family.thinking_prompt.get(str(_at(settings, "thinking", "type")), 0)
    overhead: dict[Category, int] = {
        "other": family.priming + thinking,
        "tool_definitions": _tool_prompt_tokens(request, family, forced) if offered else 0,
        "instructions": _response_schema_tokens(settings, family),
        "reasoning": -_dropped_reasoning(request, family),
    }
    return {category: tokens for category, tokens in overhead.items() if tokens}


def _forces_call(choice: Any) -> bool:
    return choice == "required" or _at(choice, "type") in ("any", "tool", "function")


def _tool_prompt_tokens(request: Request, family: Family, forced: bool) -> int:
    if family.style != "typescript":
        return (family.forced_tool_prompt if forced else None) or family.tool_prompt
    if not any(part.category == "tool_definitions" for part in request.preamble):
        return _LATE_TOOL_PROMPT
    # Chat Completions on GPT-4 puts the tools in the system message, and opens one where there is none.
    has_system = bool(request.history) and request.history[0].category == "instructions"
    opens_system = request.dialect == "chat" and family.parallel and not has_system
    return family.tool_prompt + (family.message if opens_system else 0)


def _response_schema_tokens(settings: dict[str, Any], family: Family) -> int:
    schema = (
        _at(settings, "text", "format", "schema")
        or _at(settings, "response_format", "json_schema", "schema")
        or _at(settings, "output_config", "format", "schema")
        or _at(settings, "output_format", "schema")
    )
    if not isinstance(schema, dict) or family.schema_prompt is None:
        return 0
    if family.style == "typescript":
        shown = compact_json({key: schema[key] for key in schema if key not in ("required", "additionalProperties")})
    else:
        shown = spaced_json(schema)
    return family.schema_prompt + family.tokenizer.count(shown)


def _dropped_reasoning(request: Request, family: Family) -> int:
    """Most models see only the reasoning since the user last spoke, whatever the client sends back."""
    if family.keeps_reasoning or _at(request.settings, "reasoning", "context") == "all_turns":
        return 0
    dropped = pending = 0
    for part in request.history:
        if part.category == "reasoning":
            pending += part.tokens
        elif part.category == "user" and part.opens_message:
            dropped, pending = dropped + pending, 0
    return dropped


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
