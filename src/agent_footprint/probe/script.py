"""The scripted model: it loads the definitions, makes the scenario's calls one at a time, and stops."""

import difflib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..clients.base.launcher import Mode
from ..formats.probe_scenario import ProbeScenario, fill
from ..harness.endpoint import Answer, IncomingRequest, OfferedTool, ScriptedCall, code_runner, fitting_answer
from ..wire.values import Json, as_objects, as_text, parsed
from . import loading
from .matching import escapings
from .names import DeclaredTool, pair
from .problems import Problem
from .transcript import RpcCall, Transcript, all_calls

# Without it, a slow call leaves the script running and its output empty.
_WAIT_FOR_THE_RESULT = '// @exec: {"yield_time_ms": 3600000}\n'


@dataclass(frozen=True)
class IssuedCall:
    """A call of the scenario as it went to the client."""

    key: DeclaredTool
    arguments: Json
    call_id: str


class _Stop(Exception):
    """Ends the script early, with the problem that the run is to report."""

    def __init__(self, message: str, evidence: str = "") -> None:
        self.problem = Problem(message, evidence)


class ProbeScript:
    """The endpoint's script for one run. Afterwards it tells what was declared, offered and called."""

    def __init__(self, scenario: ProbeScenario, transcripts: Callable[[], Sequence[Transcript]]) -> None:
        self._scenario, self._transcripts = scenario, transcripts
        self.mode: Mode | None = None
        self.declared: dict[DeclaredTool, Json] = {}
        self.paired: dict[DeclaredTool, OfferedTool] = {}
        self.issued: list[IssuedCall] = []
        self.loading_ids: list[str] = []
        self.problem: Problem | None = None
        self.finished = False
        self._schedule: list[DeclaredTool] = []
        self._paired_before_loading = -1

    def __call__(self, incoming: IncomingRequest) -> Answer:
        if not self.finished:
            try:
                if call := self._next_call(incoming):
                    return Answer(calls=[call])
            except _Stop as stop:
                self.problem = stop.problem
            self.finished = True
        return fitting_answer(incoming)

    def _next_call(self, incoming: IncomingRequest) -> ScriptedCall | None:
        transcripts = self._transcripts()
        if self.issued:
            self._check_last_call(incoming, transcripts)
        self.declared |= {
            DeclaredTool(one.server, name): tool for one in transcripts for name, tool in one.tools.items()
        }
        printed = (output.text for output in incoming.outputs if output.call_id in self.loading_ids)
        self.paired |= pair(self.declared, [*incoming.tools, *loading.listed_tools(printed)])
        missing = [key for key in self.declared if key not in self.paired]
        if self.mode is None:
            self.mode = loading.mode_of(incoming, all_offered=not missing)
            # Every name is checked before the first call, since calls can have effects.
            self._schedule = [self._find(call.tool, call.server) for call in self._scenario.calls]
        # Loading goes on for as long as each round brings more tools.
        if missing and self.mode != "direct" and len(self.paired) > self._paired_before_loading:
            self._paired_before_loading = len(self.paired)
            call_id = self._call_id(incoming)
            self.loading_ids.append(call_id)
            return replace(loading.loading_call(incoming, missing, len(self.paired)), call_id=call_id)
        return self._scripted_call(incoming, transcripts) if len(self.issued) < len(self._schedule) else None

    def _find(self, tool: str, server: str | None) -> DeclaredTool:
        among = [key for key in self.declared if server in (None, key.server)]
        found = [key for key in among if key.tool == tool]
        found = found or [key for key in among if f"{key.server}/{key.tool}" == tool]
        if len(found) > 1:
            choices = " or ".join(f"{key.server}/{key.tool}" for key in found)
            raise _Stop(f"more than one server has a tool '{tool}': write {choices}")
        if not found:
            names = [key.tool for key in among]
            close = difflib.get_close_matches(tool, names, 1)
            hint = f"did you mean '{close[0]}'?" if close else f"the tools are: {', '.join(names[:20]) or 'none'}"
            where = f" on server {server!r}" if server else ""
            raise _Stop(f"unknown tool '{tool}'{where}; {hint}")
        return found[0]

    def _scripted_call(self, incoming: IncomingRequest, transcripts: Sequence[Transcript]) -> ScriptedCall:
        key = self._schedule[len(self.issued)]
        if (tool := self.paired.get(key)) is None:
            raise _Stop(
                f"the client does not offer '{key.tool}' to the model under a name of its own: "
                "it is not approved, its schema was rejected, or its name collides with another"
            )
        written = self._scenario.calls[len(self.issued)].arguments
        arguments = fill(written, lambda reference: self._look_up(reference, incoming, transcripts))
        issued = IssuedCall(key, arguments, self._call_id(incoming))
        self.issued.append(issued)
        if runner := code_runner(incoming):
            source = f"text(await tools.{tool.name}({json.dumps(arguments, separators=(',', ':'))}))"
            return ScriptedCall(runner.name, _WAIT_FOR_THE_RESULT + source, runner.namespace, "custom", issued.call_id)
        return ScriptedCall(tool.name, arguments, tool.namespace, tool.form, issued.call_id)

    def _call_id(self, incoming: IncomingRequest) -> str:
        prefix = "toolu" if incoming.dialect == "anthropic" else "call"
        return f"{prefix}_probe{len(self.issued) + len(self.loading_ids) + 1:04}"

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
        position = [call.id for call in self._scenario.calls].index(name)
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


def _told(incoming: IncomingRequest, call: IssuedCall) -> str:
    return "\n".join(output.text for output in incoming.outputs if output.call_id == call.call_id)
