"""What the model made use of, as evidence for advice to remove what it did not."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...clients import habits
from ...model import Part
from ...phrases import counted
from ...session.selection import roots
from ..sections import SectionTable
from ..span_table import SpanColumns
from .finding import Basis

ENOUGH_TURNS = 10
FEW_TURNS = 5  # enough for a tradeoff, where much is at stake
_MUCH = 0.1  # of all input tokens
SEVERAL_CONVERSATIONS = 3
_CHECK = "Check that your other work can do without."
# A resource is read through a tool of the client, whose name does not say from which server.
_READS_RESOURCE = re.compile(r"read_?mcp_?resource", re.IGNORECASE)
STARTS_SUB_AGENT = ("Agent", "Task", "spawn_agent", "invoke_agent", "task")
# An unknown client with a shell or a file editor is a coding agent, and we cannot tell which tools it needs.
# Nor are they likely to be the user's to rewrite.
_OF_A_CODING_AGENT = re.compile(
    r"(?:\w+_)?(?:bash|shell|terminal|powershell)(?:_\w+)?|(?:exec|execute|run)_?(?:command|cmd)|apply_patch|"
    r"str_replace\w*|(?:read|write|edit)(?:_?(?:to_)?file)?",
    re.IGNORECASE,
)


class Disuse(NamedTuple):
    """For how long some things went unused."""

    where: str
    caution: str  # a sentence, if that is little of a user's work
    basis: Basis  # of their removal


class ToolUse:
    """Over the whole input, also where a filter narrows the report: one use anywhere speaks against a removal."""

    def __init__(self, sections: SectionTable) -> None:
        table = sections.table
        self.tools: set[tuple[str | None, str | None]] = set()  # server and tool
        self.built_in: defaultdict[str | None, set[str | None]] = defaultdict(set)  # by client: tools and namespaces
        self.skills: set[str | None] = set()
        self.unknown_in: set[str] = set()  # the conversations of which the source may lack a call
        unlogged_agents = Counter[str]()
        children = {(step.parent, step.conversation) for step in table.session.steps if step.kind == "turn"}
        for step in table.session.steps:
            if step.lacks_history or any(span.answers.part is None for span in step.new_outputs):
                self.unknown_in.add(step.conversation)
            for span in step.context.entered_history:
                if span.part.sections:
                    self.skills.update(each.name for each in span.part.sections if each.kind == "loaded_skill")
            for call in step.new_calls:
                if call.part:
                    self._add(step.request.client, call.part)
                    if step.call.logged and call.part.origin == "client" and call.part.tool in STARTS_SUB_AGENT:
                        unlogged_agents[step.conversation] += 1
        # A sub-agent works on its parent's task, so it shows nothing of the user's other work.
        self._roots = roots(table.session.steps)
        # A sub-agent has a log of its own, which may not be among the inputs.
        self.unknown_in.update(unlogged_agents - Counter(parent for parent, _ in children if parent))
        # The model asked for a deferred tool that it has, even if it did not call it.
        self.tools |= {(span.part.server, span.part.tool) for span in table.definitions.spans if span.part.deferred}
        self.servers = {server for server, _ in self.tools}
        self._coding_agents = {
            conversation
            for span, conversation in zip(table.definitions.spans, table.definitions.conversations, strict=True)
            if span.part.origin == "application" and _OF_A_CODING_AGENT.fullmatch(span.part.tool or "")
        }
        self._is_turn = table.timeline.readable & np.array([step.kind == "turn" for step in table.steps], bool)
        self._much = _MUCH * sum(step.estimate or 0 for step in table.steps)

    def is_users_definition(self, tool: Part, conversation: str) -> bool:
        """Whether it is a server's tool, or one of an application that is no coding agent."""
        return tool.origin == "mcp" or (tool.origin == "application" and conversation not in self._coding_agents)

    def reads_resources(self, client: str | None) -> bool:
        return any(_READS_RESOURCE.search(name or "") for name in self.built_in[client])

    def known(self, spans: SpanColumns, rows: list[int]) -> np.ndarray:
        """Those of `rows` whose conversations show every call."""
        return np.array([row for row in rows if spans.conversations[row] not in self.unknown_in], np.int64)

    def turns(self, spans: SpanColumns, rows: np.ndarray) -> int:
        """How many ordinary requests held one of those spans."""
        return spans.count_any(rows, self._is_turn) if len(rows) else 0

    def turns_needed(self, carried: int) -> int:
        """For how long something must have gone unused, to advise saving that many tokens."""
        return FEW_TURNS if carried >= self._much else ENOUGH_TURNS

    def long_unused[Key](
        self, spans: SpanColumns, idle: Mapping[Key, np.ndarray], carried: Callable[[Key], int]
    ) -> list[Key]:
        """Those that went unused for long enough to advise their removal, each by its own rows."""
        turns = dict(zip(idle, self._turns_of_each(spans, list(idle.values())), strict=True))
        brief = (key for key in idle if FEW_TURNS <= turns[key] < ENOUGH_TURNS)
        least = self.turns_needed(sum(map(carried, brief)))
        return [key for key in idle if turns[key] >= least]

    def evidence(self, spans: SpanColumns, idle: Sequence[np.ndarray]) -> Disuse:
        """From the rows of each thing to remove. The advice is as good as the evidence for the least seen of them."""
        turns = self._turns_of_each(spans, idle)
        started = [len({self._roots[spans.conversations[row]] for row in rows.tolist()}) for rows in idle]
        where = f"in {_from_to(turns, 'request')} of {_from_to(started, 'conversation')}"
        if min(turns) < ENOUGH_TURNS:
            return Disuse(where, f" That is too little to show that the model would miss nothing. {_CHECK}", "tradeoff")
        is_little_work = min(started) < SEVERAL_CONVERSATIONS or min(turns) < SEVERAL_CONVERSATIONS * ENOUGH_TURNS
        return Disuse(where, f" {_CHECK}" if is_little_work else "", "lossless")

    def _turns_of_each(self, spans: SpanColumns, idle: Sequence[np.ndarray]) -> list[int]:
        if not any(map(len, idle)):
            return [0] * len(idle)
        owners = np.repeat(np.arange(len(idle)), [len(rows) for rows in idle])
        return list(map(int, spans.count_any_by(owners, len(idle), self._is_turn, np.concatenate(idle))))

    def _add(self, client: str | None, call: Part) -> None:
        self.tools.add((call.server, call.tool))
        if call.origin != "mcp":
            self.built_in[client].update((call.server, call.tool))
        if call.skills:
            self.skills.update(call.skills)
        for name, (tool, server, _) in habits.tools_in_script(call):
            self.tools.add((server, tool))
            self.built_in[client].update(name.split("__"))


def _from_to(counts: list[int], noun: str) -> str:
    most = counted(max(counts), noun)
    return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"
