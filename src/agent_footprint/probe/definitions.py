"""Each tool as its server declared it, beside what the model was shown."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..formats.probe_report import Definition
from ..harness.endpoint import OfferedTool
from ..model import Part
from ..tokens.defs import unused_bytes, without_unused
from ..wire.sizes import compact, json_size, text_size
from ..wire.values import Json, as_object, as_text
from .names import DeclaredTool
from .observed import Observed, ObservedDefinition
from .prose import kept_start, letters

_CARRIED_FIELDS = ("name", "description", "inputSchema")
SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_COMPOSITIONS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_SUBSCHEMAS = (*_COMPOSITIONS, "not", "if", "then", "else")
# Code mode writes a schema as a TypeScript type, which says these things in its own syntax.
_IN_TYPESCRIPT = {"type", "required", "enum", "const", "$ref", *SCHEMAS_BY_NAME, *_COMPOSITIONS}


def compare(
    declared: Mapping[DeclaredTool, Json],
    paired: Mapping[DeclaredTool, OfferedTool],
    observed: Observed,
    *,
    may_defer: bool = True,
) -> list[Definition]:
    """Unless the client `may_defer` tools, one that comes late was added late by its server."""
    sent = observed.definitions
    rows = []
    for key, tool in declared.items():
        row = Definition(
            server=key.server,
            tool=key.tool,
            declared_bytes=json_size(tool),
            unreferenced_defs_bytes=unused_bytes(tool.get("inputSchema")),
            declared_tokens=observed.count(compact(tool)),
        )
        if shown := paired.get(key):
            definition = sent.get((shown.namespace, shown.name))
            row.deferred = may_defer and not (definition and definition.upfront)
            _project(row, tool, shown, definition, observed)
        rows.append(row)
    return rows


def _project(
    row: Definition, tool: Json, shown: OfferedTool, definition: ObservedDefinition | None, observed: Observed
) -> None:
    """`definition` is None for one that a script printed."""
    part = definition.part if definition else None
    printed = compact({"name": shown.name, "description": shown.description})
    row.projected_name = shown.full_name
    row.projected_bytes = part.value_size if part else text_size(printed)
    row.projected_tokens = definition.tokens if definition else observed.count(printed)
    row.projected_json_tokens = observed.count(compact(part.content.value) if part and part.content else printed)
    row.renamed = not shown.name.endswith(row.tool)
    row.dropped = _dropped_fields(tool, shown, part) + _dropped_keywords(tool.get("inputSchema"), shown)
    row.parameters_lost = _lost_parameters(tool.get("inputSchema"), shown)

    kept = letters("\n".join([shown.description, *_descriptions(shown.schema)]))
    lost = [text for text in _descriptions(tool.get("inputSchema")) if letters(text) not in kept]
    row.descriptions_lost = len(lost)
    description = as_text(tool.get("description"))
    cut = description.removeprefix(kept_start(description, letters(shown.description)))
    row.description_cut, row.description_cut_bytes = bool(cut), text_size(cut)
    lost.append(cut)
    row.lost_description_bytes = sum(map(text_size, lost))
    row.lost_description_tokens = sum(map(observed.count, lost))


def _dropped_fields(tool: Json, shown: OfferedTool, part: Part | None) -> list[str]:
    kept = {*_CARRIED_FIELDS, *as_object(part.content.value if part and part.content else None)}
    if part is None and "CallToolResult<" in shown.description:
        kept.add("outputSchema")
    return sorted(name for name, value in tool.items() if name not in kept and value not in (None, {}, ""))


def _dropped_keywords(schema: Any, shown: OfferedTool) -> list[str]:
    kept = _IN_TYPESCRIPT if shown.schema is None else {word for node in _nodes(shown.schema) for word in node}
    if "enum" in kept:
        kept = kept | {"const"}  # Codex writes a constant as a choice of one
    declared = {word for node in _nodes(schema) for word, value in node.items() if value not in ([], {})}
    return [f"inputSchema.{word}" for word in sorted(declared - kept - {"description"})]


def _lost_parameters(schema: Any, shown: OfferedTool) -> list[str]:
    declared = _parameters(schema)
    if shown.schema is not None:
        return sorted(declared - _parameters(shown.schema))
    return sorted(name for name in declared if not _is_member(name, shown.description))


def _is_member(name: str, typescript: str) -> bool:
    spellings = f"(?<![\\w$]){re.escape(name)}|{re.escape(compact(name))}"
    return bool(re.search(rf"(?:{spellings})\??:", typescript))


def _parameters(schema: Any) -> set[str]:
    return {name for node in _nodes(schema) for name in as_object(node.get("properties"))}


def _nodes(schema: Any) -> Iterator[Json]:
    """Each schema that `schema` uses. What nothing refers to is no loss, and a property named `default` no keyword."""
    pending = [without_unused(schema)]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            yield node
            pending += [node.get(word) for word in _SUBSCHEMAS]
            pending += [inner for word in SCHEMAS_BY_NAME for inner in as_object(node.get(word)).values()]


def _descriptions(schema: Any) -> list[str]:
    return [text for node in _nodes(schema) if (text := as_text(node.get("description")))]
