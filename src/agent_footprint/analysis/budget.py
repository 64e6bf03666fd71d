"""Holds a run's figures and losses against a budget."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from ..errors import FootprintError
from ..formats.budget_file import AllowedLoss, Budget, Rule, covers, read_budget
from ..formats.probe_losses import ABSENCES
from ..phrases import counted, did_you_mean, number
from ..pricing.price_list import REMEDIES
from .checks import inconclusive, unpriced_models
from .figures import Figure, comparable, figures, variants_run
from .loss_totals import LossTotal, comparable_rule, servers_losses
from .profile import Profile
from .query import read_profile

_Subject = tuple[str | None, str]  # variant and subject
_OF_CALLS = ("output_bytes", "output_tokens", "calls", "truncated_outputs")  # a tool that is not called has none


@dataclass(slots=True)
class Verdict:
    """How many limits were checked, and what to say about them."""

    limits: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)  # the budget's clients that the input lacks
    checks_losses: bool = False
    unchecked_losses: int = 0  # in clients for which the budget has no `allowed_losses`
    losses: list[LossTotal] = field(default_factory=list)  # those among the failures


def check_budget(profile: Profile, path: Path, *, prices: Path | None = None, check_losses: bool = False) -> Verdict:
    """`prices` is the file that priced `profile`, and so prices the baseline too.

    With `check_losses`, a budget that says nothing of a client's losses allows none.
    """
    budget, verdict = read_budget(path), Verdict()
    if check_losses and budget.allowed_losses is None:
        budget.allowed_losses = []
    _check_clients(budget, profile, path, verdict)
    _check_losses(budget, profile, verdict)
    _check_limits(budget, profile, path, prices, verdict)
    return verdict


def _check_limits(budget: Budget, profile: Profile, path: Path, prices: Path | None, verdict: Verdict) -> None:
    current = figures(profile)
    # For growth, the input gives its figures in the form that the baseline has too.
    comparable_current: list[Figure] = []
    baseline: list[Figure] = []
    unpriced_in_baseline: list[str] = []
    if budget.baseline:
        earlier = read_profile([path.parent / budget.baseline], prices=prices)
        comparable_current, baseline = comparable(profile, earlier)
        unpriced_in_baseline = unpriced_models(earlier)
    # Where tools are missing for a reason that fails the check, their limits have nothing to add.
    is_incomplete = bool(inconclusive(profile)) or any(loss.rule in ABSENCES for loss in verdict.losses)
    for rule in budget.rules():
        if rule.client in verdict.not_run:
            continue
        verdict.limits += 1
        is_growth = rule.limit.kind != "absolute"
        if rule.metric == "cost_usd":
            unpriced = unpriced_models(profile) + (unpriced_in_baseline if is_growth else [])
            if unpriced:
                names = ", ".join(dict.fromkeys(unpriced))
                verdict.failures.append(f"{rule}: cannot be checked, as no price is known for {names}; {REMEDIES}")
                continue
        found = comparable_current if is_growth else current
        matched = list(_matching(rule, found))
        if worst := _worst(rule, matched):
            _judge(rule, worst, _worst(rule, baseline) if is_growth else None, verdict)
        elif is_incomplete:
            continue
        elif not matched and rule.pattern is not None:
            raise _no_match(rule, rule.pattern, found, path)
        elif rule.metric in _OF_CALLS and not _has_metric(rule, matched):
            verdict.notes.append(f"{rule}: nothing to check, as no such tool returned a result")
        else:
            verdict.failures.append(f"{rule}: cannot be checked, as the input does not give this figure")


def _check_clients(budget: Budget, profile: Profile, path: Path, verdict: Verdict) -> None:
    """Sets the budget's clients beside those that were run."""
    if not budget.client:
        return
    from ..clients.launchers import LAUNCHERS

    ran = variants_run(profile)
    known = [*LAUNCHERS, *(f"{name} {mode}" for name, launcher in LAUNCHERS.items() for mode in launcher.modes), *ran]
    for client in budget.client:
        if not any(covers(client, variant) for variant in known):
            raise FootprintError(
                f"{path}: {client!r} is no client or mode that a probe runs{did_you_mean(client, known)}"
            )
        if not any(covers(client, variant) for variant in ran):
            verdict.not_run.append(client)
    if len(verdict.not_run) == len(budget.client) and all(rule.client for rule in budget.rules()):
        verdict.failures.append(f"not run: {', '.join(verdict.not_run)}; the budget has limits for no other client")
    for variant in ran:
        if not any(covers(client, variant) for client in budget.client):
            verdict.notes.append(f"the budget has no section for {variant}")


def _check_losses(budget: Budget, profile: Profile, verdict: Verdict) -> None:
    lists = [(client, each.allowed_losses) for client, each in budget.by_client() if each.allowed_losses is not None]
    if not (lists or profile.probes):
        return
    verdict.checks_losses = bool(lists)
    for loss in servers_losses(profile):
        own_lists = [allowances for client, allowances in lists if covers(client, loss.variant)]
        if not own_lists:
            verdict.unchecked_losses += 1
        elif cause := _why_not_allowed(loss, chain.from_iterable(own_lists)):
            verdict.losses.append(loss)
            verdict.failures.append(f"allowed_losses: {cause}: {loss.sentence}")
    if unchecked := verdict.unchecked_losses:
        verdict.notes.append(f"losses that go unchecked, as the budget has no `allowed_losses`: {unchecked:,}")


def _why_not_allowed(loss: LossTotal, allowances: Iterable[AllowedLoss]) -> str | None:
    """None if one of the `allowances` names the loss and has room for it."""
    excesses = [_excess(allowed, loss) for allowed in allowances if _names_it(allowed, loss)]
    if not excesses:
        return f"a new loss, {loss.rule}"
    return None if None in excesses else excesses[0]


def _names_it(allowed: AllowedLoss, loss: LossTotal) -> bool:
    is_subject = fnmatchcase(loss.subject, allowed.subject) or fnmatchcase(loss.tool or "", allowed.subject)
    return is_subject and comparable_rule(allowed.rule) == comparable_rule(loss.rule)


def _excess(allowed: AllowedLoss, loss: LossTotal) -> str | None:
    if allowed.calls is not None and loss.times > allowed.calls:
        return f"over the limit of {counted(allowed.calls, 'call')}"
    if allowed.parameters is not None and (loss.parameters or 0) > allowed.parameters:
        return f"over the limit of {counted(allowed.parameters, 'parameter')}"
    if allowed.names is not None and (unlisted := loss.names_beyond(allowed.names)):
        return f"`names` lacks {', '.join(unlisted)}"
    if allowed.lost_bytes is None:
        return None
    if loss.lost_bytes is None:
        return f"its size is unknown, and the limit is {allowed.lost_bytes:,} B"
    return f"over the limit of {allowed.lost_bytes:,} B" if loss.lost_bytes > allowed.lost_bytes else None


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
                unit = "%" if rule.limit.kind == "percent" else ""
                limit += f" (baseline {number(before)} +{rule.limit.amount:g}{unit})"
            verdict.failures.append(f"{rule}: {number(figure.value)} is over the limit of {limit}: {subject}")


def _no_match(rule: Rule, pattern: str, found: list[Figure], path: Path) -> FootprintError:
    names = sorted({name for figure in _matching(rule._replace(pattern=None), found) for name in _names(figure)})
    place = rule.client or "the input"
    return FootprintError(
        f"{path}: the pattern {pattern!r} matches no {rule.scope} in {place}{did_you_mean(pattern, names)}"
    )


def _matching(rule: Rule, found: list[Figure]) -> Iterator[Figure]:
    for figure in found:
        if figure.scope != rule.scope or not covers(rule.client, figure.variant):
            continue
        if rule.pattern is None or any(fnmatchcase(name, rule.pattern) for name in _names(figure)):
            yield figure


def _names(figure: Figure) -> tuple[str, str]:
    return figure.subject, figure.name or figure.subject


def _has_metric(rule: Rule, matched: list[Figure]) -> bool:
    return any(figure.metric == rule.metric for figure in matched)


def _worst(rule: Rule, found: list[Figure]) -> dict[_Subject, Figure]:
    """For each subject that the rule covers, its largest known figure."""
    known = (figure for figure in _matching(rule, found) if figure.metric == rule.metric and figure.value is not None)
    return {(figure.variant, figure.subject): figure for figure in sorted(known, key=lambda figure: figure.value or 0)}
