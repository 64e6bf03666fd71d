"""The budget file: limits per tool, server, request and conversation."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import tomli_w
from pydantic import BaseModel, ConfigDict, PlainValidator

from ..errors import FootprintError
from ..userfiles import read_toml, validate
from .figures import Scope, figures
from .run import Run
from .summary import rows

HEADROOM = 1.2
_STARTING_METRICS: dict[str, tuple[str, ...]] = {
    "tool": ("definition_tokens", "output_tokens"),
    "server": ("definition_tokens",),
    "request": ("estimated_input_tokens",),
    "conversation": ("estimated_input_tokens",),
}
_GROWTH = re.compile(r"\+\s*(\d+(?:\.\d+)?)\s*(%?)")


class Limit(NamedTuple):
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


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ToolLimits(_Section):
    definition_bytes: Limits = ()
    definition_tokens: Limits = ()
    output_bytes: Limits = ()
    output_tokens: Limits = ()
    calls: Limits = ()
    carried_tokens: Limits = ()
    truncated_outputs: Limits = ()


class _SpendLimits(_Section):
    estimated_input_tokens: Limits = ()
    reported_input_tokens: Limits = ()
    cost_usd: Limits = ()


class RequestLimits(_SpendLimits):
    bytes: Limits = ()
    tools_bytes: Limits = ()


class ConversationLimits(_SpendLimits):
    requests: Limits = ()
    cache_breaks: Limits = ()


class Rule(NamedTuple):
    scope: Scope
    pattern: str | None
    metric: str
    limit: Limit

    def __str__(self) -> str:
        return ".".join(filter(None, (self.scope, self.pattern and f'"{self.pattern}"', self.metric)))


class Budget(_Section):
    version: Literal[1] = 1
    baseline: str | None = None  # a capture or a probe report, relative to the file
    tool: dict[str, ToolLimits] = {}
    server: dict[str, ToolLimits] = {}
    request: RequestLimits = RequestLimits()
    conversation: ConversationLimits = ConversationLimits()

    def rules(self) -> Iterator[Rule]:
        sections: list[tuple[Scope, str | None, _Section]] = [("tool", *entry) for entry in self.tool.items()]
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


def starting_budget(run: Run) -> str:
    """A budget that `run` meets with headroom. Built-in tools get no limits, since no user can shrink them."""
    tools = [tool for tool in rows(run.tools) if tool["origin"] in ("client", "provider")]
    built_in = {(tool["server"], name) for tool in tools for name in (tool["tool"], None)} - {(None, None)}
    largest: defaultdict[tuple[Scope, str], dict[str, float]] = defaultdict(dict)
    for figure in figures(run):
        wanted = figure.metric in _STARTING_METRICS.get(figure.scope, ())
        if wanted and figure.value is not None and (figure.server, figure.name) not in built_in:
            values = largest[figure.scope, figure.subject]
            values[figure.metric] = max(values.get(figure.metric, 0), figure.value)
    document: dict[str, Any] = {"version": 1}
    for (scope, subject), values in largest.items():
        limits = {metric: math.ceil(value * HEADROOM) for metric, value in values.items()}
        if scope in ("tool", "server"):
            document.setdefault(scope, {})[re.sub(r"[*?[]", r"[\g<0>]", subject)] = limits
        else:
            document[scope] = limits
    return (
        f"# Each limit is the measured figure plus {HEADROOM - 1:.0%}. Tokens are estimates.\n{tomli_w.dumps(document)}"
    )
