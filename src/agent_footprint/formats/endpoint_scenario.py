"""The scenario file of `footprint serve`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ..userfiles import read_toml, validate
from .fields import Name, StrictTable, toml_as_json

DEFAULT_MAX_REQUESTS = 1000
DEFAULT_MODELS = ("scripted-model",)

# `cut` ends a stream before its terminal event, `drop` breaks the connection there, and `stall` goes silent there.
Ending = Literal["complete", "cut", "drop", "stall"]
Seconds = Annotated[float, Field(ge=0, le=3600)]


def _as_json(arguments: Any) -> Any:
    if not isinstance(arguments, dict | str):
        raise ValueError("should be a table, or a string for a tool that takes free text")
    return toml_as_json(arguments)


Arguments = Annotated[dict[str, Any] | str, BeforeValidator(_as_json)]


class EndpointCall(StrictTable):
    """One of a step's parallel calls."""

    tool: Name
    arguments: Arguments = Field(default_factory=dict)
    server: Name | None = None


class EndpointStep(StrictTable):
    """What the model does in one turn."""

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


class EndpointScenario(StrictTable):
    """The whole file: the steps that each conversation gets, in order."""

    version: Literal[1] = 1
    max_requests: int = Field(DEFAULT_MAX_REQUESTS, ge=1)
    models: list[Name] = Field(default=list(DEFAULT_MODELS), min_length=1)
    steps: list[EndpointStep] = Field(min_length=1)


def load_endpoint_scenario(path: Path) -> EndpointScenario:
    return validate(EndpointScenario, read_toml(path), path)
