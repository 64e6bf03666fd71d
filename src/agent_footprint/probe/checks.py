"""Each check that a run must pass. The likeliest root causes come first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..formats.probe_report import Projection
from ..formats.probe_scenario import ProbeCall
from ..wire.values import as_text
from .absences import absences
from .execution import Job, RunArtifacts
from .observed import Observed
from .problems import Problem
from .transcript import RpcCall, Transcript, all_calls


def run_problems(job: Job, artifacts: RunArtifacts, observed: Observed) -> list[Problem]:
    """A broken server makes the client and the script fail too, so only the first cause among those is given."""
    causes = (
        list(_servers(job, artifacts))
        or list(_client(job, artifacts))
        or list(_never_connected(job, artifacts))
        or list(_script(artifacts))
        or list(_schedule(job, artifacts, observed))
    )
    return [*causes, *_integrity(artifacts, observed), *_clean_up(job, artifacts)]


def schedule_matched(artifacts: RunArtifacts) -> bool:
    seen = [
        (rpc.server, rpc.params.get("name"), rpc.params.get("arguments") or {})
        for rpc in all_calls(artifacts.transcripts)
    ]
    issued = [(*call.key, call.arguments) for call in artifacts.script.issued]
    return seen == issued and not artifacts.script.pending


def unaccounted(artifacts: RunArtifacts, observed: Observed) -> list[str]:
    """What the endpoint met and could not account for."""
    known = {*artifacts.script.inventory.loading_ids, *(call.call_id for call in artifacts.script.issued)}
    spans = (span for step in observed.steps for span in step.context.entered_history)
    answered = {span.answers.call_id for span in spans if span.is_output}
    unreadable = {f"a request is {step.request.problem}" for step in observed.steps if step.request.problem}
    causes = [*artifacts.endpoint_problems, *unreadable]
    if answered - known:
        causes.append("a request holds an output for an unknown call")
    return causes


def unmet(
    call: ProbeCall, rpc: RpcCall, projection: Projection, text: str, marker_hits: int, reason: str | None
) -> Iterator[Problem]:
    """`reason` is the client's, for a result that it rejected or cut."""
    expect = call.expect
    if rpc.error and not (expect.error or rpc.lacks_capability):
        message = f"the server refused the call of '{call.tool}' with JSON-RPC error {rpc.error.get('code')!r}"
        yield Problem(message, as_text(rpc.error.get("message")))
    is_error = projection.is_error or projection.rejected
    found: dict[str, Any] = {**projection.model_dump(), "error": is_error, "marker_hits": marker_hits}
    failures = []
    for name in ("error", "truncated", "duplicated", "json_parses", "survived", "marker_hits"):
        wanted = getattr(expect, name)
        if wanted is not None and wanted != found[name]:
            failures.append(f"expected {name} = {_toml(wanted)}, found {_toml(found[name])}")
    for unit, limit, size in (
        ("bytes", expect.max_bytes, projection.request_bytes),
        ("tokens", expect.max_tokens, projection.request_tokens),
    ):
        if limit is not None and size is not None and size > limit:
            failures.append(f"expected at most {limit:,} {unit} in the request, found {size:,}")
    for wanted in expect.contains:
        if wanted not in text:
            failures.append(f"expected the model to get {wanted!r}, and it did not")
    why = f'; the client rejected the result: "{reason}"' if projection.rejected else ""
    yield from (Problem(f"'{call.tool}': {failure}{why}", broke_the_run=False) for failure in failures)


def _toml(value: object) -> str:
    return "nothing" if value is None else str(value).lower()


def _servers(job: Job, artifacts: RunArtifacts) -> Iterator[Problem]:
    for transcript in artifacts.transcripts:
        for problem in _server(job, artifacts, transcript):
            yield replace(problem, server=transcript.server)


def _server(job: Job, artifacts: RunArtifacts, transcript: Transcript) -> Iterator[Problem]:
    name, waiting = f"server '{transcript.server}'", transcript.unanswered
    stderr = artifacts.server_stderr[transcript.server]
    stuck = bool(waiting) or not transcript.connected
    code, asked_to_stop = None, False
    if transcript.endings:
        # Only the last counts: some servers close when asked `server/discover`, and the client starts them again.
        code = transcript.endings[-1].get("exit_code")
        asked_to_stop = transcript.endings[-1].get("asked_to_stop", False)
    ended_too_soon = stuck and not artifacts.client.timed_out
    if transcript.noise:
        message = f"{name} printed {len(transcript.noise):,} line(s) of noise on stdout, where only JSON-RPC may go"
        yield Problem(f"{message}; log to stderr instead", transcript.noise[0])
    if error := _start_error(artifacts, transcript):
        yield Problem(f"{name}: {error}")
    elif code is not None and (ended_too_soon or (code != 0 and not asked_to_stop)):
        if waiting and asked_to_stop and code <= 0:
            yield Problem(f"{name} hung: it did not answer {_request(waiting)}", stderr)
        else:
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            when = f" before it answered {_request(waiting)}" if waiting else ""
            yield Problem(f"{name} crashed: it {how}{when}", stderr)
    elif stuck and transcript.http_errors:
        yield Problem(f"{name} {transcript.http_errors[-1]}")
    elif waiting:
        limit = f" within the timeout of {job.timeout:g} s" if artifacts.client.timed_out else ""
        yield Problem(f"{name} hung: it did not answer {_request(waiting)}{limit}", stderr)
    elif refusal := transcript.refusal:
        yield Problem(f"{name} answered {refusal.method} with an error", as_text((refusal.error or {}).get("message")))


def _start_error(artifacts: RunArtifacts, transcript: Transcript) -> str | None:
    if error := artifacts.server_start_errors.get(transcript.server):
        return error
    return next((end["error"] for end in transcript.endings if "error" in end), None)


def _request(rpc: RpcCall) -> str:
    return f"the call of '{rpc.params.get('name')}'" if rpc.method == "tools/call" else rpc.method


def _client(job: Job, artifacts: RunArtifacts) -> Iterator[Problem]:
    client, title = artifacts.client, job.launcher.title
    said = client.stderr or client.stdout.decode(errors="replace")
    if client.timed_out:
        yield Problem(f"{title} did not finish within the timeout of {job.timeout:g} s", said)
    elif client.exit_code:
        yield Problem(f"{title} exited with code {client.exit_code}", said)


def _never_connected(job: Job, artifacts: RunArtifacts) -> Iterator[Problem]:
    for transcript in artifacts.transcripts:
        if not transcript.connected:
            message = f"{job.launcher.title} never connected to server '{transcript.server}'"
            yield Problem(message, artifacts.client.stderr, server=transcript.server)


def _script(artifacts: RunArtifacts) -> Iterator[Problem]:
    if artifacts.script.problem:
        yield artifacts.script.problem


def _schedule(job: Job, artifacts: RunArtifacts, observed: Observed) -> Iterator[Problem]:
    script, inventory = artifacts.script, artifacts.script.inventory
    calls = len(script.issued) + len(script.pending)
    if not schedule_matched(artifacts):
        seen = len(all_calls(artifacts.transcripts))
        if seen != calls:
            yield Problem(f"the server got {seen} call(s), and {calls} were scripted")
        else:
            yield Problem("the server got other calls or arguments than the scripted ones")
    yield from (Problem(f"the endpoint cannot account for this: {cause}") for cause in unaccounted(artifacts, observed))
    expected = calls + len(inventory.loading_ids) + 1
    if len(observed.steps) != expected:
        yield Problem(f"{job.launcher.title} made {len(observed.steps)} model request(s), and {expected} were expected")
    elif not inventory.paired and (absent := next(absences(inventory), None)):
        yield Problem(f"{job.launcher.title} offered none of the tools to the model. {absent.sentence}")
    elif lost := [call for call in script.issued if observed.arrival(call.call_id) is None]:
        yield Problem(f"no request holds the output of '{lost[0].key.tool}'")


def _integrity(artifacts: RunArtifacts, observed: Observed) -> Iterator[Problem]:
    for transcript in artifacts.transcripts:
        yield from (Problem(f"the tap on server '{transcript.server}' {fault}") for fault in transcript.faults)
    yield from (Problem(f"the capture is not faithful: {fault}") for fault in dict.fromkeys(observed.faults))
    if observed.credentials:
        yield Problem(f"{observed.credentials} request(s) carried a credential other than the made-up key")
    if artifacts.contained is False:
        yield Problem("the client's network namespace had an interface or a route beyond loopback")


def _clean_up(job: Job, artifacts: RunArtifacts) -> Iterator[Problem]:
    for owner, leftovers in (
        (job.launcher.title, artifacts.client.leftovers),
        ("a server", artifacts.server_leftovers),
    ):
        if leftovers:
            yield Problem(f"{owner} left a process running, which had to be killed: {', '.join(leftovers)}")
