"""A first budget, made from what was measured."""

import math
import re
from collections import defaultdict
from typing import Any

import tomli_w

from ..formats.budget_file import Scope
from .figures import figures
from .profile import Profile
from .summary import rows

HEADROOM = 1.2
_STARTING_METRICS: dict[str, tuple[str, ...]] = {
    "tool": ("definition_tokens", "output_tokens"),
    "server": ("definition_tokens",),
    "request": ("estimated_input_tokens",),
    "conversation": ("estimated_input_tokens",),
}


def starting_budget(profile: Profile) -> str:
    """A budget that `run` meets with headroom. Built-in tools get no limits, since no user can shrink them."""
    tools = [tool for tool in rows(profile.tools) if tool["origin"] in ("client", "provider")]
    built_in = {(tool["server"], name) for tool in tools for name in (tool["tool"], None)} - {(None, None)}
    largest: defaultdict[tuple[Scope, str], dict[str, float]] = defaultdict(dict)
    for figure in figures(profile):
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
