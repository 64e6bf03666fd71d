"""What a provider renders for each part of a request, and what it adds once per request."""

from collections.abc import Sequence
from typing import Any

from ..model import Category, Media, Part, Request
from ..wire.sizes import compact
from ..wire.values import as_object
from . import media
from .families import Family, family_of
from .omissions import omitted_tokens
from .schemas import spaced_json
from .tools import call_tokens, definition_tokens, output_tokens

# Measured: OpenAI's instructions for tools that arrive in the history alone, and for pro mode (one exchange).
_LATE_TOOL_PROMPT = 95
_PRO_MODE_PROMPT = 1530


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
    sealed = family.sealed_tokens(content.opaque_bytes)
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


def _media_tokens(item: Media, family: Family) -> int:
    if item.kind == "image":
        return family.image.tokens(*media.image_size(item), item.detail)
    if item.kind == "document":
        return family.page * media.pages(item)
    return round(media.seconds(item) * (family.audio_second if item.kind == "audio" else family.video_second))


def request_overhead(request: Request, offered: Sequence[Part]) -> dict[Category, int]:
    """What is charged once per request. A negative figure takes back history that the provider leaves out."""
    family, settings = family_of(request.platform or request.dialect, request.model), request.settings
    forced = _forces_call(settings.get("tool_choice"))
    thinking = 0 if forced else family.thinking_prompt.get(str(_at(settings, "thinking", "type")), 0)
    pro_mode = _PRO_MODE_PROMPT if _at(settings, "reasoning", "mode") == "pro" else 0
    overhead: dict[Category, int] = {
        "other": family.priming + thinking + pro_mode,
        "tool_definitions": _tool_prompt_tokens(request, family, forced) if offered else 0,
        "instructions": _response_schema_tokens(settings, family),
    }
    for category, tokens in omitted_tokens(request, family).items():
        overhead[category] = overhead.get(category, 0) - tokens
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
        shown = compact({key: schema[key] for key in schema if key not in ("required", "additionalProperties")})
    else:
        shown = spaced_json(schema)
    return family.schema_prompt + family.tokenizer.count(shown)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = as_object(value).get(key)
    return value
