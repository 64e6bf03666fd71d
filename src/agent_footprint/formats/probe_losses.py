"""What a server declared or returned and the model never got, as a probe's report lists it."""

from typing import Literal

from pydantic import BaseModel

from ..phrases import qualified

LossRule = Literal[
    "unprobed_server",
    "dropped_server",
    "unlisted_tool",
    "collided_tool",
    "hidden_tool",
    "rejected_result",
    "cut_result",
    "dropped_content",
    "cut_instructions",
    "cut_description",
    "dropped_parameters",
    "dropped_descriptions",
    "missing_capability",
    "dropped_error_flag",
    "stripped_keywords",
    "dropped_fields",
]

# The gravest first.
RULE_WORDS: dict[LossRule, str] = {
    "unprobed_server": "not probed, so nothing of it is known to arrive",
    "dropped_server": "the whole server is dropped",
    "unlisted_tool": "never listed",
    "collided_tool": "lost in a collision of names",
    "hidden_tool": "never shown to the model",
    "rejected_result": "the result is rejected",
    "cut_result": "the result is cut",
    "dropped_content": "part of the result is dropped",
    "cut_instructions": "the instructions are cut",
    "cut_description": "the description is cut",
    "dropped_parameters": "parameters are dropped",
    "dropped_descriptions": "parameter descriptions are dropped",
    "missing_capability": "the call needs a capability that the client lacks",
    "dropped_error_flag": "the error flag is dropped, so only the words tell of the failure",
    "stripped_keywords": "schema keywords are stripped",
    "dropped_fields": "fields of the definition are left out",
}
# Under these the model cannot call the tool at all.
TOOL_ABSENCES: tuple[LossRule, ...] = ("unlisted_tool", "collided_tool", "hidden_tool")
ABSENCES: tuple[LossRule, ...] = ("unprobed_server", "dropped_server", *TOOL_ABSENCES)


def rank(rule: LossRule) -> int:
    """A key that sorts the gravest rule first."""
    return list(RULE_WORDS).index(rule)


def rule_in_words(rule: LossRule, detail: str | None) -> str:
    return f"{RULE_WORDS[rule]}: {detail}" if detail else RULE_WORDS[rule]


def size_clause(lost_bytes: int | None) -> str:
    return f", {lost_bytes:,} B lost" if lost_bytes else ""


def reason_clause(reason: str | None) -> str:
    return f'. The client says: "{reason}"' if reason else ""


class Loss(BaseModel):
    """One thing that did not reach the model in one run. Its rule, server and tool name it from probe to probe."""

    rule: LossRule
    server: str
    tool: str | None = None  # None for a whole server, its instructions, and tools whose names are unknown
    call_ordinal: int | None = None  # for a result
    lost_bytes: int | None = None  # None where it is not measured
    detail: str | None = None  # our own words: which keywords, which part, which other tool
    reason: str | None = None  # the client's own words, if it gave any
    unavoidable: bool = False  # the client does this to every server, so it is shown and fails no gate

    @property
    def subject(self) -> str:
        return qualified(self.server, self.tool)

    @property
    def sentence(self) -> str:
        """All that is known, but for the client's name."""
        words = rule_in_words(self.rule, self.detail)
        return f"{self.subject}: {words}{size_clause(self.lost_bytes)}{reason_clause(self.reason)}"
