"""The reference study: three scenarios on the fixture server, and the observations that only they allow."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..clients.base.launcher import Launcher
from ..formats.probe_report import Row
from ..formats.probe_scenario import Expectation, ProbeCall, ProbeScenario
from ..wire.sizes import text_size
from ..wire.values import as_object, as_text, parsed
from .problems import Problem
from .script import payload
from .servers import Server
from .transcript import RpcCall

REPETITIONS = 5
# As in `fixture_server.py`, which is not imported, since it needs the SDK and turns the garbage collector off.
_MARKER, _ERROR_CODE, _TURN_CAP = "FOOTPRINT_MARK", "unknown_workspace", 65_536
_LIST = ProbeCall(tool="session_list")


def _scenario(name: str, *calls: ProbeCall) -> ProbeScenario:
    return ProbeScenario(name=name, markers=[_MARKER], error_markers=[_ERROR_CODE], calls=[*calls, _LIST])


SCENARIOS = (
    _scenario("normal", ProbeCall(tool="capabilities_get", expect=Expectation(error=False, contains=[_MARKER]))),
    _scenario(
        "domain-error",
        ProbeCall(
            tool="session_start",
            arguments={"workspace": "nowhere"},
            expect=Expectation(error=True, contains=[_ERROR_CODE]),
        ),
    ),
    _scenario(
        "truncated",
        ProbeCall(tool="session_start", id="start", arguments={"workspace": "demo"}),
        ProbeCall(
            tool="session_prompt", id="prompt", arguments={"session": "${start.sessionId}", "text": "Write a lot."}
        ),
        ProbeCall(
            tool="turn_get", target=True, arguments={"turn": "${prompt.turnId}"}, expect=Expectation(error=False)
        ),
        ProbeCall(tool="session_close", arguments={"session": "${start.sessionId}"}),
    ),
)


def fixture_server() -> Server:
    # -P keeps this folder, whose modules have common names, off the import path.
    argv = (sys.executable, "-P", str(Path(__file__).with_name("fixture_server.py")))
    # It starts once for each run, and would compile the whole SDK each time.
    return Server("fixture", argv, env={"PYTHONDONTWRITEBYTECODE": ""})


def annotate(row: Row, calls: Sequence[RpcCall], launcher: Launcher, stdout: bytes) -> Iterator[Problem]:
    """Fill in the study's own fields of `row`, and say which of them are wrong."""
    results = [(rpc.params.get("name"), as_object(payload(rpc.result))) for rpc in calls]
    opened = {result.get("sessionId") for tool, result in results if tool == "session_start" and result.get("ok")}
    closed = {result.get("sessionId") for tool, result in results if tool == "session_close" and result.get("ok")}
    turn = next((result for tool, result in results if tool == "turn_get"), {})
    text_bytes = text_size(as_text(turn.get("text")))
    row.session_closed_observed = opened <= closed
    row.empty_list_observed = bool(results) and results[-1][1].get("sessions") == []
    row.server_completed_capped_turn = turn.get("state") == "completed" and text_bytes == _TURN_CAP
    row.client_completed_truncated_json_decoded = bool(turn) and _holds(launcher.printed_results(_events(stdout)), turn)
    if row.server_target:
        row.server_target.assistant_bytes = text_bytes
        row.server_target.state = turn.get("state", row.server_target.state)

    large = row.scenario == "truncated"
    failures = {
        "a session was left open": not row.session_closed_observed,
        "the last list of sessions was not empty": not row.empty_list_observed,
        "the server did not send its payload twice": row.server_representation_counts != [2],
        "the server's turn did not complete at its cap": large and not row.server_completed_capped_turn,
        "the client's own output does not show the large result as JSON": (
            large and launcher.prints_whole_results and not row.client_completed_truncated_json_decoded
        ),
    }
    return (Problem(message) for message, failed in failures.items() if failed)


def _events(stdout: bytes) -> list[dict[str, Any]]:
    return [as_object(parsed(line)) for line in stdout.splitlines()]


def _holds(value: Any, wanted: dict[str, Any]) -> bool:
    if isinstance(value, str):
        return bool(parsed(value) == wanted)
    if isinstance(value, dict):
        return value == wanted or any(_holds(item, wanted) for item in value.values())
    return isinstance(value, list) and any(_holds(item, wanted) for item in value)
