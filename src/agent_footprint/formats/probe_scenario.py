"""The scenario file of `footprint probe`: what the scripted model is to call, and what is expected of each result."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ..errors import FootprintError
from ..userfiles import read_toml, validate
from ..wire.values import map_strings
from .fields import Name, StrictTable, toml_as_json
from .probe_report import Survivor
from .server_config import ServerEntry

# `${ID.PATH}` is a value from the result of an earlier call, and `$${` is a literal `${`.
_REFERENCE = re.compile(r"\$\$\{|\$\{([^{}]*)\}")

Marker = Annotated[str, StringConstraints(min_length=1)]
Arguments = Annotated[dict[str, Any], BeforeValidator(toml_as_json)]


class Expectation(StrictTable):
    """What must hold of a call's result as the model gets it. A key that is left out is not checked."""

    error: bool | None = None
    truncated: bool | None = None
    duplicated: bool | None = None
    json_parses: bool | None = None
    survived: Survivor | None = None
    marker_hits: int | None = Field(default=None, ge=0)
    contains: list[Marker] = Field(default_factory=list)
    max_bytes: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)


class ProbeCall(StrictTable):
    """One call that the scripted model makes."""

    tool: Name
    server: Name | None = None
    id: Annotated[str, StringConstraints(pattern=r"^[\w-]+$")] | None = None
    arguments: Arguments = Field(default_factory=dict)
    target: bool = False
    expect: Expectation = Field(default_factory=Expectation)


class ScenarioServer(ServerEntry):
    """A server as in a client's config file, except that an unknown key is an error."""

    model_config = ConfigDict(extra="forbid")


class ProbeScenario(StrictTable):
    """The whole file: the servers, and the calls in order."""

    version: Literal[1] = 1
    name: Name = "calls"
    markers: list[Marker] = Field(default_factory=list)
    error_markers: list[Marker] = Field(default_factory=list)
    servers: dict[str, ScenarioServer] = Field(default_factory=dict)
    calls: list[ProbeCall] = Field(default_factory=list, max_length=500)

    @property
    def target(self) -> int:
        """The position of the main call: the one so marked, or else the first."""
        return next((position for position, call in enumerate(self.calls) if call.target), 0)

    @model_validator(mode="after")
    def _refers_backwards(self) -> Self:
        if sum(call.target for call in self.calls) > 1:
            raise ValueError("only one call can be the `target`")
        earlier: set[str | None] = set()
        for number, call in enumerate(self.calls, 1):
            for reference in _references(call.arguments):
                if reference.partition(".")[0] not in earlier:
                    raise ValueError(
                        f"call {number}: ${{{reference}}} names no earlier call's `id` (write $${{ for a literal ${{)"
                    )
            if call.id and call.id in earlier:
                raise ValueError(f"call {number}: the id '{call.id}' is used twice")
            earlier.add(call.id)
        return self


def load_probe_scenario(path: Path) -> ProbeScenario:
    return validate(ProbeScenario, {"name": path.stem.strip() or "calls", **read_toml(path)}, path)


def call_from_option(text: str) -> ProbeCall:
    """The call of `--call TOOL=JSON`. Its arguments are literal."""
    tool, _, written = text.partition("=")
    try:
        arguments = json.loads(written.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise FootprintError(f"--call {tool}: the arguments are not valid JSON: {error}") from None
    if not tool.strip() or not isinstance(arguments, dict):
        raise FootprintError(f"""--call {tool}: expected TOOL or TOOL='{{"name": "value"}}'""")
    return ProbeCall(tool=tool, arguments=map_strings(arguments, lambda string: string.replace("${", "$${")))


def fill(arguments: dict[str, Any], look_up: Callable[[str], Any]) -> dict[str, Any]:
    """`arguments` with their references replaced. A string that is one reference takes its value's type."""

    def as_text(match: re.Match[str]) -> str:
        if match[1] is None:
            return "${"
        value = look_up(match[1])
        return value if isinstance(value, str) else json.dumps(value)

    def filled(string: str) -> Any:
        whole = _REFERENCE.fullmatch(string)
        return look_up(whole[1]) if whole and whole[1] is not None else _REFERENCE.sub(as_text, string)

    return dict(map_strings(arguments, filled))


def _references(arguments: dict[str, Any]) -> list[str]:
    found: list[str] = []
    fill(arguments, found.append)
    return found
