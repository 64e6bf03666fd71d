"""What to change, ranked by what is at stake. Each rule claims tokens, and a token can be claimed once."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from . import (
    arguments,
    breaks,
    contexts,
    definition_forms,
    definitions,
    instructions,
    large_outputs,
    lifetimes,
    outputs,
    pauses,
    requests,
)
from .claims import Claims
from .finding import Finding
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
    large_outputs.large_outputs,
    definitions.unused_features,
    definitions.unused_servers,
    definitions.unused_tools,
    definition_forms.unreferenced_defs,
    definition_forms.repeated_defs,
    definition_forms.heavy_definitions,
    instructions.large_instructions,
    instructions.unused_skills,
    arguments.large_arguments,
    lifetimes.cache_lifetimes,
    pauses.pauses,
    breaks.cache_breaks,
    contexts.long_contexts,
    contexts.stale_contexts,
)
# In a probe the script decides what is called and how long the session is.
_NOT_FOR_PROBES: tuple[Rule, ...] = (
    requests.side_requests,
    definitions.unused_features,
    definitions.unused_servers,
    definitions.unused_tools,
    instructions.unused_skills,
    arguments.large_arguments,
    contexts.long_contexts,
)


def find(claims: Claims, probes: Sequence["Report"]) -> list[Finding]:
    rules = [rule for rule in _RULES if not (probes and rule in _NOT_FOR_PROBES)]
    found = [claims.settle(finding) for rule in rules for finding in rule(claims)]
    found += losses(probes)
    found += list(definition_forms.declared_unreferenced_defs(probes, found))
    return sorted(found, key=lambda finding: finding.rank, reverse=True)
