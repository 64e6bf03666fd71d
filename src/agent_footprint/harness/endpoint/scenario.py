"""The scenario file of `footprint serve`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator
from pydantic_core import to_jsonable_python

from ...userfiles import read_toml, validate
from .calling import WantedCall
from .model import Answer, Ending
from .server import DEFAULT_MAX_REQUESTS, DEFAULT_MODELS
from .steps import ScriptStep, StepwiseScript

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


def _as_json(arguments: Any) -> Any:
    if not isinstance(arguments, dict | str):
        raise ValueError("should be a table, or a string for a tool that takes free text")
    return to_jsonable_python(arguments, inf_nan_mode="strings")  # TOML has dates and inf, and JSON has not


Arguments = Annotated[dict[str, Any] | str, BeforeValidator(_as_json)]


class _EndpointTable(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EndpointCall(_EndpointTable):
    tool: Name
    arguments: Arguments = Field(default_factory=dict)
    server: Name | None = None


class EndpointStep(_EndpointTable):
    text: str = ""
    reasoning: str | None = None
    tool: Name | None = None
    arguments: Arguments = Field(default_factory=dict)
    server: Name | None = None
    calls: list[EndpointCall] = Field(default_factory=list)
    status: int = 200
    delay: Seconds = 0
    pace: Seconds = 0
    end: Ending = "complete"
    input_tokens: int | None = Field(None, ge=0)

    @field_validator("status")
    @classmethod
    def _is_success_or_error(cls, status: int) -> int:
        if status != 200 and not 400 <= status <= 599:
            raise ValueError("should be 200, or an error from 400 to 599")
        return status

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.tool and self.calls:
            raise ValueError("give `tool` for one call or `calls` for several, not both")
        if not self.tool and (self.arguments or self.server):
            raise ValueError("`arguments` and `server` need a `tool`")
        if self.status != 200 and (self.tool or self.calls or self.end != "complete"):
            raise ValueError("a step with an error `status` has no calls and no `end`")
        if not (self.text or self.tool or self.calls or self.status != 200 or self.end != "complete"):
            raise ValueError("a step needs `text`, `tool`, `calls`, `status` or `end`")
        return self

    def step(self) -> ScriptStep:
        calls = [WantedCall(self.tool, self.arguments, self.server)] if self.tool else []
        calls += [WantedCall(call.tool, call.arguments, call.server) for call in self.calls]
        answer = Answer(
            text=re.findall(r"\S+\s*|\s+", self.text) if self.pace else self.text,
            reasoning=self.reasoning,
            status=self.status,
            delay=self.delay,
            pace=self.pace,
            end=self.end,
            input_tokens=self.input_tokens,
        )
        return ScriptStep(calls, answer)


class EndpointScenario(_EndpointTable):
    version: Literal[1] = 1
    max_requests: int = Field(DEFAULT_MAX_REQUESTS, ge=1)
    models: list[Name] = Field(default=list(DEFAULT_MODELS), min_length=1)
    steps: list[EndpointStep] = Field(min_length=1)

    def script(self) -> StepwiseScript:
        return StepwiseScript(*(step.step() for step in self.steps))


def load_scenario(path: Path) -> EndpointScenario:
    return validate(EndpointScenario, read_toml(path), path)
