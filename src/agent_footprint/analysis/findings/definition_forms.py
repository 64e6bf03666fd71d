"""Findings about how tools are defined: `$defs` that are unused or repeated, and definitions that are heavy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...phrases import counted, qualified
from ...session.spans import Span
from ...tokens.defs import NamedSchema
from ..span_table import integers
from .claims import Claims
from .finding import NO_SAVING, Finding, Rows, tool_rows

if TYPE_CHECKING:
    from ...formats.probe_report import Report

MIN_UNUSED_BYTES = 1000
HEAVY_TOKENS = 500
_NAMED = 3
_PRUNE = "Give each tool only the `$defs` that its own parameters refer to."


def unreferenced_defs(claims: Claims) -> Iterator[Finding]:
    """By size, since a provider that is thought not to show them is sent them all the same."""
    spans = claims.table.definitions.spans
    for server, rows in _rows_by_server(claims, _with_defs(claims)).items():
        tokens = _unclaimed(claims, rows, [sum(entry.tokens for entry in _unused(spans[row])) for row in rows])
        sizes: dict[str | None, tuple[int, int]] = {}  # of each tool's worst version: its unused `$defs`, and all of it
        for span in (spans[row] for row in rows):
            size = sum(entry.size for entry in _unused(span)), span.part.value_size
            sizes[span.part.tool] = max(sizes.get(span.part.tool, size), size, key=lambda each: each[0] / each[1])
        sizes = {tool: size for tool, size in sizes.items() if size[0]}
        if sum(unused for unused, _ in sizes.values()) < MIN_UNUSED_BYTES:
            continue
        message = _unreferenced(server, list(sizes.values()))
        if not tokens.any():
            message += " The estimate takes this provider not to show them to the model. Claude's does."
        saving = claims.definitions.take(rows, tokens) if tokens.any() else NO_SAVING
        subject, of_tools = _subject(server, list(sizes))
        yield Finding("unreferenced_defs", subject, message, saving, remedy=_PRUNE, server=server, rows=of_tools)


def declared_unreferenced_defs(probes: Sequence["Report"], found: Sequence[Finding]) -> Iterator[Finding]:
    """Those that only the tap saw: Codex prunes them, and a report may lack its captures."""
    reported = {finding.server for finding in found if finding.kind == "unreferenced_defs"}
    sizes: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for tool in (tool for report in probes for row in report.rows for tool in row.definitions):
        if tool.unreferenced_defs_bytes and tool.server not in reported:
            sizes[tool.server][tool.tool] = tool.unreferenced_defs_bytes, tool.declared_bytes
    for server, of_tools in sizes.items():
        if sum(unused for unused, _ in of_tools.values()) >= MIN_UNUSED_BYTES:
            message = f"{_unreferenced(server, list(of_tools.values()))} Claude Code sends them to the model."
            yield Finding("unreferenced_defs", server, message, remedy=_PRUNE, server=server)


def repeated_defs(claims: Claims) -> Iterator[Finding]:
    """A copy counts while an earlier tool of the same server, in the same request, has the same schema."""
    offers = claims.table.definitions
    for server, unordered in _rows_by_server(claims, _with_defs(claims)).items():
        rows = unordered[np.argsort(offers.start[unordered], kind="stable")]
        originals: dict[bytes, int] = {}  # by digest, the row that holds it
        repeated: defaultdict[str, int] = defaultdict(int)
        tools: dict[str | None, None] = {}
        copied = []
        for row in rows.tolist():
            copied.append(0)
            for entry in offers.spans[row].measure.named_schemas:
                if not (entry.is_used and entry.tokens):
                    continue
                original = originals.get(entry.digest)
                if original is None or offers.end[original] <= offers.start[row]:
                    originals[entry.digest] = row
                elif original != row:
                    copied[-1] += entry.tokens
                    repeated[entry.name] += entry.tokens
                    tools |= dict.fromkeys(offers.spans[each].part.tool for each in (original, row))
        tokens = _unclaimed(claims, rows, copied)
        if not _matters(claims, rows, tokens):
            continue
        names = ", ".join(sorted(repeated, key=lambda name: -repeated[name])[:_NAMED])
        subject, of_tools = _subject(server, list(tools))
        yield Finding(
            "repeated_defs",
            subject,
            f"{_tools_of(server, len(tools))} repeat the same `$defs`, above all {names}. "
            "With one copy, the model would have to look for the form in another tool.",
            claims.definitions.take(rows, tokens),
            remedy="Merge tools that take the same structure, or spell it out in one and name that tool in the others.",
            basis="tradeoff",
            server=server,
            rows=of_tools,
        )


def heavy_definitions(claims: Claims) -> Iterator[Finding]:
    spans = claims.table.definitions.spans
    conversations = claims.table.definitions.conversations
    heavy = np.flatnonzero(claims.definitions.tokens > HEAVY_TOKENS).tolist()
    users = integers(row for row in heavy if claims.use.is_users_definition(spans[row].part, conversations[row]))
    for server, rows in _rows_by_server(claims, users).items():
        excess = claims.definitions.tokens[rows] - HEAVY_TOKENS
        if not _matters(claims, rows, excess):
            continue
        heaviest: dict[str | None, int] = {}
        for row in rows[np.argsort(-excess, kind="stable")].tolist():
            heaviest.setdefault(spans[row].part.tool, int(claims.definitions.tokens[row]))
        named = ", ".join(f"{tool} (~{tokens:,})" for tool, tokens in list(heaviest.items())[:_NAMED])
        subject, of_tools = _subject(server, list(heaviest))
        yield Finding(
            "heavy_definition",
            subject,
            f"The definition is over {HEAVY_TOKENS} tokens in {_tools_of(server, len(heaviest))}, even without what "
            f"other findings count: {named}. At {HEAVY_TOKENS} each, the model would get less guidance.",
            claims.definitions.take(rows, excess),
            remedy="Shorten their descriptions and schemas, and move rare options and examples to a tool of their own.",
            basis="tradeoff",
            server=server,
            rows=of_tools,
        )


def _with_defs(claims: Claims) -> np.ndarray:
    """The definitions that have `$defs`, and that no finding has claimed whole."""
    has_defs = np.array([bool(span.measure.named_schemas) for span in claims.table.definitions.spans], bool)
    return np.flatnonzero(has_defs & (claims.definitions.tokens > 0))


def _rows_by_server(claims: Claims, rows: np.ndarray) -> dict[str | None, np.ndarray]:
    """Only the tools that a user can change."""
    by_server: defaultdict[str | None, list[int]] = defaultdict(list)
    for row in rows.tolist():
        part = claims.table.definitions.spans[row].part
        if part.tool and part.origin in ("mcp", "application"):
            by_server[part.server].append(row)
    return {server: integers(listed) for server, listed in by_server.items()}


def _unused(span: Span) -> list[NamedSchema]:
    return [entry for entry in span.measure.named_schemas if not entry.is_used]


def _unclaimed(claims: Claims, rows: np.ndarray, tokens: list[int]) -> np.ndarray:
    return np.asarray(np.minimum(integers(tokens), claims.definitions.tokens[rows]))


def _matters(claims: Claims, rows: np.ndarray, tokens: np.ndarray) -> bool:
    return bool((tokens * claims.definitions.requests[rows]).sum() >= claims.threshold)


def _unreferenced(server: str | None, sizes: list[tuple[int, int]]) -> str:
    unused, whole = (sum(column) for column in zip(*sizes, strict=True))
    return f"In {_tools_of(server, len(sizes))}, {unused:,} of {whole:,} B are `$defs` that nothing refers to."


def _tools_of(server: str | None, count: int) -> str:
    return f"{counted(count, 'tool')} of {server or 'the application'}"


def _subject(server: str | None, tools: list[str | None]) -> tuple[str, Rows]:
    """The tool if there is one, or else the server, and the rows of the tools."""
    subject = server if server and len(tools) > 1 else qualified(None, tools[0])
    return subject, tool_rows([(server, tool) for tool in tools])
