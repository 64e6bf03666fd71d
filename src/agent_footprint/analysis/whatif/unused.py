"""Which definitions `--without` removes. A tool that was called cannot be left out, since the work would differ."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np

from ...clients import habits
from ...errors import FootprintError
from ...model import Part
from ...phrases import counted, qualified, some_of
from ...session.spans import Span
from ...session.tracker import Step
from ..offers import Offers
from ..sections import SectionTable

_LISTED = 8


def left_out(steps: Sequence[Step], sections: SectionTable, patterns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the definitions' spans, and the rows of the instructions that leave with them."""
    offers, definitions = Offers(sections), sections.table.definitions
    servers = {server for _, server in offers.servers}
    gone = {span.number for span in _definitions_matching(steps, servers, patterns)}
    leaving = [
        offer
        for (_, server), offer in offers.servers.items()
        if any(_matches(_names_of(server, None, None), pattern) for pattern in patterns)
    ]
    for offer in offers.features.values():
        spans = [definitions.spans[row] for row in offer.definitions]
        # A namespace's own heading leaves with its tools. Where it lists none, the pattern has to name it.
        tools = [span for span in spans if span.part.tool] or spans
        if all(span.number in gone for span in tools):
            leaving.append(offer)
    gone |= {definitions.spans[row].number for offer in leaving for row in offer.definitions}
    rows = [row for offer in leaving for row in offer.sections]
    return np.array(sorted(gone), np.int64), np.array(rows, np.int64)


def _definitions_matching(steps: Sequence[Step], servers: set[str], patterns: Sequence[str]) -> list[Span]:
    """Raises FootprintError for a pattern that matches a tool that was called, or no tool."""
    entered = (span for step in steps for span in step.context.entered())
    spans = [span for span in entered if span.part.category == "tool_definitions"]
    # A deferred definition that nothing loaded has no span. It is still a tool, and leaving it out saves nothing.
    lists = {id(step.context.tools): step.context.tools for step in steps}.values()
    offered = {_names(part) for part in (*(span.part for span in spans), *(part for tools in lists for part in tools))}
    # A server whose tools are all deferred is known only from the instructions.
    offered |= {_names_of(server, None, None) for server in servers - {span.part.server for span in spans}}
    called = _called(steps)
    chosen: set[tuple[str, ...]] = set()
    for pattern in patterns:
        if used := Counter({names[0]: calls for names, calls in called.items() if _matches(names, pattern)}):
            listed = some_of([f"{name} ({counted(calls, 'call')})" for name, calls in used.most_common()], _LISTED)
            raise FootprintError(
                f"without {pattern!r}: this matches what was called, so the work would not be the same: {listed}"
            )
        matching = {names for names in offered if _matches(names, pattern)}
        if not matching:
            raise FootprintError(f"without {pattern!r}: {_why_none(steps, offered, called)}")
        chosen |= matching
    return [span for span in spans if _names(span.part) in chosen]


def _names(part: Part) -> tuple[str, ...]:
    return _names_of(part.server, part.tool, part.name)


def _names_of(server: str | None, tool: str | None, name: str | None) -> tuple[str, ...]:
    """Each way in which a user may name a tool or its server. The first is the one that the tables show."""
    spelled = [f"mcp__{server}", f"mcp__{server}__{tool or ''}", f"{server}/{tool or ''}"] if server else []
    return qualified(server, tool), *(each for each in (server, tool, name) if each), *spelled


def _matches(names: tuple[str, ...], pattern: str) -> bool:
    pattern = pattern.strip().lower()
    return any(name.lower() == pattern or fnmatchcase(name.lower(), pattern) for name in names)


def _called(steps: Sequence[Step]) -> Counter[tuple[str, ...]]:
    """With the calls that a conversation took over from another, and the tools that a script names."""
    calls = {call: None for step in steps for call in (*step.new_calls, *(span.answers for span in step.new_outputs))}
    called = Counter[tuple[str, ...]]()
    for part in (call.part for call in calls if call.part):
        called[_names(part)] += 1
        for name, (tool, server, _) in habits.tools_in_script(part):
            called[_names_of(server, tool, name)] += 1
    return called


def _why_none(steps: Sequence[Step], offered: Iterable[tuple[str, ...]], called: Iterable[tuple[str, ...]]) -> str:
    used = {names[0] for names in called}
    unused = sorted({names[0] for names in offered} - used)
    words = "no tool or server of this name was offered"
    if any(step.lacks_tools for step in steps):
        words = "no definition of this name is in the input; a log omits them, and `footprint record` would show them"
    return f"{words}; never called: {some_of(unused, _LISTED)}" if unused else words
