"""Findings about the instructions that a user writes or installs: memory files, skills, hooks and servers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...clients.base.remedies import Length, Remedies
from ...clients.remedies import remedies_for
from ...model import SectionKind
from ...phrases import counted, largest_named
from .claims import Claims
from .finding import Finding
from .large_outputs import MANY_REQUESTS
from .usage import ENOUGH_TURNS

LARGE_SKILL_LIST = 2000
_MARGIN = 1.25  # a text that is barely over its limit is not worth an edit
_ADVISED_SKILLS = 8
_BARE_ENTRY = 5  # characters beside its name, in a skill's entry that has no description


class _Limit(NamedTuple):
    """How long one kind of instructions should be."""

    kind: str  # of the finding
    tokens: int
    what: str
    remedy: Callable[[Remedies, str, Length], str | None]


_LIMITS: dict[SectionKind, _Limit] = {
    "memory": _Limit("large_memory", 2000, "{}", lambda client, name, length: client.shorter_memory(name, length)),
    "hook": _Limit(
        "large_hook_output",
        500,
        "The output of {} hooks",
        lambda client, name, length: client.shorter_hook(name, length),
    ),
    "mcp": _Limit(
        "large_server_instructions",
        500,
        "The `instructions` text of {}",
        lambda client, name, length: client.shorter_server_instructions(name, length),
    ),
}


def large_instructions(claims: Claims) -> Iterator[Finding]:
    sections, account = claims.sections, claims.instructions
    for kind, limit in _LIMITS.items():
        large: defaultdict[tuple[str | None, str | None], list[int]] = defaultdict(list)
        for row in sections.rows_of(kind):
            if account.tokens[row] > limit.tokens and not _is_taken(claims, row):
                large[sections.client_of(row), sections.key_of(row)[1]].append(row)
        for (client, name), listed in large.items():
            if name or kind == "hook":
                yield from _too_long(claims, limit, client, name, np.array(listed))


def _is_taken(claims: Claims, row: int) -> bool:
    """A namespace's description may have been claimed as a definition, with its unused server."""
    span, definitions = claims.sections.spans.spans[row], claims.definitions
    if span.part.category != "tool_definitions":
        return False
    return not definitions.tokens[definitions.spans.number == span.number].any()


def _too_long(
    claims: Claims, limit: _Limit, client: str | None, name: str | None, rows: np.ndarray
) -> Iterator[Finding]:
    sections, account = claims.sections, claims.instructions
    excess, largest = account.tokens[rows] - limit.tokens, int(rows[account.tokens[rows].argmax()])
    tokens, requests = int(account.tokens[largest]), sections.spans.count_any(rows, claims.open_steps)
    carried = (excess * account.requests[rows]).sum()
    if tokens < _MARGIN * limit.tokens or requests < MANY_REQUESTS or carried < claims.threshold:
        return
    length = Length(limit.tokens, int(round(sections.characters(largest) * limit.tokens / tokens, -1)))
    remedy = limit.remedy(remedies_for(client), name or "", length)
    if remedy is None:
        return
    what = limit.what.format(name or "your")
    size = f"{tokens:,}" if account.tokens[rows].min() == tokens else f"up to {tokens:,}"
    message = (
        f"{what} has {size} tokens, and was carried in {counted(requests, 'request')}. "
        f"At {limit.tokens:,} tokens, the model would no longer see the rest."
    )
    yield Finding(
        limit.kind,
        name or "hooks",
        message,
        account.take(rows, excess),
        remedy=remedy,
        basis="tradeoff",
        server=name if limit is _LIMITS["mcp"] else None,
        rows=claims.instruction_rows(rows.tolist()),
    )


def unused_skills(claims: Claims) -> Iterator[Finding]:
    """The costliest entries of a long list, among the skills that were never loaded and that a setting can hide."""
    sections, account, use = claims.sections, claims.instructions, claims.use
    for client, (list_tokens, rows_by_skill) in _long_skill_lists(claims).items():
        remedies = remedies_for(client)
        idle = {
            skill: use.known(sections.spans, rows)
            for skill, rows in rows_by_skill.items()
            if remedies.can_hide_skill(skill) and use.skills.isdisjoint({skill} | sections.folders(rows[-1]))
        }
        by_size = sorted(idle, key=lambda skill: -account.carried(idle[skill]))[:_ADVISED_SKILLS]
        chosen = [skill for skill in by_size if use.turns(sections.spans, idle[skill]) >= ENOUGH_TURNS]
        if not chosen or (remedy := remedies.without_skills(chosen)) is None:
            continue
        rows = np.concatenate([idle[skill] for skill in chosen])
        if account.carried(rows) < claims.threshold:
            continue
        sizes = {skill: int(account.tokens[idle[skill]].max()) for skill in chosen}
        where, caution, _ = use.evidence(sections.spans, [idle[skill] for skill in chosen])
        message = (
            f"The list of skills has up to {list_tokens:,} tokens. These were never loaded {where}: "
            f"{largest_named(sizes)}. The model would no longer know of them.{caution}"
        )
        if not all(map(remedies.can_hide_skill, rows_by_skill)):
            message += " The list also has skills of plugins, which go only with the whole plugin."
        counted_rows = claims.instruction_rows(rows.tolist())
        yield Finding(
            "large_skill_list",
            "skills",
            message,
            account.take(rows),
            remedy=remedy,
            basis="tradeoff",
            rows=counted_rows,
        )


def _long_skill_lists(claims: Claims) -> dict[str | None, tuple[int, dict[str, list[int]]]]:
    """By client that has a long list: the tokens of its longest, and each skill's rows."""
    sections = claims.sections
    lists: defaultdict[int, list[int]] = defaultdict(list)  # by span
    for row in sections.rows_of("skills"):
        lists[sections.spans.spans[row].number].append(row)
    longest: defaultdict[str | None, int] = defaultdict(int)
    skills: defaultdict[str | None, dict[str, list[int]]] = defaultdict(dict)
    for rows in lists.values():
        client = sections.client_of(rows[0])
        named = {name: row for row in rows if (name := sections.key_of(row)[1])}
        # A client that has dropped descriptions to keep the list within a budget would give the room to those.
        short = ((name, row) for name, row in named.items() if sections.tokens[row] <= len(name) + _BARE_ENTRY)
        if any(sections.characters(row) <= len(name) + _BARE_ENTRY for name, row in short):
            continue
        longest[client] = max(longest[client], int(sections.tokens[rows].sum()))
        for name, row in named.items():
            skills[client].setdefault(name, []).append(row)
    return {client: (tokens, skills[client]) for client, tokens in longest.items() if tokens > LARGE_SKILL_LIST}
