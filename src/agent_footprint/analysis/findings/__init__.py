"""What to change, ranked by what is at stake. Each rule claims tokens, and a token can be claimed once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import pandas as pd

from ..tables.schema import from_rows
from . import definitions, outputs, requests
from .claims import Claims, Finding
from .losses import losses

if TYPE_CHECKING:
    from ...formats.probe_report import Report

Rule = Callable[[Claims], Iterable[Finding]]

# In the order of their claims: whole requests, whole outputs, parts of outputs, and what is left.
_RULES: tuple[Rule, ...] = (
    requests.retry_storms,
    requests.side_requests,
    outputs.repeated_results,
    outputs.wasteful_formats,
    outputs.cut_outputs,
    outputs.large_outputs,
    definitions.unused_tools,
    requests.cache_breaks,
)
# In a probe the script decides what is called and how long the session is.
_NOT_FOR_PROBES: tuple[Rule, ...] = (requests.side_requests, definitions.unused_tools)


def find(claims: Claims, probes: Sequence["Report"]) -> pd.DataFrame:
    found = [finding for rule in _RULES if not (probes and rule in _NOT_FOR_PROBES) for finding in rule(claims)]
    found += losses(probes)
    found.sort(key=lambda finding: (finding.wasted_tokens or 0, finding.wasted_usd or 0), reverse=True)
    return from_rows("findings", map(asdict, found))
