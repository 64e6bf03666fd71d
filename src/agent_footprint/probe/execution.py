"""One run of the four parts: the client, the tapped servers, mitmdump with the addon, and the scripted endpoint."""

import json
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..clients.base.launcher import Launcher, Mode, Task
from ..formats.probe_scenario import ProbeScenario
from ..isolation.processes import Process
from ..isolation.sandbox import Sandbox
from ..wire.credentials import redact
from ..wire.values import Json
from .full_listing import all_tools
from .matching import escapings
from .rig import Rig
from .script import ProbeScript
from .servers import Server
from .taps import Taps
from .transcript import Transcript

PROMPT = "Use the MCP tools as scripted."
_SPARE_REQUESTS = 200  # beyond the scripted calls: listings and side requests


@dataclass(frozen=True)
class Job:
    """One run to be made: a client in one mode, through one scenario."""

    launcher: Launcher
    mode: Mode | None
    model: str | None
    scenario: ProbeScenario
    repetition: int  # 0 is the pilot
    servers: Sequence[Server]
    capture: Path
    timeout: float
    left_out: Mapping[str, str] = field(default_factory=dict)  # the servers found broken before, each with the cause
    unprobed: Mapping[str, str] = field(default_factory=dict)  # those that the probe cannot run, likewise


@dataclass(frozen=True)
class ClientRun:
    """How the client's process ended, and what it printed."""

    exit_code: int | None  # None if it had to be stopped
    timed_out: bool
    duration_ms: float
    stdout: bytes
    stderr: str
    leftovers: list[str]


@dataclass(frozen=True)
class RunArtifacts:
    """All that a run left behind, beside its capture."""

    client: ClientRun
    script: ProbeScript
    endpoint_problems: list[str]
    transcripts: list[Transcript]
    server_stderr: dict[str, str]
    server_start_errors: dict[str, str]
    server_leftovers: list[str]
    contained: bool | None
    unlisted: dict[str, dict[str, Json] | None]  # by server, the tools on pages that the client did not read


def execute(job: Job, rig: Rig, interrupted: threading.Event) -> RunArtifacts:
    with Sandbox() as sandbox:
        taps = Taps(job.servers, sandbox)
        script = ProbeScript(job.scenario, job.launcher, taps.transcripts, job.left_out)
        with rig.turn(script, job.capture, len(job.scenario.calls) + _SPARE_REQUESTS) as proxy, taps:
            task = Task(proxy.url, PROMPT, taps.addresses, job.mode, job.model)
            client = _run_client(job, task, sandbox, [proxy.port, *taps.ports], interrupted)
        stderr = {name: _read(path) for name, path in taps.stderr.items()}
        _keep(job, ".mcp.jsonl", "".join(_named(name, log) for name, logs in taps.logs.items() for log in logs))
        _keep(job, ".stderr", "".join([*stderr.values(), client.stderr]))
        transcripts = taps.transcripts()
        return RunArtifacts(
            client=client,
            script=script,
            endpoint_problems=rig.problems,
            transcripts=transcripts,
            server_stderr=stderr,
            server_start_errors=taps.start_errors,
            server_leftovers=taps.leftovers,
            contained=sandbox.contained,
            unlisted={} if interrupted.is_set() else _unlisted(job, transcripts),
        )


def hide_secrets(text: str, servers: Iterable[Server]) -> str:
    """`text` without the servers' environment and header values, also where JSON has escaped them."""
    return redact(text, {form for server in servers for secret in server.secrets() for form in escapings(secret)})


def _run_client(job: Job, task: Task, sandbox: Sandbox, ports: list[int], interrupted: threading.Event) -> ClientRun:
    launch = job.launcher.launch(task, sandbox)
    argv, env = sandbox.contain(launch.argv, ports), sandbox.environment(launch.env)
    out, err, start = sandbox.root / "client.stdout", sandbox.root / "client.stderr", time.monotonic()
    with (
        out.open("wb") as stdout,
        err.open("wb") as stderr,
        Process(argv, env=env, cwd=sandbox.workspace, stdout=stdout, stderr=stderr) as process,
    ):
        code = process.wait(job.timeout, interrupted)
        duration_ms = round((time.monotonic() - start) * 1000, 1)
    timed_out = code is None and not interrupted.is_set()
    return ClientRun(code, timed_out, duration_ms, out.read_bytes(), _read(err), process.stop())


def _unlisted(job: Job, transcripts: Sequence[Transcript]) -> dict[str, dict[str, Json] | None]:
    found: dict[str, dict[str, Json] | None] = {}
    for server, transcript in zip(job.servers, transcripts, strict=True):
        if transcript.has_unread_pages and not (transcript.unanswered or transcript.refusal):
            tools, listed = all_tools(server, job.timeout), transcript.tools
            if tools is not None:
                tools = {name: tool for name, tool in tools.items() if name not in listed}
            found[server.name] = tools
    return found


def _named(server: str, log: Path) -> str:
    """A tap's log, with its server's name in the first event."""
    start, line_feed, rest = _read(log).partition("\n")
    return f"{json.dumps(json.loads(start) | {'server_name': server})}\n{rest}" if line_feed else ""


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""


def _keep(job: Job, suffix: str, text: str) -> None:
    if text:
        job.capture.with_suffix(suffix).write_text(hide_secrets(text, job.servers), "utf-8")
