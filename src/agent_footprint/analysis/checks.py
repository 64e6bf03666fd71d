"""Whether an input can be trusted: nothing changed or cut, no unexpected credential, and no price missing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..formats.tags import Audit, is_unexpected
from ..phrases import some_of

if TYPE_CHECKING:
    from .profile import Profile

_NAMED_CAUSES = 3


def faults(profile: "Profile") -> list[str]:
    """One line for each cause in each capture."""
    places: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for step in profile.steps:
        if step.call.http:
            for cause in _causes(step.call.integrity[1], step.call.http.audit):
                places[step.call.capture, cause].append(f"request {step.ordinal} of {step.conversation}")
    for extract in profile.extracts:
        for flow_id, audit in extract.other_traffic:
            for cause in _causes(audit.fault, audit):
                places[extract.name, cause].append(f"flow {flow_id}")
    # A damaged line of a log costs only itself, and a warning has counted it.
    found = [each.warning for each in profile.extracts if each.damaged and each.warning and not each.is_log]
    found += [f"{capture}: {cause} ({some_of(where)})" for (capture, cause), where in places.items()]
    return found + inconclusive(profile)


def inconclusive(profile: "Profile") -> list[str]:
    """One line for each probe that did not pass."""
    found = []
    for report in profile.probes:
        if report.harness_status != "PASS":
            causes = dict.fromkeys([*report.problems, *(problem for row in report.rows for problem in row.problems)])
            found.append(": ".join([f"the probe's verdict is {report.harness_status}", *list(causes)[:_NAMED_CAUSES]]))
    return found


def unpriced_models(profile: "Profile") -> list[str]:
    """The models whose reported usage has no cost. A sum of costs would leave them out."""
    requests = profile.requests
    return list(requests.loc[requests["cost_usd"].isna(), "unpriced"].dropna().unique())


def _causes(integrity_fault: str | None, audit: Audit) -> Iterator[str]:
    if integrity_fault:
        yield integrity_fault
    if not is_unexpected(audit.authorization_present, audit.made_up_key, audit.auth_mode):
        return
    if audit.blocked:
        yield "a request carried a credential and was blocked"
    elif audit.auth_mode:
        yield "a credential was forwarded, though not stored; to expect one, use --auth allow or footprint_auth=allow"
    else:
        yield "a request carried a credential, and with no addon to remove it the capture may hold it"
