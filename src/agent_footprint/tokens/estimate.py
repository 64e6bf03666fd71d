"""The one sum of a request's tokens: its parts, plus what the provider adds once, less what it leaves out."""

from dataclasses import dataclass
from operator import add
from typing import TYPE_CHECKING, Any

from ..model import CATEGORY_INDEX, NOTHING, ByCategory, Category, Options, Part
from ..wire.sizes import compact
from .schemas import spaced_json

if TYPE_CHECKING:
    from .families import Family
    from .meter import Measure

_INSTRUCTIONS, _DEFINITIONS = CATEGORY_INDEX["instructions"], CATEGORY_INDEX["tool_definitions"]
_REASONING, _CALLS, _OTHER = CATEGORY_INDEX["reasoning"], CATEGORY_INDEX["tool_calls"], CATEGORY_INDEX["other"]

# Measured on one exchange: OpenAI's instructions for pro mode.
_PRO_MODE_PROMPT = 1530
# Assumed: a request cannot tell how long its summary will be.
_SUMMARY_SHARE = 0.01


@dataclass(slots=True, eq=False)
class Totals:
    """Running sums over a sequence of parts, which let a request of any length be estimated in constant time."""

    tokens: int = 0
    by_category: ByCategory = NOTHING
    definitions: int = 0  # how many
    deferred_tokens: int = 0
    sealed_tokens: int = 0
    earlier_reasoning: int = 0  # in reasoning parts from before the user last spoke
    earlier_sealed: int = 0  # and in the tool calls from before then
    opening: Category | None = None  # of the first part
    marked_tokens: int = 0  # up to the last cache mark

    def plus(self, part: Part, measure: "Measure") -> "Totals":
        category, tokens = part.category, measure.tokens
        by_category = list(self.by_category)
        by_category[CATEGORY_INDEX[category]] += tokens
        for section in measure.sections:  # a reminder is an instruction also where it stands inside an output
            by_category[CATEGORY_INDEX[category]] -= section.tokens
            by_category[_INSTRUCTIONS] += section.tokens
        user_speaks = opens_turn(part)
        return Totals(
            self.tokens + tokens,
            tuple(by_category),
            self.definitions + (category == "tool_definitions"),
            self.deferred_tokens + (tokens if part.deferred else 0),
            self.sealed_tokens + measure.sealed_tokens,
            by_category[_REASONING] if user_speaks else self.earlier_reasoning,
            self.sealed_tokens if user_speaks else self.earlier_sealed,
            self.opening or category,
            self.tokens + tokens if part.cache_seconds else self.marked_tokens,
        )


def opens_turn(part: Part) -> bool:
    """Whether the user speaks again with this part."""
    return part.opens_message and part.category in ("user", "media")


def estimate(preamble: Totals, history: Totals, options: Options, family: "Family") -> ByCategory:
    """The input tokens of a request, by category."""
    tokens = list(map(add, preamble.by_category, history.by_category))
    readable = preamble.tokens - preamble.deferred_tokens + history.tokens
    if options.compact_at is not None and readable >= options.compact_at:
        # The server first writes a summary, and the model reads that in place of the history.
        tokens = list(preamble.by_category)
        tokens[_OTHER] += round(readable * _SUMMARY_SHARE)
    elif not family.reads_earlier_reasoning(options):
        tokens[_REASONING] -= history.earlier_reasoning
        tokens[_CALLS] -= history.earlier_sealed

    tokens[_OTHER] += family.priming
    if options.thinking and not options.forces_call:
        tokens[_OTHER] += family.thinking_prompt.get(options.thinking, 0)
    if options.pro_mode:
        tokens[_OTHER] += _PRO_MODE_PROMPT
    if preamble.definitions or history.definitions:
        tokens[_DEFINITIONS] += _tool_prompt_tokens(preamble, history, options, family)
    if options.response_schema is not None:
        tokens[_INSTRUCTIONS] += _response_schema_tokens(options.response_schema, family)
    return tuple(tokens)


def _tool_prompt_tokens(preamble: Totals, history: Totals, options: Options, family: "Family") -> int:
    if family.style != "typescript":
        if options.forces_call and family.forced_tool_prompt:
            return family.forced_tool_prompt
        return family.tool_prompt
    tokens = family.late_tool_prompt if history.definitions else 0
    if preamble.definitions:
        tokens += family.tool_prompt
        if family.tools_in_system_message and history.opening != "instructions":
            tokens += family.message
    return tokens


def _response_schema_tokens(schema: Any, family: "Family") -> int:
    if not isinstance(schema, dict) or family.schema_prompt is None:
        return 0
    if family.style == "typescript":
        shown = compact({key: schema[key] for key in schema if key not in ("required", "additionalProperties")})
    else:
        shown = spaced_json(schema)
    return family.schema_prompt + family.tokenizer.count(shown)
