"""The budget file: limits per tool, server, request and conversation."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, PlainValidator

from ..errors import FootprintError
from ..userfiles import read_toml, validate

Scope = Literal["tool", "server", "request", "conversation", "category"]
_GROWTH = re.compile(r"\+\s*(\d+(?:\.\d+)?)\s*(%?)")


class Limit(NamedTuple):
    """A ceiling, or how far a figure may grow past the baseline's."""

    amount: float
    kind: Literal["absolute", "growth", "percent"]

    def ceiling(self, baseline: float) -> float:
        if self.kind == "absolute":
            return self.amount
        return baseline + (self.amount if self.kind == "growth" else baseline * self.amount / 100)


def _limits(value: Any) -> tuple[Limit, ...]:
    return tuple(map(_limit, value if isinstance(value, list) and value else [value]))


def _limit(value: Any) -> Limit:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return Limit(value, "absolute")
    if isinstance(value, str) and (match := _GROWTH.fullmatch(value.strip())):
        return Limit(float(match[1]), "percent" if match[2] else "growth")
    raise ValueError(f'{value!r} is no limit: give a number such as 2000, or growth such as "+10%" or "+500"')


Limits = Annotated[tuple[Limit, ...], PlainValidator(_limits)]


class _BudgetSection(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ToolLimits(_BudgetSection):
    """A `[tool.PATTERN]` or `[server.PATTERN]` section."""

    definition_bytes: Limits = ()
    definition_tokens: Limits = ()
    output_bytes: Limits = ()
    output_tokens: Limits = ()
    calls: Limits = ()
    carried_tokens: Limits = ()
    truncated_outputs: Limits = ()


class _SpendLimits(_BudgetSection):
    estimated_input_tokens: Limits = ()
    reported_input_tokens: Limits = ()
    cost_usd: Limits = ()


class RequestLimits(_SpendLimits):
    """The `[request]` section."""

    bytes: Limits = ()
    tools_bytes: Limits = ()


class ConversationLimits(_SpendLimits):
    """The `[conversation]` section."""

    requests: Limits = ()
    cache_breaks: Limits = ()


class Rule(NamedTuple):
    """One limit, with what it applies to."""

    scope: Scope
    pattern: str | None
    metric: str
    limit: Limit

    def __str__(self) -> str:
        return f'{self.scope}."{self.pattern}".{self.metric}' if self.pattern else f"{self.scope}.{self.metric}"


class Budget(_BudgetSection):
    """The whole file."""

    version: Literal[1] = 1
    baseline: str | None = None  # a capture or a probe report, relative to the file
    tool: dict[str, ToolLimits] = {}
    server: dict[str, ToolLimits] = {}
    request: RequestLimits = RequestLimits()
    conversation: ConversationLimits = ConversationLimits()

    def rules(self) -> Iterator[Rule]:
        sections: list[tuple[Scope, str | None, _BudgetSection]] = [("tool", *entry) for entry in self.tool.items()]
        sections += [("server", *entry) for entry in self.server.items()]
        sections += [("request", None, self.request), ("conversation", None, self.conversation)]
        for scope, pattern, section in sections:
            yield from (Rule(scope, pattern, metric, limit) for metric, limits in section for limit in limits)


def read_budget(path: Path) -> Budget:
    budget = validate(Budget, read_toml(path), path)
    if not (rules := list(budget.rules())):
        raise FootprintError(f"{path}: the budget sets no limit")
    if not budget.baseline and (rule := next((rule for rule in rules if rule.limit.kind != "absolute"), None)):
        raise FootprintError(f'{path}: {rule} is a growth limit, which needs baseline = "PATH" at the top of the file')
    return budget
