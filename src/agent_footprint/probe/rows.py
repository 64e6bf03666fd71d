"""From what a run left behind to its row of the report."""

from collections.abc import Iterator, Sequence

from ..formats.probe_losses import rank
from ..formats.probe_report import OutputSizes, RequestSizes, Row, ServerTarget
from ..session.spans import Span, spans_up_to
from ..session.tracker import Step
from ..wire.sizes import compact
from ..wire.values import complete_total
from . import additions, checks, definitions, losses
from .execution import Job, RunArtifacts
from .matching import escaped, escapings
from .names import DeclaredTool
from .observed import Observed, audit_of
from .problems import Problem
from .projection import equal_representations, project, representation_count
from .script import served
from .transcript import RpcCall


def build_row(job: Job, artifacts: RunArtifacts, observed: Observed) -> tuple[Row, list[Problem]]:
    """The row, without its verdict, and what went wrong."""
    inventory, client = artifacts.script.inventory, artifacts.client
    unlisted = {
        DeclaredTool(server, name): tool
        for server, tools in artifacts.unlisted.items()
        for name, tool in (tools or {}).items()
    }
    row = Row(
        scenario=job.scenario.name,
        repetition=job.repetition,
        pilot=job.repetition == 0,
        client=job.launcher.name,
        mode=inventory.mode or job.mode,
        model=observed.model,
        capture=job.capture.name,
        passed=False,
        exit_code=client.exit_code,
        timed_out=client.timed_out,
        process_cleanup=not client.leftovers,
        server_cleanup=not artifacts.server_leftovers,
        stdout_bytes=len(client.stdout),
        duration_ms=client.duration_ms,
        proxy_integrity=_taps_intact(artifacts),
        capture_integrity=not observed.faults if observed.steps else None,
        os_egress_containment=artifacts.contained,
        call_schedule_matched=checks.schedule_matched(artifacts),
        invalid=bool(checks.unaccounted(artifacts, observed)),
        extra_steps=len(inventory.loading_ids),
        side_requests=observed.side_requests,
        requests=[_request(job, artifacts, observed, step) for step in observed.steps],
        target_output=None,
        server_target=None,
        server_representation_counts=[],
        client_completed_truncated_json_decoded=False,
        server_completed_capped_turn=False,
        session_closed_observed=None,
        empty_list_observed=None,
        definitions=definitions.compare(
            inventory.declared | unlisted, inventory.paired, observed, may_defer=inventory.mode != "direct"
        ),
    )
    if row.requests:
        row.estimated_input_tokens = complete_total(*(request.estimated_input_tokens for request in row.requests))
        row.instructions = list(additions.instructions(artifacts.transcripts, inventory, observed))
        row.catalogs = list(additions.catalogs(artifacts.transcripts, observed))
        row.resource_tool_tokens = additions.resource_tool_tokens(observed)
    row.losses = list(losses.of_servers(row, job, artifacts))
    problems = [*checks.run_problems(job, artifacts, observed), *_add_calls(row, job, artifacts, observed)]
    row.losses.sort(key=lambda loss: rank(loss.rule))
    return row, problems


def _taps_intact(artifacts: RunArtifacts) -> bool | None:
    if any(transcript.faults for transcript in artifacts.transcripts):
        return False
    return True if any(transcript.rpcs for transcript in artifacts.transcripts) else None


def _add_calls(row: Row, job: Job, artifacts: RunArtifacts, observed: Observed) -> Iterator[Problem]:
    """Adds each call's projection and losses to `row`, and gives the expectations that it did not meet."""
    script = artifacts.script
    outputs = [output for request in row.requests for output in request.outputs if output.new_in_request]
    for issued, rpc in zip(script.issued, served(script.issued, artifacts.transcripts), strict=True):
        if rpc is None or rpc.reply is None:
            continue
        is_target = issued.call is job.scenario.calls[job.scenario.target]
        if is_target:
            row.server_target = _server_target(rpc)
            row.server_representation_counts = [representation_count(rpc.result)]
        if (arrival := observed.arrival(issued.call_id)) is None:
            continue
        output = next(output for output in outputs if output.call_ordinal == arrival.call_ordinal)
        if is_target:
            row.target_output = output
        structured_first = job.launcher.keeps_structured(rpc.has_error_flag)
        projection = project(rpc, arrival, observed.count, structured_first=structured_first)
        row.projections.append(projection)
        reason = losses.reason_for(projection, arrival.text, job)
        row.losses += losses.of_call(rpc, projection, reason)
        yield from checks.unmet(issued.call, rpc, projection, arrival.text, output.marker_hits, reason)


def _server_target(rpc: RpcCall) -> ServerTarget:
    state = "none"
    if rpc.error:
        state = "protocol-error"
    elif rpc.has_error_flag:
        state = "domain-error"
    return ServerTarget(
        wire_bytes=rpc.reply_bytes,
        content_bytes=rpc.content_bytes,
        structured_bytes=rpc.structured_bytes or 0,
        assistant_bytes=None,
        state=state,
        equal_json_representations=equal_representations(rpc.result),
    )


def _request(job: Job, artifacts: RunArtifacts, observed: Observed, step: Step) -> RequestSizes:
    spans = [span for span in spans_up_to(step.context.history) if span.is_output]
    contents = observed.session.texts.contents([span.part for span in spans])
    outputs = [
        _output(job, artifacts, step, span, compact(content.value))
        for span, content in zip(spans, contents, strict=True)
    ]
    return RequestSizes(
        bytes=step.request.size,
        input_bytes=step.request.input_bytes,
        tools_bytes=step.request.tools_bytes,
        outputs=outputs,
        newly_added_output_bytes=sum(output.serialized_bytes for output in outputs if output.new_in_request),
        previous_response_id=step.uses_server_state,
        authorization_present=audit_of(step).authorization_present,
        estimated_input_tokens=step.estimate,
    )


def _output(job: Job, artifacts: RunArtifacts, step: Step, span: Span, serialized: str) -> OutputSizes:
    # In code mode the wire names only `exec`, and any client may have renamed the tool.
    scripted = (call.key.tool for call in artifacts.script.issued if call.call_id == span.answers.call_id)
    return OutputSizes(
        serialized_bytes=span.part.value_size,
        marker_hits=_hits(serialized, job.scenario.markers),
        error_marker_hits=_hits(serialized, job.scenario.error_markers),
        structured_key_present=span.part.structured_key_present,
        tool=next(scripted, span.answers.tool),
        call_ordinal=span.answers.ordinal,
        new_in_request=span.new_in == step.ordinal,
    )


def _hits(serialized: str, markers: Sequence[str]) -> int:
    """A marker that holds a quote is escaped once more at each level of JSON."""
    return sum(serialized.count(form) for marker in markers for form in escapings(escaped(marker)))
