"""A first budget, made from what was measured."""

import math
import re
from collections import defaultdict
from typing import Any

import tomli_w

from ..formats.budget_file import Scope
from ..formats.probe_losses import ABSENCES
from .figures import figures
from .loss_totals import RESULT_LOSSES, LossTotal, built_in_tools, servers_losses
from .profile import Profile

HEADROOM = 1.2
_STARTING_METRICS: dict[str, tuple[str, ...]] = {
    "tool": ("definition_tokens", "output_tokens"),
    "server": ("definition_tokens", "instruction_tokens"),
    "request": ("estimated_input_tokens",),
    "conversation": ("estimated_input_tokens",),
}
_HEADER = f"""\
# Each limit is the measured figure plus {HEADROOM - 1:.0%}. Tokens are estimates.
# A loss that no `allowed_losses` lists fails the check.
"""


def starting_budget(profile: Profile) -> str:
    """A budget that the input meets with headroom. Built-in tools get no limits, since no user can shrink them."""
    tools = built_in_tools(profile)
    # With the sums of their namespaces, which count as servers. A figure with neither name is of a whole request.
    built_in = (tools | {(server, None) for server, _ in tools}) - {(None, None)}
    largest: defaultdict[tuple[str | None, Scope, str], dict[str, float]] = defaultdict(dict)
    for figure in figures(profile):
        wanted = figure.metric in _STARTING_METRICS.get(figure.scope, ())
        if wanted and figure.value is not None and (figure.server, figure.name) not in built_in:
            values = largest[figure.variant, figure.scope, figure.subject]
            values[figure.metric] = max(values.get(figure.metric, 0), figure.value)
    document: dict[str, Any] = {"version": 1, "allowed_losses": []}
    for loss in servers_losses(profile):
        _section(document, loss.variant).setdefault("allowed_losses", []).append(_allowance(loss))
    for (variant, scope, subject), values in largest.items():
        limits = {metric: _with_headroom(value) for metric, value in values.items()}
        if scope in ("tool", "server"):
            _section(document, variant).setdefault(scope, {})[_literal(subject)] = limits
        else:
            _section(document, variant)[scope] = limits
    return _HEADER + tomli_w.dumps(document)


def _section(document: dict[str, Any], variant: str | None) -> dict[str, Any]:
    section: dict[str, Any] = document.setdefault("client", {}).setdefault(variant, {}) if variant else document
    return section


def _allowance(loss: LossTotal) -> dict[str, Any]:
    allowance: dict[str, Any] = {"rule": loss.rule, "subject": _literal(loss.subject)}
    if loss.rule in RESULT_LOSSES:
        allowance["calls"] = loss.times
    if loss.names:
        allowance["names"] = list(loss.names)
    if loss.lost_bytes and loss.rule not in ABSENCES:
        allowance["lost_bytes"] = _with_headroom(loss.lost_bytes)
    return allowance


def _with_headroom(value: float) -> int:
    return math.ceil(value * HEADROOM)


def _literal(name: str) -> str:
    """A pattern that matches only this name."""
    return re.sub(r"[*?[]", r"[\g<0>]", name)
