"""What findings need to know about tool calls: whose tool it is, what it does, and which calls belong together."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...clients import habits
from ...clients.base.details import runs_script
from ...clients.remedies import remedies_for
from ...model import PROBE_CALL_MARK, Part
from ...phrases import counted, qualified
from ...session.tool_call import ToolCall
from ..whatif.costs import Saving
from .claims import Claims, groups
from .finding import Basis, Finding, Rows

IF_OBEYED = "The figure holds if the model keeps to the line."

_CHANGING_VERB = re.compile(
    "add|append|apply|commit|create|delete|edit|insert|move|patch|post|push|put|remove|rename|replace|save|send|set|"
    "update|upload|write"
)
_WORD = re.compile(r"[A-Z]?[a-z]+")
_FILE_WORDS = ("file", "files")
_READING_VERBS = ("download", "fetch", "get", "open", "read", "show", "view")
_PROBE_CALL_ID = re.compile(rf"(?:call|toolu){PROBE_CALL_MARK}\d{{4}}")
_NAMED_TOOLS = 3
_MIN_BUILT_IN_SHARE = 0.01  # of all input tokens

_Tool = tuple[str | None, str]  # server and tool
# From a client and a call of a built-in tool: a key that is equal for the tools that make one finding.
Together = Callable[[str | None, Part | None], str | None]


@dataclass(frozen=True)
class CallGroup:
    """The calls that one finding is about."""

    rows: np.ndarray  # of their spans
    carried: int  # tokens
    worst: ToolCall
    client: str | None
    name: str  # of their tools
    calls: Rows
    counted: str

    @property
    def tool(self) -> _Tool:
        return subject_of(self.worst)

    def matters(self, claims: Claims) -> bool:
        """Changing how a client's own tools work affects all of the user's sessions, so it has to save more."""
        if is_users(self.worst.part):
            return self.carried >= claims.threshold
        return self.carried >= max(claims.threshold, _MIN_BUILT_IN_SHARE * claims.request_tokens.sum())

    def finding(self, kind: str, message: str, saving: Saving, remedy: str, basis: Basis = "lossless") -> Finding:
        server, tool = self.tool
        return Finding(
            kind,
            tool,
            message,
            saving,
            remedy=remedy,
            basis=basis,
            rows=self.calls,
            server=server,
            conversation=self.worst.conversation,
            call_ordinal=self.worst.ordinal,
        )


def by_tool(
    claims: Claims,
    rows: np.ndarray,
    calls: np.ndarray,
    carried: np.ndarray,
    together: Together | None = None,
) -> Iterator[CallGroup]:
    """Each of `rows` has its call's number and its carried tokens."""
    table, clients = claims.table, claims.client_of
    keys: dict[tuple[object, ...], int] = {}
    of_tool: dict[tuple[str | None, _Tool], int] = {}
    group_of = []
    for call in (table.calls[number] for number in calls.tolist()):
        client, tool = clients.get(call.conversation), subject_of(call)
        if (client, tool) not in of_tool:
            # The remedy for a built-in tool is its client's.
            shared = together(client, call.part) if together else None
            key = (tool,) if is_users(call.part) else (client, shared or tool)
            of_tool[client, tool] = keys.setdefault(key, len(keys))
        group_of.append(of_tool[client, tool])
    for members in groups(np.array(group_of, np.int64), np.arange(len(rows))):
        numbers, call_of = np.unique(calls[members], return_inverse=True)
        worst = table.calls[int(numbers[np.bincount(call_of, carried[members]).argmax()])]
        names = Counter(qualified(*subject_of(table.calls[number])) for number in numbers.tolist())
        yield CallGroup(
            rows[members],
            int(carried[members].sum()),
            worst,
            clients.get(worst.conversation),
            _listed([name for name, _ in names.most_common()]),
            Rows("calls", numbers[numbers < len(table.issued_in)].tolist()),
            counted(len(numbers), "call"),
        )


def output_groups(
    claims: Claims, rows: np.ndarray, tokens: np.ndarray, together: Together | None = None
) -> Iterator[CallGroup]:
    """Those outputs by their tool. `tokens` has, for every output, those at stake in one request."""
    table = claims.table
    rows = np.array([row for row in rows.tolist() if not is_probes_own(table.outputs.spans[row].answers)], np.int64)
    return by_tool(claims, rows, table.output_call[rows], tokens[rows] * claims.outputs.requests[rows], together)


def sizes_in_words(tokens: np.ndarray, requests: np.ndarray, limit: int) -> str:
    """From each text's size and the requests that held it. The largest need not be the one that stayed longest."""
    costliest = int(((tokens - limit) * requests).argmax())
    carried = f"carried for {counted(int(requests[costliest]), 'request')}"
    if tokens[costliest] == tokens.max():
        return f"up to {tokens.max():,} tokens, the largest {carried}"
    return f"up to {tokens.max():,} tokens, and one of {tokens[costliest]:,} was {carried}"


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED_TOOLS:
        names = [*names[: _NAMED_TOOLS - 1], f"{len(names) - _NAMED_TOOLS + 1} other tools"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def subject_of(call: ToolCall) -> _Tool:
    """The tool to blame. A script that names one MCP tool stands for that tool."""
    return (call.part and _servers_tool_in(call.part)) or (call.server, call.tool or "an unknown tool")


def _servers_tool_in(script: Part) -> _Tool | None:
    """None if it also calls another tool, since nothing then shows whose output is whose."""
    named = habits.tools_in_script(script)
    if len(named) != 1:
        return None
    _, (tool, server, origin) = named[0]
    return (server, tool) if tool and origin == "mcp" else None


def is_users(call: Part | None) -> bool:
    """Whether the user can change what the tool takes and returns, or ask a server's author to."""
    if call is None or call.origin in ("mcp", "application"):
        return True
    return _servers_tool_in(call) is not None


def is_probes_own(call: ToolCall) -> bool:
    """A search or a script with which a probe loads the definitions. No real session makes that call."""
    return not is_users(call.part) and bool(_PROBE_CALL_ID.fullmatch(call.call_id or ""))


def changes_something(call: Part) -> bool:
    return _has_changing_verb(_what_it_calls(call))


def _what_it_calls(call: Part) -> str:
    """The name of its tool, or of those that its script calls."""
    return (call.detail if runs_script(call.tool, call.form) else call.tool) or ""


@lru_cache(maxsize=1024)
def _has_changing_verb(name: str) -> bool:
    return any(_CHANGING_VERB.fullmatch(word.lower()) for word in _WORD.findall(name))


def shows_file(call: Part) -> bool:
    """Whether it does nothing else, and its `detail` tells which file or how."""
    return call.prints_file or (call.detail is not None and "read" in (call.tool or "").lower())


def returns_file(call: Part) -> bool:
    """By the tool's own name, without its server's."""
    words = {word.lower() for word in _WORD.findall(_what_it_calls(call).rpartition("__")[2])}
    return shows_file(call) or (not words.isdisjoint(_FILE_WORDS) and not words.isdisjoint(_READING_VERBS))


def standing_instruction(client: str | None, text: str) -> str:
    """The remedy where only the model's own habits can change."""
    return f"Add this line to {remedies_for(client).memory_file}: `{text}`"


def instruction_for_all_agents(claims: Claims, group: CallGroup, text: str) -> str:
    """The same, where some of those calls may be those of a sub-agent that never sees the memory file."""
    remedies = remedies_for(group.client)
    conversations = {claims.table.calls[number].conversation for number in claims.table.output_call[group.rows]}
    if not remedies.agents_without_memory or conversations.isdisjoint(claims.sub_agents):
        return standing_instruction(group.client, text)
    line = standing_instruction(group.client, f"{text} Put this rule in the prompt of every sub-agent.")
    agents = _listed(list(remedies.agents_without_memory))
    return f"{line} Sub-agents made some of these calls, and {agents} do not read {remedies.memory_file}."
