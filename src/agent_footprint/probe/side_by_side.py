"""One tool of a finished probe: what its server declared and returned, beside what each client's model got."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import FootprintError
from ..formats.probe_losses import Loss
from ..formats.probe_report import Definition, Report, Row
from ..harness.endpoint import OfferedTool
from ..phrases import qualified
from ..session.readable import readable
from ..wire.values import as_objects, as_text
from .loading import listed_tools
from .lost_text import Stretch, indented, marked_definition, marked_result, size_in_words
from .observed import Observed, observe
from .transcript import RpcCall, Transcript, read_kept_log


@dataclass(frozen=True)
class Passage:
    """A definition or a result in one run. A text is None if nothing of it was sent, or nothing arrived."""

    variant: str
    sent: str | None
    sent_bytes: int
    arrived: str | None
    arrived_tokens: int | None
    losses: list[Loss]
    marked: list[Stretch]  # what was sent, with what was lost of it


def passages(report: Report, folder: Path, name: str, client: str | None) -> dict[str, list[Passage]]:
    """By title. `name` is the tool's own, `SERVER/TOOL`, or one that a client gave it.

    It is empty if no server declares the tool.
    """
    rows = [row for row in report.distinct_rows() if client is None or row.client == client.lower()]
    if not rows:
        clients = ", ".join(dict.fromkeys(row.client for row in report.rows))
        raise FootprintError(f"--client: this probe did not run {client}; it has {clients or 'no runs'}")
    tools = [tool for row in report.rows for tool in row.definitions]
    keys = {(tool.server, tool.tool) for tool in tools if name in (tool.tool, qualified(tool.server, tool.tool))}
    keys = keys or {(tool.server, tool.tool) for tool in tools if name == tool.projected_name}
    found = _by_title(rows, folder, keys)
    if keys and not found:
        raise FootprintError(f"no run of {client or 'this probe'} has a capture with the tool {name!r}")
    return found


def all_passages(report: Report, folder: Path) -> dict[str, list[Passage]]:
    """Of every tool, with one reading of each run."""
    keys = {(tool.server, tool.tool) for row in report.rows for tool in row.definitions}
    return _by_title(report.distinct_rows(), folder, keys)


def _by_title(rows: list[Row], folder: Path, keys: set[tuple[str, str]]) -> dict[str, list[Passage]]:
    found: dict[str, list[Passage]] = {}
    for row in rows:
        for title, passage in _of_run(row, folder, keys):
            found.setdefault(title, []).append(passage)
    return found


def _of_run(row: Row, folder: Path, keys: set[tuple[str, str]]) -> Iterator[tuple[str, Passage]]:
    tools = [tool for tool in row.definitions if (tool.server, tool.tool) in keys]
    if not (tools and row.capture):
        return
    capture = folder / row.capture
    if not capture.is_file():
        raise FootprintError(f"{capture}: missing; the report holds only sizes, and the texts are in this file")
    observed, transcripts = observe(capture), read_kept_log(capture.with_suffix(".mcp.jsonl"))
    for tool in tools:
        # The log of an older probe does not say which connection is which server's.
        own = [one for one in transcripts if one.server in (tool.server, "") and tool.tool in one.tools]
        yield f"{qualified(tool.server, tool.tool)} · definition", _definition(row, tool, own, observed)
        yield from _results(row, tool, own, observed)


def _definition(row: Row, tool: Definition, transcripts: list[Transcript], observed: Observed) -> Passage:
    sent = indented(transcripts[-1].tools[tool.tool]) if transcripts else None
    losses = [
        loss
        for loss in row.losses
        if loss.server == tool.server
        and loss.call_ordinal is None
        and (loss.tool == tool.tool or loss.rule == "dropped_server")
    ]
    shown = _shown(tool, observed)
    marked = marked_definition(transcripts[-1].tools[tool.tool], tool, shown) if transcripts else []
    return Passage(row.variant, sent, tool.declared_bytes, shown, tool.projected_tokens, losses, marked)


def _shown(tool: Definition, observed: Observed) -> str | None:
    for (namespace, name), definition in observed.definitions.items():
        part = definition.part
        if name and part.content and OfferedTool(name, namespace).full_name == tool.projected_name:
            return f"{tool.projected_name}\n{readable(part, part.content)}"
    outputs = [span.part for step in observed.steps for span in step.new_outputs]
    for listed in listed_tools(content.text for content in observed.session.texts.contents(outputs)):
        if listed.name == tool.projected_name:
            return f"{listed.name}\n{listed.description}"
    return None


def _results(
    row: Row, tool: Definition, transcripts: list[Transcript], observed: Observed
) -> Iterator[tuple[str, Passage]]:
    calls = [rpc for one in transcripts for rpc in one.calls if rpc.params.get("name") == tool.tool and rpc.reply]
    projections = [each for each in row.projections if (each.server, each.tool) == (tool.server, tool.tool)]
    for number, (rpc, projection) in enumerate(zip(calls, projections, strict=False), 1):
        arrival = observed.arrival_at(projection.call_ordinal)
        parts = [*arrival.parts, *arrival.media] if arrival else []
        arrived = "\n".join(readable(part, part.content) for part in parts if part.content)
        losses = [loss for loss in row.losses if loss.call_ordinal == projection.call_ordinal]
        sent = indented(rpc.error) if rpc.error else _result_text(rpc)
        marked = marked_result(rpc, arrival, projection) if arrival else [Stretch(sent)]
        passage = Passage(row.variant, sent, projection.frame_bytes, arrived, projection.request_tokens, losses, marked)
        yield f"{qualified(tool.server, tool.tool)} · result {number}", passage


def _result_text(rpc: RpcCall) -> str:
    lines = ["[isError]"] if rpc.has_error_flag else []
    for block in as_objects(rpc.result.get("content")):
        if block.get("type") == "text":
            lines += ["[text]", as_text(block.get("text"))]
        elif data := as_text(block.get("data")):
            lines.append(f"[{block.get('mimeType')}, {size_in_words(data)}]")
        else:
            lines.append(indented(block))
    if rpc.structured is not None:
        lines += ["[structuredContent]", indented(rpc.structured)]
    return "\n".join(lines)
