"""Each tool as its server declared it, beside what the model was shown."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..formats.probe_report import Definition
from ..harness.endpoint import OfferedTool
from ..model import Part
from ..tokens.defs import unused_bytes
from ..wire.sizes import compact, json_size, text_size
from ..wire.values import Json, as_object, as_text
from .matching import Piece, locate
from .names import DeclaredTool, full_name
from .observed import Observed, ObservedDefinition

_CARRIED_FIELDS = ("name", "description", "inputSchema")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
# Code mode writes a schema as a TypeScript type, which says these things in its own syntax.
_IN_TYPESCRIPT = {"type", "required", "enum", "const", "$ref", *_SCHEMAS_BY_NAME, *_SUBSCHEMAS}


def compare(
    declared: Mapping[DeclaredTool, Json], paired: Mapping[DeclaredTool, OfferedTool], observed: Observed
) -> list[Definition]:
    sent = observed.definitions()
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
            row.deferred = not (definition and definition.upfront)
            _project(row, tool, shown, definition, observed)
        rows.append(row)
    return rows


def _project(
    row: Definition, tool: Json, shown: OfferedTool, definition: ObservedDefinition | None, observed: Observed
) -> None:
    """`definition` is None for one that a script printed."""
    part = definition.part if definition else None
    printed = compact({"name": shown.name, "description": shown.description})
    row.projected_name = full_name(shown)
    row.projected_bytes = part.value_size if part else text_size(printed)
    row.projected_tokens = definition.tokens if definition else observed.count(printed)
    row.renamed = not shown.name.endswith(row.tool)
    row.dropped = _dropped_fields(tool, shown, part) + _dropped_keywords(tool.get("inputSchema"), shown)

    kept = _words("\n".join([shown.description, *_descriptions(shown.schema)]))
    lost = [text for text in _descriptions(tool.get("inputSchema")) if not _is_within(text, kept)]
    row.descriptions_lost = len(lost)
    cut = _cut_off(as_text(tool.get("description")), shown.description)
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
    declared = {word for node in _nodes(schema) for word, value in node.items() if value not in ([], {})}
    return [f"inputSchema.{word}" for word in sorted(declared - kept - {"description"})]


def _nodes(schema: Any) -> Iterator[Json]:
    """Each schema within `schema`. A property that is named `default` is no keyword."""
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            yield node
            pending += [node.get(word) for word in _SUBSCHEMAS]
            pending += [inner for word in _SCHEMAS_BY_NAME for inner in as_object(node.get(word)).values()]


def _descriptions(schema: Any) -> list[str]:
    return [text for node in _nodes(schema) if (text := as_text(node.get("description")))]


def _words(text: str) -> str:
    return " ".join(text.split())


def _is_within(text: str, kept: str) -> bool:
    # Line by line, because code mode turns each line into a comment.
    return all(_words(line) in kept for line in text.splitlines())


def _cut_off(declared: str, shown: str) -> str:
    """The end of a tool's description that the model does not get."""
    if _is_within(declared, _words(shown)):
        return ""
    piece = Piece("description", declared)
    locate([piece], shown)
    return piece.missing
