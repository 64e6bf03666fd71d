"""All that one run lost on the way to the model."""

from collections.abc import Iterator

from ..clients import habits
from ..formats.probe_losses import Loss
from ..formats.probe_report import Projection, Row
from ..wire.values import as_object, dig
from .absences import absences, declared_twice, unlisted
from .execution import Job, RunArtifacts, hide_secrets
from .problems import one_line
from .transcript import RpcCall


def of_servers(row: Row, job: Job, artifacts: RunArtifacts) -> Iterator[Loss]:
    # A server that was not measured must not pass a gate as one that loses nothing.
    for server, cause in job.unprobed.items():
        yield Loss(rule="unprobed_server", server=server, detail=cause)
    for server, cause in job.left_out.items():
        yield Loss(rule="dropped_server", server=server, detail=cause)
    inventory = artifacts.script.inventory
    for definition in row.definitions:
        yield from definition.losses()
    # A run that broke off while it was loading the tools cannot tell what is missing.
    if not inventory.is_complete:
        return
    absent = list(absences(inventory))
    yield from absent
    for transcript in artifacts.transcripts:
        yield from declared_twice(transcript)
        if transcript.server in artifacts.unlisted:
            yield from unlisted(transcript, artifacts.unlisted[transcript.server])
    for key in artifacts.script.never_listed:
        detail = "the client ignores list_changed, so the call was left out"
        yield Loss(rule="unlisted_tool", server=key.server, tool=key.tool, detail=detail, unavoidable=True)
    dropped = {loss.server for loss in absent if loss.rule == "dropped_server"}
    for text in row.instructions or ():
        if text.projected_bytes < text.declared_bytes and text.server not in dropped:
            yield Loss(
                rule="cut_instructions", server=text.server, lost_bytes=text.declared_bytes - text.projected_bytes
            )


def of_call(rpc: RpcCall, projection: Projection, reason: str | None) -> Iterator[Loss]:
    yield from projection.losses(reason)
    if rpc.lacks_capability:
        yield Loss(
            rule="missing_capability",
            server=projection.server,
            tool=projection.tool,
            call_ordinal=projection.call_ordinal,
            detail=", ".join(as_object(dig(rpc.error, "data", "requiredCapabilities"))) or None,
            unavoidable=True,
        )


def reason_for(projection: Projection, output: str, job: Job) -> str | None:
    """The client's own words on a result that it rejected or cut."""
    if projection.rejected:
        words = job.launcher.rejection(output)
    elif projection.truncated:
        markers = (pattern.search(output) for _, pattern in habits.by_name(job.launcher.name).cut_markers)
        words = next((marker[0] for marker in markers if marker), "")
    else:
        return None
    return one_line(hide_secrets(words, job.servers)) or None
