"""All that one run lost on the way to the model, apart from what its results lost."""

from collections.abc import Iterator, Mapping

from ..formats.probe_losses import Loss
from ..formats.probe_report import Row
from .absences import absences, declared_twice, unlisted
from .execution import RunArtifacts


def of_servers(row: Row, evidence: RunArtifacts, left_out: Mapping[str, str]) -> Iterator[Loss]:
    """`left_out` has the cause for each server that an earlier run found broken."""
    for server, cause in left_out.items():
        yield Loss(rule="dropped_server", server=server, detail=cause)
    inventory = evidence.script.inventory
    for definition in row.definitions:
        yield from definition.losses()
    # A run that broke off while it was loading the tools cannot tell what is missing.
    if not inventory.is_complete:
        return
    absent = list(absences(inventory))
    yield from absent
    for transcript in evidence.transcripts:
        yield from declared_twice(transcript)
        if transcript.server in evidence.unlisted:
            yield from unlisted(transcript, evidence.unlisted[transcript.server])
    for key in evidence.script.never_listed:
        detail = "the client ignores list_changed, so the call was left out"
        yield Loss(rule="unlisted_tool", server=key.server, tool=key.tool, detail=detail, unavoidable=True)
    dropped = {loss.server for loss in absent if loss.rule == "dropped_server"}
    for text in row.instructions or ():
        if text.projected_bytes < text.declared_bytes and text.server not in dropped:
            yield Loss(
                rule="cut_instructions", server=text.server, lost_bytes=text.declared_bytes - text.projected_bytes
            )
