"""History that a client sends and the provider leaves out of the context."""

from collections import Counter
from collections.abc import Sequence

from ..model import Category, Part, Request
from ..wire.values import Json, as_count, as_object, as_objects, as_text
from .families import Family

# Docs: Anthropic's default trigger for compaction on the server.
_DEFAULT_TRIGGER = 150_000
# Assumed: a request cannot tell how long its summary will be.
_SUMMARY_SHARE = 0.01
# The JSON around a Gemini call's arguments and signature.
_CALL_ENVELOPE_BYTES = 70


def omitted_tokens(request: Request, family: Family) -> Counter[Category]:
    edits = as_objects(as_object(request.settings.get("context_management")).get("edits"))
    for edit in edits:
        if as_text(edit.get("type")).startswith("compact"):
            return _compacted(request, edit)
    asks_to_keep = bool(edits) or as_object(request.settings.get("reasoning")).get("context") == "all_turns"
    return Counter() if family.keeps_reasoning or asks_to_keep else _earlier_reasoning(request.history, family)


def _compacted(request: Request, edit: Json) -> Counter[Category]:
    """The model reads on from the last summary; past the trigger, the server first writes a new one."""
    history = request.history
    start = max((index for index, part in enumerate(history) if part.form == "compaction"), default=0)
    read = sum(part.tokens for part in (*request.preamble, *history[start:]) if not part.deferred)
    trigger = as_count(as_object(edit.get("trigger")).get("value")) or _DEFAULT_TRIGGER
    omitted = Counter[Category]()
    for part in history if read >= trigger else history[:start]:
        omitted[part.category] += part.tokens
    if read >= trigger:
        omitted["other"] -= round(read * _SUMMARY_SHARE)
    return omitted


def _earlier_reasoning(history: Sequence[Part], family: Family) -> Counter[Category]:
    """Most models see only the reasoning since the user last spoke."""
    omitted = Counter[Category]()
    turn_start = next((index for index in reversed(range(len(history))) if _opens_turn(history[index])), 0)
    for part in history[:turn_start]:
        if part.category == "reasoning":
            omitted["reasoning"] += part.tokens
        elif part.category == "tool_calls" and family.style == "gemini":  # its reasoning is sealed in the call
            signature = part.size - part.value_size - _CALL_ENVELOPE_BYTES - len(part.name or "")
            omitted["tool_calls"] += min(family.sealed_tokens(signature), part.tokens)
    return omitted


def _opens_turn(part: Part) -> bool:
    return part.opens_message and part.category in ("user", "media")
