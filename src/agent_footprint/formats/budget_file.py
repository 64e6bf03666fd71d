"""The budget file: limits per tool, server, request and conversation, and the losses that are allowed."""

import math
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, PlainValidator, model_validator

from ..errors import FootprintError
from ..userfiles import read_toml, validate
from .fields import StrictTable
from .probe_losses import LossRule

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


class ToolLimits(StrictTable):
    """A `[tool.PATTERN]` section."""

    definition_bytes: Limits = ()
    definition_tokens: Limits = ()
    output_bytes: Limits = ()
    output_tokens: Limits = ()
    calls: Limits = ()
    carried_tokens: Limits = ()
    truncated_outputs: Limits = ()


class ServerLimits(ToolLimits):
    """A `[server.PATTERN]` section."""

    instruction_bytes: Limits = ()
    instruction_tokens: Limits = ()


class _SpendLimits(StrictTable):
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


class AllowedLoss(StrictTable):
    """A loss that does not fail the check, as long as it stays within the sizes and names that are given."""

    rule: LossRule
    subject: str  # `server/tool`, `tool` or `server`, with wildcards
    calls: NonNegativeInt | None = None
    lost_bytes: NonNegativeInt | None = None
    parameters: NonNegativeInt | None = None  # for `dropped_parameters`, which has no size in bytes
    names: list[str] | None = None  # of the parameters, or the parts of a result, that may be dropped

    @model_validator(mode="after")
    def _has_no_idle_ceiling(self) -> Self:
        if self.parameters is not None and self.rule != "dropped_parameters":
            raise ValueError("`parameters` is a ceiling only for the rule dropped_parameters")
        if self.names is not None and self.rule not in ("dropped_parameters", "dropped_content"):
            raise ValueError("`names` is only for the rules dropped_parameters and dropped_content")
        return self


class Rule(NamedTuple):
    """One limit, with what it applies to."""

    client: str | None
    scope: Scope
    pattern: str | None
    metric: str
    limit: Limit

    def __str__(self) -> str:
        name = f'{self.scope}."{self.pattern}".{self.metric}' if self.pattern else f"{self.scope}.{self.metric}"
        return f'client."{self.client}".{name}' if self.client else name


class ClientLimits(StrictTable):
    """What a `[client.PATTERN]` section holds. At the top of the file, the same keys hold for every client."""

    allowed_losses: list[AllowedLoss] | None = None  # None: losses are not checked
    tool: dict[str, ToolLimits] = Field(default_factory=dict)
    server: dict[str, ServerLimits] = Field(default_factory=dict)
    request: RequestLimits = RequestLimits()
    conversation: ConversationLimits = ConversationLimits()


class Budget(ClientLimits):
    """The whole file."""

    version: Literal[1] = 1
    baseline: str | None = None  # a capture or a probe report, relative to the file
    client: dict[str, ClientLimits] = Field(default_factory=dict)

    def by_client(self) -> list[tuple[str | None, ClientLimits]]:
        return [(None, self), *self.client.items()]

    def rules(self) -> Iterator[Rule]:
        for client, own in self.by_client():
            sections: list[tuple[Scope, str | None, StrictTable]] = [("tool", *entry) for entry in own.tool.items()]
            sections += [("server", *entry) for entry in own.server.items()]
            sections += [("request", None, own.request), ("conversation", None, own.conversation)]
            for scope, pattern, section in sections:
                for metric, limits in section:  # a pydantic model gives its fields
                    yield from (Rule(client, scope, pattern, metric, limit) for limit in limits)


def covers(client: str | None, variant: str | None) -> bool:
    """Whether a section's pattern, such as `claude` or `claude direct`, is about this client and mode of a probe."""
    if client is None:
        return True
    return variant is not None and (fnmatchcase(variant, client) or fnmatchcase(variant.partition(" ")[0], client))


def read_budget(path: Path) -> Budget:
    budget = validate(Budget, read_toml(path), path)
    rules = list(budget.rules())
    if not rules and all(section.allowed_losses is None for _, section in budget.by_client()):
        raise FootprintError(f"{path}: the budget sets no limit")
    if not budget.baseline and (rule := next((rule for rule in rules if rule.limit.kind != "absolute"), None)):
        raise FootprintError(f'{path}: {rule} is a growth limit, which needs baseline = "PATH" at the top of the file')
    return budget
