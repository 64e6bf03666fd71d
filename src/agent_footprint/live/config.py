"""The private channel between the addon and the process that started its mitmdump."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Self

# The environment, not the command line: a corporate proxy's URL may hold a password.
_VARIABLE = "_FOOTPRINT_PROXY_SETTINGS"
# Starts a line of mitmdump's output that is a JSON message for the parent, not a log line.
MESSAGE_MARK = "\x1efootprint "


@dataclass(frozen=True)
class ProxyConfig:
    """What the parent asks of the addon, beyond mitmdump's options."""

    capture: str
    capture_descriptor: int  # of the capture, which the parent has opened and locked
    model_only: bool = False  # forward other traffic, and leave it out of the capture
    flag_loopback: bool = False  # whatever footprint_auth allows, a loopback upstream should need no credential
    recording: str | None = None
    scratch: list[str] = field(default_factory=list)  # folders to remove at the end, which a killed parent cannot
    proxies: dict[str, str] = field(default_factory=dict)  # the next proxy by scheme, and `no` for its exceptions

    def to_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))}

    @classmethod
    def from_environment(cls) -> Self | None:
        text = os.environ.get(_VARIABLE)
        return cls(**json.loads(text)) if text else None
