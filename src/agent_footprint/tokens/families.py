"""The constants of each model family.

Sources, in the comments:
  docs      the provider's documentation of tool use, vision and token counting
  fitted    by scripts/fit-tokens.py, on the public exchanges that docs/tokens.md describes;
            a constant that the script does not list, or has no exchange for, is measured
  measured  what is left of reported usage once the rendered text is taken away, on a few of those exchanges
"""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from ..model import Options
from . import hosted
from .images import Flat, ImageRule, Patches, Tiles
from .tokenizers import CLAUDE_3, CLAUDE_4_7, GEMINI, O200K, Tokenizer

Style = Literal["typescript", "json", "gemini", "outline", "values"]


@dataclass(slots=True, frozen=True)
class Family:
    """How one group of models renders a request."""

    tokenizer: Tokenizer
    style: Style  # how tools are rendered; see tools.py
    image: ImageRule
    page: int  # of a PDF, its picture and a typical amount of text
    group: str  # the families that share their fitted constants
    error: float = 0.2  # the share by which the estimate of a large request may fall short; see docs/tokens.md
    message: int = 0
    assistant: int = 0  # on top of that, for a message of the model's own
    priming: int = 0  # opens the reply
    tool_prompt: int = 0  # hidden instructions that come with any tool
    forced_tool_prompt: int | None = None  # the same where the request forces a call
    definition: int = 0
    grammar: int = 0  # introduces a tool's grammar
    escapes_definitions: bool = False  # they are JSON in ASCII
    late_tool_prompt: int = 0  # comes with definitions that arrive in the history
    call: int = 0
    argument: int = 0
    output: int = 0
    parallel: int = 0  # each further call in one message
    parallel_output: int = 0  # each further output in one message
    tools_in_system_message: bool = False  # which is opened for them where there is none
    schema_prompt: int | None = None  # introduces a response schema; None where the schema is not counted
    thinking_prompt: dict[str, int] = field(default_factory=dict)  # by `thinking.type`
    hosted: dict[str, int] = field(default_factory=dict)  # hidden definitions, by the start of the tool's type
    sealed_envelope: int = 0  # the bytes of encrypted reasoning that stand for no token
    sealed_rate: int = 0  # and the tokens in each thousand bytes of the rest
    keeps_reasoning: bool = True  # of turns before the last user message
    audio_second: int = 32
    video_second: int = 263
    # Where the request asks for another resolution than the default.
    page_at: dict[str, int] = field(default_factory=dict)
    video_second_at: dict[str, int] = field(default_factory=dict)
    name: str = field(default="", compare=False)  # the same in every process, as the key of what was measured

    def sealed_tokens(self, size: int) -> int:
        return round((size - self.sealed_envelope) * self.sealed_rate / 1000) if size > self.sealed_envelope else 0

    def reads_earlier_reasoning(self, options: Options) -> bool:
        return options.keeps_reasoning or (self.keeps_reasoning and not options.drops_reasoning)


# Images and what is kept of reasoning: docs. The rest: fitted.
_GPT_4O = Family(
    O200K, "typescript", Tiles(85, 170), page=700, group="gpt-4", error=0.05, audio_second=10,
    message=4, priming=3, tool_prompt=10, call=7, output=6, parallel=11, schema_prompt=8,
    late_tool_prompt=95, grammar=57, hosted=hosted.GPT_4, sealed_envelope=1022, sealed_rate=206, keeps_reasoning=False,
)  # fmt: skip
_GPT_5 = replace(
    _GPT_4O, image=Tiles(70, 140), group="gpt-5", hosted=hosted.GPT_5,
    priming=2, assistant=2, tool_prompt=15, call=11, output=8, parallel=0, sealed_envelope=1000, sealed_rate=208,
)  # fmt: skip
_GPT_5_2 = replace(_GPT_5, image=Patches(32, 2048, 1536, 1.2))
_GPT_5_4 = replace(_GPT_5, image=Patches(32, 2048, 2500, 1.2, ("original",)))
_GPT_5_5 = replace(_GPT_5, image=Patches(32, 2048, 2500, 1.2, ("original", "auto", None)))
_GPT_5_6 = replace(_GPT_5_5, keeps_reasoning=True)
# Chat Completions wraps the same declarations in longer instructions: measured.
_CHAT_TOOL_PROMPT = {"gpt-4": 12, "gpt-5": 97}

# Images, tool prompts and what is kept of reasoning: docs. The rest: fitted.
_CLAUDE_4 = Family(
    CLAUDE_3, "json", Patches(28, 1568, 1568), page=1600, group="claude-4", error=0.05, escapes_definitions=True,
    message=3, priming=4, tool_prompt=313, forced_tool_prompt=315, definition=3,
    call=18, argument=15, output=16, parallel=18, parallel_output=18,
    schema_prompt=122, thinking_prompt={"enabled": 29, "adaptive": 17},
    hosted=hosted.CLAUDE_4, sealed_envelope=210, sealed_rate=223, keeps_reasoning=False,
)  # fmt: skip
_CLAUDE_4_5 = replace(_CLAUDE_4, tool_prompt=496, forced_tool_prompt=588)
_CLAUDE_4_6 = replace(_CLAUDE_4, tool_prompt=497, forced_tool_prompt=589, keeps_reasoning=True)
_CLAUDE_4_7 = replace(
    _CLAUDE_4_6, tokenizer=CLAUDE_4_7, image=Patches(28, 2576, 4784), priming=8,
    tool_prompt=675, forced_tool_prompt=804, thinking_prompt={}, sealed_envelope=250, sealed_rate=286,
    group="claude-4.7", escapes_definitions=False, definition=2, call=24, hosted=hosted.CLAUDE_4_7,
)  # fmt: skip
_CLAUDE_4_8 = replace(
    _CLAUDE_4_7, group="claude-4.8", tool_prompt=290, forced_tool_prompt=410,
    message=2, priming=4, definition=0, call=20, argument=11, output=12,
)  # fmt: skip

# Media: docs. The rest: fitted. Up to 2.0, and on Vertex AI, the count holds names and values but no framing.
_GEMINI_2 = Family(
    GEMINI, "values", Flat(258, {"low": 64}), page=258, group="gemini-2",
    page_at={"low": 64}, video_second_at={"low": 64},
)  # fmt: skip
_GEMINI_2_5 = replace(
    _GEMINI_2, style="outline", group="gemini-2.5", message=1, definition=19, call=7, argument=3, output=6
)
_GEMINI_3 = replace(
    _GEMINI_2_5, style="gemini", group="gemini-3", image=Flat(1090, {"low": 280, "medium": 560, "ultra_high": 2240}),
    page=520, page_at={"low": 280, "high": 1120}, audio_second=25, video_second=95, video_second_at={"high": 305},
    definition=14, argument=2, sealed_envelope=102, sealed_rate=211, keeps_reasoning=False,
)  # fmt: skip

# Open-weight models, whose chat templates show tools as JSON. Measured, across several vendors.
_OPEN = Family(
    O200K, "json", Patches(28, 2048, 2500), page=700, group="open",
    message=4, priming=3, tool_prompt=80, definition=10, call=10, argument=3, output=4, schema_prompt=20,
)  # fmt: skip

# The first match wins. Each vendor's last row is its newest family, and takes the names that are still to come.
_BY_NAME = (
    (r"gpt-4o-mini", replace(_GPT_4O, image=Tiles(2833, 5667))),
    (r"gpt-4\.1-mini", replace(_GPT_4O, image=Patches(32, 2048, 1536, 1.62))),
    (r"gpt-4\.1-nano", replace(_GPT_4O, image=Patches(32, 2048, 1536, 2.46))),
    (r"gpt-[34]", _GPT_4O),
    (r"\bo4-mini", replace(_GPT_5, image=Patches(32, 2048, 1536, 1.72))),
    (r"\bo[13]\b", replace(_GPT_5, image=Tiles(75, 150))),
    (r"gpt-5-nano", replace(_GPT_5, image=Patches(32, 2048, 1536, 1.5))),
    (r"gpt-5-mini|gpt-5\.[23]\b", _GPT_5_2),
    (r"gpt-5(?!\.)|gpt-5\.1\b", _GPT_5),
    (r"gpt-5\.4\b", _GPT_5_4),
    (r"gpt-5\.5\b|gpt-oss|codex-mini", _GPT_5_5),
    (r"gpt-|codex", _GPT_5_6),
    (r"claude-3-opus", replace(_CLAUDE_4, tool_prompt=530, forced_tool_prompt=281)),
    (r"claude-3.*haiku", replace(_CLAUDE_4, tool_prompt=264, forced_tool_prompt=355)),
    (r"claude-(\w+-)?4[-.]5\b.*opus|opus-4[-.]5\b", replace(_CLAUDE_4_5, keeps_reasoning=True)),
    (r"claude-(\w+-)?4[-.]5\b", _CLAUDE_4_5),
    (r"claude-(\w+-)?4[-.]6\b", _CLAUDE_4_6),
    (r"claude-(\w+-)?4[-.]7\b", _CLAUDE_4_7),
    (r"claude-[23]|claude-(\w+-)?4(?![-.]([89]|\d\d)\b)", _CLAUDE_4),
    (r"sonnet-5", replace(_CLAUDE_4_8, tool_prompt=354, forced_tool_prompt=474)),
    (r"claude", _CLAUDE_4_8),
    (r"gemini-(1\.|2\.0)", _GEMINI_2),
    (r"gemini-2\.5", _GEMINI_2_5),
    (r"gemini|gemma", _GEMINI_3),
    (r"qwen", replace(_OPEN, keeps_reasoning=False)),  # measured
    (r"llama|deepseek|[ism]tral|glm|kimi|minimax", _OPEN),
)


def _on_chat_completions(family: Family) -> Family:
    if family.style != "typescript":
        return replace(family, parallel_output=0)  # each output is a message of its own
    tool_prompt = _CHAT_TOOL_PROMPT[family.group]
    return replace(family, tool_prompt=tool_prompt, tools_in_system_message=bool(family.parallel))


def _on_vertex(family: Family) -> Family:
    if family.tokenizer is not GEMINI:
        return family
    unframed = replace(family, style="values", group="vertex", sealed_rate=0)
    return replace(unframed, message=0, definition=1, call=0, argument=0, output=0)


# What a platform changes about any model that it serves, and the family of a model whose name tells nothing.
_ON_PLATFORM = {"chat": _on_chat_completions, "vertex": _on_vertex}
_NEWEST_ON_PLATFORM = {"anthropic": _CLAUDE_4_8, "gemini": _GEMINI_3, "vertex": _GEMINI_3}
_UNKNOWN = replace(_GPT_5_5, error=_OPEN.error)  # any vendor may serve OpenAI's dialects


@lru_cache(maxsize=256)
def family_of(platform: str | None, model: str | None) -> Family:
    """By the model's name, since gateways serve any model in any dialect; else the platform's newest family."""
    name = (model or "")[:200].lower()
    matched, family = "", _NEWEST_ON_PLATFORM.get(platform or "", _UNKNOWN)
    for pattern, named in _BY_NAME:
        if re.search(pattern, name):
            matched, family = pattern, named
            break
    if platform in _ON_PLATFORM:
        family = _ON_PLATFORM[platform](family)
    return replace(family, name=f"{platform} {matched}")
