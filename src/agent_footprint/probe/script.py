"""The scripted model: it loads the definitions, makes the scenario's calls one at a time, and stops."""

import difflib
import json
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..clients.base.launcher import Launcher
from ..formats.probe_scenario import Expectation, ProbeCall, ProbeScenario, fill
from ..harness.endpoint import Answer, IncomingRequest, ScriptedCall, code_runner, fitting_answer
from ..model import PROBE_CALL_MARK
from ..wire.values import Json, as_objects, as_text, parsed
from .absences import absences, pages_read
from .inventory import Inventory
from .loading import LOOK_AGAIN
from .matching import escapings
from .names import DeclaredTool
from .problems import Problem
from .transcript import RpcCall, Transcript, all_calls

_RELIST_SECONDS = 5  # for a client to list the tools again after `list_changed`
_TAKE_IN_SECONDS = 1  # and then to take the new list in
_POLL_SECONDS = 0.1
# A client that is told that its context is nearly full compacts it, and hundreds of tools can fill it.
_MOST_REPORTED_TOKENS = 100_000
# Without it, a slow call leaves the script running and its output empty.
_WAIT_FOR_THE_RESULT = '// @exec: {"yield_time_ms": 3600000}\n'


@dataclass(frozen=True)
class IssuedCall:
    """A call of the scenario as it went to the client."""

    call: ProbeCall
    key: DeclaredTool
    arguments: Json
    call_id: str


class _Stop(Exception):
    """Ends the script early, with the problem that the run is to report."""

    def __init__(self, message: str, evidence: str = "") -> None:
        self.problem = Problem(message, evidence)


class ProbeScript:
    """The endpoint's script for one run. Afterwards it tells what was declared, offered and called.

    `left_out` are the servers that an earlier run found broken. The calls that were meant for them are not made.
    """

    def __init__(
        self,
        scenario: ProbeScenario,
        launcher: Launcher,
        transcripts: Callable[[], Sequence[Transcript]],
        left_out: Collection[str] = (),
    ) -> None:
        self._title, self._transcripts, self._left_out = launcher.title, transcripts, left_out
        self.inventory = Inventory(launcher)
        self.pending = list(scenario.calls)
        self.issued: list[IssuedCall] = []
        self.never_listed: list[DeclaredTool] = []  # called for after a change that the client ignored
        self.problem: Problem | None = None
        self.finished = False
        self._awaited_changes: set[float | None] = set()

    def __call__(self, incoming: IncomingRequest) -> Answer:
        answer = self._answer(incoming)
        if incoming.tokens > _MOST_REPORTED_TOKENS:
            return replace(answer, input_tokens=_MOST_REPORTED_TOKENS)
        return answer

    def _answer(self, incoming: IncomingRequest) -> Answer:
        if not self.finished:
            try:
                if call := self._next_call(incoming):
                    return Answer(calls=[call], delay=_TAKE_IN_SECONDS if call.name == LOOK_AGAIN.name else 0)
            except _Stop as stop:
                self.problem = stop.problem
            self.finished = True
        return fitting_answer(incoming)

    def _next_call(self, incoming: IncomingRequest) -> ScriptedCall | None:
        transcripts = self._settled_transcripts()
        if self.issued:
            self._check_last_call(incoming, transcripts)
        self.inventory.update(incoming, transcripts)
        if loading := self.inventory.loading_call(incoming, transcripts):
            call_id = self._call_id(incoming)
            self.inventory.loading_ids.append(call_id)
            return replace(loading, call_id=call_id)
        if not self.issued:
            self._check_names(transcripts)
        while self.pending:
            call = self.pending[0]
            if key := self._find(call):
                return self._issue(call, key, incoming, transcripts)
            self._leave_out(call, transcripts)
        return None

    def _settled_transcripts(self) -> Sequence[Transcript]:
        """After a server has changed its tools, the client gets time to list them again. Not every client does."""
        deadline = time.monotonic() + _RELIST_SECONDS
        while True:
            transcripts = self._transcripts()
            changes = {one.tools_changed_at for one in transcripts if one.has_unlisted_change}
            is_settled = changes <= self._awaited_changes and not self._expects_new_tool(transcripts)
            if is_settled or time.monotonic() > deadline:
                self._awaited_changes |= changes
                return transcripts
            time.sleep(_POLL_SECONDS)

    def _expects_new_tool(self, transcripts: Sequence[Transcript]) -> bool:
        """A server may tell of a new tool only after it has answered the call that adds it."""
        if not (self.issued and self.pending):
            return False
        call = self.pending[0]
        servers = _servers_for(call, transcripts)
        is_listed = any(call.tool.removeprefix(f"{one.server}/") in one.tools for one in servers)
        return not is_listed and any(one.may_change_tools and not one.has_unlisted_change for one in servers)

    def _check_names(self, transcripts: Sequence[Transcript]) -> None:
        """Before the first call, since calls can have effects. Only a call can make a server add a tool."""
        for position, call in enumerate(self.pending):
            may_come_later = position > 0 and any(one.may_change_tools for one in _servers_for(call, transcripts))
            if not (self._find(call) or may_come_later or self._is_for_broken_server(call)):
                raise self._unknown(call, transcripts)

    def _find(self, call: ProbeCall) -> DeclaredTool | None:
        among = [key for key in self.inventory.declared if call.server in (None, key.server)]
        found = [key for key in among if key.tool == call.tool]
        found = found or [key for key in among if f"{key.server}/{key.tool}" == call.tool]
        if len(found) > 1:
            choices = " or ".join(f"{key.server}/{key.tool}" for key in found)
            raise _Stop(f"more than one server has a tool '{call.tool}': write {choices}")
        return found[0] if found else None

    def _is_for_broken_server(self, call: ProbeCall) -> bool:
        return any(call.server in (None, server) for server in self._left_out)

    def _leave_out(self, call: ProbeCall, transcripts: Sequence[Transcript]) -> None:
        """Go on without a call of a tool that no server has listed, if that is not the scenario's fault."""
        stale = [one.server for one in _servers_for(call, transcripts) if one.has_unlisted_change]
        if stale and call.expect != Expectation():
            raise _Stop(f"{self._title} ignores list_changed, so what is expected of '{call.tool}' cannot be checked")
        if stale:
            self.never_listed.append(DeclaredTool(stale[0], call.tool.removeprefix(f"{stale[0]}/")))
        elif not self._is_for_broken_server(call):
            raise self._unknown(call, transcripts)
        self.pending.pop(0)

    def _unknown(self, call: ProbeCall, transcripts: Sequence[Transcript]) -> _Stop:
        for one in _servers_for(call, transcripts):
            if one.has_unread_pages:
                return _Stop(f"{self._title} {pages_read(one)}, and '{call.tool}' is not among them")
        names = [key.tool for key in self.inventory.declared if call.server in (None, key.server)]
        close = difflib.get_close_matches(call.tool, names, 1)
        hint = f"did you mean '{close[0]}'?" if close else f"the tools are: {', '.join(names[:20]) or 'none'}"
        where = f" on server {call.server!r}" if call.server else ""
        return _Stop(f"unknown tool '{call.tool}'{where}; {hint}")

    def _not_offered(self, key: DeclaredTool) -> _Stop:
        for loss in absences(self.inventory):
            if loss.server == key.server and loss.tool in (None, key.tool):
                return _Stop(f"{self._title} does not offer '{key.tool}' to the model. {loss.sentence}")
        return _Stop(f"'{key.tool}' cannot be told from another tool under the names that {self._title} gives them")

    def _issue(
        self, call: ProbeCall, key: DeclaredTool, incoming: IncomingRequest, transcripts: Sequence[Transcript]
    ) -> ScriptedCall:
        if (tool := self.inventory.paired.get(key)) is None:
            raise self._not_offered(key)
        arguments = fill(call.arguments, lambda reference: self._look_up(reference, incoming, transcripts))
        issued = IssuedCall(self.pending.pop(0), key, arguments, self._call_id(incoming))
        self.issued.append(issued)
        if runner := code_runner(incoming):
            source = f"text(await tools.{tool.name}({json.dumps(arguments, separators=(',', ':'))}))"
            return ScriptedCall(runner.name, _WAIT_FOR_THE_RESULT + source, runner.namespace, "custom", issued.call_id)
        return ScriptedCall(tool.name, arguments, tool.namespace, tool.form, issued.call_id)

    def _call_id(self, incoming: IncomingRequest) -> str:
        prefix = "toolu" if incoming.dialect == "anthropic" else "call"
        return f"{prefix}{PROBE_CALL_MARK}{len(self.issued) + len(self.inventory.loading_ids) + 1:04}"

    def _check_last_call(self, incoming: IncomingRequest, transcripts: Sequence[Transcript]) -> None:
        last = self.issued[-1]
        if (rpc := served(self.issued, transcripts)[-1]) is None:
            raise _Stop(
                f"the client did not pass the call of '{last.key.tool}' to the server: "
                "the tool is not approved, or the client rejected the arguments",
                _told(incoming, last),
            )
        if rpc.reply is None:
            raise _Stop(f"the client gave up waiting for '{last.key.tool}'", _told(incoming, last))

    def _look_up(self, reference: str, incoming: IncomingRequest, transcripts: Sequence[Transcript]) -> Any:
        name, *path = reference.split(".")
        ids = [issued.call.id for issued in self.issued]
        if name not in ids:
            raise _Stop(f"${{{reference}}}: that call was left out")
        position = ids.index(name)
        rpc = served(self.issued, transcripts)[position]
        value: Any = payload(rpc.result) if rpc else None
        try:
            for step in path:
                value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            raise _Stop(
                f"${{{reference}}}: the result of '{self.issued[position].key.tool}' has no such value"
            ) from None
        told = _told(incoming, self.issued[position])
        if isinstance(value, str) and not any(form in told for form in escapings(value)):
            raise _Stop(f"${{{reference}}}: the server sent this value, but it never reached the model")
        return value


def served(issued: Sequence[IssuedCall], transcripts: Sequence[Transcript]) -> list[RpcCall | None]:
    """For each issued call, the request that its server got."""
    remaining = all_calls(transcripts)
    found = []
    for call in issued:
        rpc = next((rpc for rpc in remaining if (rpc.server, rpc.params.get("name")) == call.key), None)
        remaining = [other for other in remaining if other is not rpc]
        found.append(rpc)
    return found


def payload(result: Json) -> Any:
    """What a result says: its `structuredContent`, or else its text, parsed if it is JSON."""
    if result.get("structuredContent") is not None:
        return result["structuredContent"]
    text = "\n".join(as_text(block.get("text")) for block in as_objects(result.get("content")))
    return parsed(text, text)


def _servers_for(call: ProbeCall, transcripts: Sequence[Transcript]) -> list[Transcript]:
    """Those that may have the tool."""
    named = [one for one in transcripts if call.server == one.server or call.tool.startswith(f"{one.server}/")]
    return named if named or call.server else list(transcripts)


def _told(incoming: IncomingRequest, call: IssuedCall) -> str:
    return "\n".join(output.text for output in incoming.outputs if output.call_id == call.call_id)
