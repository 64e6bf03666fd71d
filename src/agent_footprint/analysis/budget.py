"""Holds a run's figures against a budget."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import FootprintError
from ..formats.budget_file import Rule, read_budget
from ..phrases import number
from ..pricing.price_list import REMEDIES
from .figures import Figure, comparable, figures
from .profile import Profile
from .query import read_profile

_Subject = tuple[str | None, str]  # variant and subject


@dataclass(slots=True)
class Verdict:
    """How many limits were checked, and what to say about them."""

    limits: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_budget(profile: Profile, path: Path) -> Verdict:
    budget, verdict = read_budget(path), Verdict()
    current = figures(profile)
    grown, baseline = (
        comparable(profile, read_profile([path.parent / budget.baseline])) if budget.baseline else ([], [])
    )
    for rule in budget.rules():
        verdict.limits += 1
        if rule.metric == "cost_usd" and (unpriced := _unpriced(profile)):
            verdict.failures.append(f"{rule}: cannot be checked, as no price is known for {unpriced}; {REMEDIES}")
            continue
        is_growth = rule.limit.kind != "absolute"
        matched = _matched(rule, grown if is_growth else current, path)
        if not (worst := _worst(rule, matched)):
            if not rule.metric.startswith(("output_", "calls", "truncated")) or _has_metric(rule, matched):
                verdict.failures.append(f"{rule}: cannot be checked, as the input does not give this figure")
            else:
                verdict.notes.append(f"{rule}: nothing to check, as no such tool returned a result")
        _judge(rule, worst, _worst(rule, baseline) if is_growth else None, verdict)
    return verdict


def _unpriced(profile: Profile) -> str:
    """The models whose reported usage has no cost. A sum without them would pass any limit."""
    requests = profile.requests
    return ", ".join(requests.loc[requests["cost_usd"].isna(), "unpriced"].dropna().unique())


def _judge(
    rule: Rule, worst: dict[_Subject, Figure], baseline: dict[_Subject, Figure] | None, verdict: Verdict
) -> None:
    for key, figure in worst.items():
        place = ", ".join(word for word in (figure.where, figure.variant) if word)
        subject = f"{figure.subject} ({place})" if place else figure.subject
        if baseline is not None and key not in baseline:
            verdict.notes.append(f"{rule}: {subject} is not in the baseline, so it has no growth to check")
            continue
        before = (baseline[key].value or 0) if baseline else 0
        if (figure.value or 0) > (ceiling := rule.limit.ceiling(before)):
            limit = number(ceiling if rule.metric == "cost_usd" else int(ceiling))
            if baseline:
                limit += (
                    f" (baseline {number(before)} +{rule.limit.amount:g}{'%' if rule.limit.kind == 'percent' else ''})"
                )
            verdict.failures.append(f"{rule}: {number(figure.value)} is over the limit of {limit}: {subject}")


def _matched(rule: Rule, found: list[Figure], path: Path) -> list[Figure]:
    if (matched := list(_matching(rule, found))) or rule.pattern is None:
        return matched
    names = sorted({name for figure in found if figure.scope == rule.scope for name in _names(figure)})
    hint = "".join(f"; did you mean {name!r}?" for name in get_close_matches(rule.pattern, names, 1))
    raise FootprintError(f"{path}: the pattern {rule.pattern!r} matches no {rule.scope} in the input{hint}")


def _matching(rule: Rule, found: list[Figure]) -> Iterator[Figure]:
    for figure in found:
        if figure.scope == rule.scope and (
            rule.pattern is None or any(fnmatchcase(name, rule.pattern) for name in _names(figure))
        ):
            yield figure


def _names(figure: Figure) -> tuple[str, str]:
    return figure.subject, figure.name or figure.subject


def _has_metric(rule: Rule, matched: list[Figure]) -> bool:
    return any(figure.metric == rule.metric for figure in matched)


def _worst(rule: Rule, found: list[Figure]) -> dict[_Subject, Figure]:
    """For each subject that the rule covers, its largest known figure."""
    known = (figure for figure in _matching(rule, found) if figure.metric == rule.metric and figure.value is not None)
    return {(figure.variant, figure.subject): figure for figure in sorted(known, key=lambda figure: figure.value or 0)}
