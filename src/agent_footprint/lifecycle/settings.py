"""What the user chose for a run, and the environment that follows from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..clients.base.upstream import Upstream
from ..errors import FootprintError
from ..live.routing import is_loopback
from ..wire.credentials import MADE_UP_KEY
from .agents import Agent

URL_PLACEHOLDER = "{url}"


@dataclass(frozen=True)
class LifecycleSettings:
    """The options of `footprint lifecycle` that every cell shares."""

    out: Path
    timeout: float
    upstream: Upstream | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    def keys(self, agent: Agent) -> dict[str, str]:
        """The user's own keys go only to the user's own endpoint."""
        own = {**os.environ, **self.variables} if self.upstream else self.variables
        keys: dict[str, str] = {}
        for names in agent.keys:
            given = {name: own[name] for name in names if own.get(name)}
            keys |= given or {names[0]: MADE_UP_KEY}
        return keys


def parse_upstream(url: str | None, harnesses: Sequence[str]) -> Upstream | None:
    upstream = None if url is None else Upstream.parse(url)
    if upstream and not harnesses and not is_loopback(upstream.host):
        raise FootprintError(f"--upstream needs --harness, or {upstream.host} would be sent three providers' keys")
    return upstream


def parse_variables(assignments: Sequence[str]) -> dict[str, str]:
    """`NAME=VALUE`, or `NAME` for the value that it has here."""
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not name.isidentifier():
            raise FootprintError("--env takes NAME=VALUE or NAME")  # the text is not repeated, since it may be a key
        if not equals and name not in os.environ:
            raise FootprintError(f"--env {name}: that variable is not set")
        variables[name] = value if equals else os.environ[name]
    return variables
