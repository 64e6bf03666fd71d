"""Each provider's rules for its prompt cache, as data.

Sources, in the comments:
  Anthropic  the prompt caching guide, platform.claude.com/docs/en/build-with-claude/prompt-caching
  OpenAI     the Python SDK's text on `prompt_cache_options`, `prompt_cache_retention` and `prompt_cache_diagnostics`
  Google     the context caching guide, ai.google.dev/gemini-api/docs/caching
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

# From where on a changed setting makes the cache useless.
Level = Literal["tools", "instructions", "history"]

FIVE_MINUTES = 300
ONE_HOUR = 3600


@dataclass(frozen=True, slots=True)
class CacheRules:
    """What a provider's cache holds, for how long, and what empties it."""

    seconds: int  # since the last use, unless the request asks for another lifetime
    minimum_tokens: int
    granularity: int = 1
    needs_marks: bool = False  # it holds only a prefix that ends at a cache mark
    lookback_parts: int | None = None  # how far back from a mark it looks for such a prefix
    reports_writes: bool = False  # usage then says exactly how much it holds
    sells_lifetimes: bool = False  # a request may choose five minutes or an hour, each at its price
    invalidated_by: Mapping[str, Level] = field(default_factory=dict)  # by the names in `Options.cache_settings`

    def served(self, tokens: int) -> int:
        """How much of an equal prefix of that length it serves."""
        return 0 if tokens < self.minimum_tokens else tokens - tokens % self.granularity


# Anthropic.
_CLAUDE = CacheRules(
    FIVE_MINUTES,
    1024,
    needs_marks=True,
    lookback_parts=20,
    reports_writes=True,
    sells_lifetimes=True,
    invalidated_by={
        "tool_choice": "history",
        "parallel_tool_calls": "history",
        "thinking": "history",
        "effort": "history",
        "speed": "instructions",
        "response_format": "instructions",
    },
)
# OpenAI. The settings are the reasons that its diagnostics can give. In memory, a prefix lasts five to ten minutes.
_OPENAI_SETTINGS: dict[str, Level] = dict.fromkeys(
    ("cache_key", "response_format", "effort", "verbosity", "service_tier"), "tools"
)
_GPT = CacheRules(2 * FIVE_MINUTES, 1024, granularity=128, invalidated_by=_OPENAI_SETTINGS)
_GPT_5_6 = CacheRules(ONE_HOUR // 2, 1024, reports_writes=True, invalidated_by=_OPENAI_SETTINGS)
# Google, for implicit caching. It publishes no lifetime, so the shortest of the others' is assumed.
_GEMINI = CacheRules(FIVE_MINUTES, 4096)

# The first match wins. Each vendor's last row takes the names that are still to come.
_BY_NAME = (
    (r"(opus-4[-.][56]|haiku-4[-.]5)\b|claude-4[-.]5-(opus|haiku)", replace(_CLAUDE, minimum_tokens=4096)),
    (r"opus-4[-.]7\b|mythos-preview|claude-3.*haiku", replace(_CLAUDE, minimum_tokens=2048)),
    (r"claude-(opus|fable|mythos)-[5-9]", replace(_CLAUDE, minimum_tokens=512)),
    (r"claude", _CLAUDE),
    (r"gpt-oss|gpt-3|gpt-4(-|$)|gemini-(1\.|2\.0)", None),
    (r"gpt-4|\bo[134]\b|gpt-5(?!\.)|gpt-5\.[1-5]\b|^codex", _GPT),
    (r"gpt-", _GPT_5_6),
    (r"gemini-2\.5", replace(_GEMINI, minimum_tokens=2048)),
    (r"gemini", _GEMINI),
)
# For naming a miss that usage shows on any other model. Nothing is predicted from it.
USUAL_RULES = CacheRules(FIVE_MINUTES, 1024)


@lru_cache(maxsize=256)
def cache_rules(model: str | None) -> CacheRules | None:
    """None for a model whose provider has no cache that we know."""
    name = (model or "")[:200].lower()
    return next((rules for pattern, rules in _BY_NAME if re.search(pattern, name)), None)
