"""Why a client does not offer a declared tool to the model."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..formats.probe_losses import Loss
from ..wire.sizes import json_size
from ..wire.values import Json, as_text
from .inventory import Inventory
from .names import DeclaredTool, could_be_named
from .prose import letters
from .transcript import Transcript

_FIELD_TYPES: dict[str, tuple[type, str]] = {
    "description": (str, "a string"),
    "title": (str, "a string"),
    "annotations": (dict, "an object"),
}


def absences(inventory: Inventory) -> Iterator[Loss]:
    """One loss for each missing tool, or one for a server of which nothing is left."""
    missing = inventory.missing
    for server in dict.fromkeys(key.server for key in missing):
        losses = [loss for key in missing if key.server == server and (loss := _absence(key, inventory))]
        tools = {key.tool: tool for key, tool in inventory.declared.items() if key.server == server}
        if len(losses) < len(tools) or all(loss.reason or loss.rule == "collided_tool" for loss in losses):
            yield from losses
            continue
        faults = (f"in its tool '{name}', {fault}" for name, tool in tools.items() if (fault := _protocol_fault(tool)))
        size = sum(map(json_size, tools.values()))
        yield Loss(rule="dropped_server", server=server, lost_bytes=size, detail=next(faults, None))


def unlisted(transcript: Transcript, tools: Mapping[str, Json] | None) -> Iterator[Loss]:
    """`tools` are those on the pages that the client did not read; None if they could not be listed."""
    loss = Loss(rule="unlisted_tool", server=transcript.server, detail=f"the client {pages_read(transcript)}")
    if tools is None:
        yield loss
    for name, tool in (tools or {}).items():
        yield loss.model_copy(update={"tool": name, "lost_bytes": json_size(tool)})


def declared_twice(transcript: Transcript) -> Iterator[Loss]:
    """A call names only one of them, whichever the client shows."""
    last = transcript.tools
    for tool in transcript.listed("tools"):
        name = as_text(tool.get("name"))
        if last.get(name, tool) != tool:
            detail = "the server declares another tool of this name"
            yield Loss(
                rule="collided_tool", server=transcript.server, tool=name, lost_bytes=json_size(tool), detail=detail
            )


def pages_read(transcript: Transcript) -> str:
    count = len(transcript.pages)
    return "reads only the first page of tools" if count == 1 else f"reads only the first {count:,} pages of tools"


def _absence(key: DeclaredTool, inventory: Inventory) -> Loss | None:
    tool = inventory.declared[key]
    loss = Loss(rule="hidden_tool", server=key.server, tool=key.tool, lost_bytes=json_size(tool))
    for (server, name), reason in inventory.exclusions.items():
        if letters(server) == letters(key.server) and name == key.tool:
            return loss.model_copy(update={"reason": reason})
    if fault := _protocol_fault(tool):
        return loss.model_copy(update={"detail": fault})
    names = [name for name in inventory.offered if could_be_named(key, name)]
    if not names:
        return loss
    alike = [other for other in inventory.declared if any(could_be_named(other, name) for name in names)]
    if len(alike) <= len(names):
        return None  # each of them is offered, though we cannot tell which is which
    rival = next(other for other in alike if other != key)
    rival_name = rival.tool if rival.server == key.server else f"{rival.server}/{rival.tool}"
    return loss.model_copy(update={"rule": "collided_tool", "detail": f"it and '{rival_name}' both become {names[0]}"})


def _protocol_fault(tool: Json) -> str | None:
    """What the protocol's own schema forbids in a definition. Some clients then refuse the whole list."""
    for field, (kind, words) in _FIELD_TYPES.items():
        if field in tool and not isinstance(tool[field], kind):
            return f"{field} must be {words}"
    if fault := _schema_fault(tool.get("inputSchema")):
        return f"inputSchema{fault}"
    if "outputSchema" in tool and (fault := _schema_fault(tool["outputSchema"])):
        return f"outputSchema{fault}"
    return None


def _schema_fault(schema: Any) -> str | None:
    if not isinstance(schema, dict):
        return " must be an object"
    if schema.get("type") != "object":
        return '.type must be "object"'
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not isinstance(properties, dict):
        return ".properties must be an object"
    for name, member in properties.items():
        if not isinstance(member, dict):
            return f".properties.{name} must be an object"
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        return ".required must be a list of names"
    return None
