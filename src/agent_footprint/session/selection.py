"""Narrowing a session to a period, a client, a project or a conversation.

Every model call is still tracked, so a conversation that began earlier keeps its ordinals and its context.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from ..errors import FootprintError
from ..phrases import counted
from .tracker import Step

When = str | date | timedelta

DEFAULT_DAYS = 7

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_AGO = re.compile(rf"(\d{{1,5}}) ?([{''.join(_UNITS)}])")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LISTED = 10


@dataclass(frozen=True)
class Selection:
    """Which steps the tables cover. None leaves that side open."""

    since: float | None = None
    until: float | None = None  # the first moment that is left out
    client: str | None = None
    project: str | None = None
    conversation: str | None = None  # with its sub-agents and side requests

    def choose(self, steps: Sequence[Step]) -> list[Step]:
        return [step for step in self.choose_at_any_time(steps) if self.covers(step.call.started_at)]

    def choose_at_any_time(self, steps: Sequence[Step]) -> list[Step]:
        chosen = list(steps)
        if self.client:
            chosen = [step for step in chosen if step.request.client == self.client.lower()]
        if self.project:
            chosen = [step for step in chosen if _is_project(step.call.project, self.project)]
        if self.conversation and chosen:
            family = _with_descendants(find_conversation(chosen, self.conversation), chosen)
            chosen = [step for step in chosen if step.conversation in family]
        return chosen

    def why_none_of(self, steps: Sequence[Step]) -> str:
        """For a selection that leaves nothing: what there is instead."""
        if times := [step.call.started_at or 0 for step in self.choose_at_any_time(steps)]:
            first, last = (date.fromtimestamp(at) for at in (min(times), max(times)))
            period = f"the requests are from {first} to {last}" if max(times) else "the requests have no times"
            return f"no request is in the chosen period; {period}, and --since all takes every one"
        clients = sorted({step.request.client for step in steps if step.request.client})
        if self.client and self.client.lower() not in clients:
            return (
                f"no request is from the client {self.client!r}; there are: {', '.join(clients) or 'unknown clients'}"
            )
        projects = sorted({step.call.project for step in steps if step.call.project})
        known = f"there are: {', '.join(projects[:_LISTED])}" if projects else "only a log names its project"
        return f"no chosen request is from the project {self.project!r}; {known}"

    def covers(self, at: float | None) -> bool:
        if at is None:
            return self.since is None and self.until is None
        return (self.since is None or at >= self.since) and (self.until is None or at < self.until)


EVERYTHING = Selection()


def selection_of(
    *,
    since: When | None = None,
    until: When | None = None,
    client: str | None = None,
    project: str | None = None,
    conversation: str | None = None,
    in_own_logs: bool = False,
) -> Selection:
    """From what a user gave. The clients' own logs go back for months, so there the default is the last week."""
    end = None if until is None else _moment(until, "until")
    start = None if since is None else _moment(since, "since")
    if since is None and in_own_logs and not conversation:
        start = (end or datetime.now().timestamp()) - timedelta(days=DEFAULT_DAYS).total_seconds()
    if start is not None and end is not None and start >= end:
        raise FootprintError("since is not before until")
    return Selection(start, end, client, project and _resolved(project), conversation)


def _resolved(project: str) -> str:
    """A path such as `.`, `../app` or `~/app` in full, as a log has it. Any other name stays as it is."""
    project = os.path.expanduser(project)
    if {".", ".."}.isdisjoint(project.replace("\\", "/").split("/")):
        return project
    return os.path.realpath(project)


def _moment(when: When, option: str) -> float | None:
    """Seconds since 1970, or None for `all`. A date is in local time, and for `until` the whole of it counts."""
    if isinstance(when, str):
        if when.strip().lower() == "all":
            return None
        when = _parsed(when.strip(), option)
    try:
        if isinstance(when, timedelta):
            return (datetime.now().astimezone() - when).timestamp()
        if not isinstance(when, datetime):
            when = datetime.combine(when + timedelta(days=1) if option == "until" else when, time())
        return when.timestamp()
    except (OverflowError, ValueError, OSError):
        raise FootprintError(f"{option}: {when} is out of range") from None


def _parsed(text: str, option: str) -> date | timedelta:
    if ago := _AGO.fullmatch(text.lower()):
        return timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if text.lower() in _DAYS_AGO:
        return date.today() - timedelta(days=_DAYS_AGO[text.lower()])
    try:
        return datetime.fromisoformat(text) if ":" in text else date.fromisoformat(text)
    except ValueError:
        forms = "a date such as 2026-03-31, a time such as 2026-03-31T14:00, an age such as 12h or 30d, or all"
        raise FootprintError(f"{option}: {text!r} is no time; give {forms}") from None


def find_conversation(steps: Sequence[Step], name: str | None) -> str:
    """By its name, or the start of it. Without one, the only conversation that no other started."""
    requests = Counter(step.conversation for step in steps)
    if name in requests:
        return str(name)
    main = {step.conversation for step in steps if step.kind != "side" and step.parent not in requests}
    matches = [each for each in requests if each.startswith(name or "")]
    matches = [each for each in matches if each in main] or matches
    if len(matches) == 1:
        return matches[0]
    problem = "choose a conversation with --conversation" if matches else f"no conversation {name!r}; there are"
    lines = [f"  {each} ({counted(requests[each], 'request')})" for each in reversed(matches or list(requests))]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"  and {len(lines) - _LISTED:,} earlier ones: footprint table conversations"]
    raise FootprintError("\n".join([f"{problem}:", *lines]))


def roots(steps: Sequence[Step]) -> dict[str, str]:
    """For each conversation, the one at the top of those that started it, as far as `steps` has them."""
    parents = {step.conversation: step.parent for step in steps}
    return {name: _line_of(name, parents)[-1] for name in parents}


def _with_descendants(ancestor: str, steps: Sequence[Step]) -> set[str]:
    parents = {step.conversation: step.parent for step in steps}
    return {name for name in parents if ancestor in _line_of(name, parents)}


def _line_of(name: str, parents: dict[str, str | None]) -> list[str]:
    line = [name]
    # Ids come from the input, so they may form a circle.
    while (parent := parents[line[-1]]) in parents and parent not in line:
        line.append(str(parent))
    return line


def _is_project(folder: str | None, name: str) -> bool:
    """By the folder's whole path, or by the last names in it. A log from Windows has backslashes."""
    path, wanted = ((text or "").replace("\\", "/").strip("/").lower() for text in (folder, name))
    return folder is not None and f"/{path}".endswith(f"/{wanted}")
