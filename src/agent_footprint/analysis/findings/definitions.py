"""Findings about tools that were offered and never called. A client's built-in tools are not the user's to change."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...clients import habits
from ...clients.base.details import runs_script
from ...phrases import counted, qualified
from ..span_table import SpanTable
from .claims import Claims
from .finding import Finding

MIN_TOOL_TOKENS = 1000  # nearly every server has a few small idle tools

_Tool = tuple[str | None, str | None]  # server and tool; a server's own description has no tool


def unused_tools(claims: Claims) -> Iterator[Finding]:
    called, offers = _called(claims.table), claims.table.definitions
    used_servers = {server for server, _ in called}
    # A tool may have been called in the part of a conversation that the source lacks.
    with_gap = {step.conversation for step in claims.steps if step.context.gap}
    idle: defaultdict[str | None, defaultdict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (span, conversation) in enumerate(zip(offers.spans, offers.conversations, strict=True)):
        part = span.part
        if (
            part.origin in ("mcp", "application")
            and (part.server, part.tool) not in called
            and conversation not in with_gap
        ):
            idle[part.server][part.tool].append(row)
    for server, rows_by_tool in idle.items():
        if server and server not in used_servers:
            yield from _unused_server(claims, server, rows_by_tool)
        else:
            yield from _unused_of_server(claims, server, {tool: rows for tool, rows in rows_by_tool.items() if tool})


def _called(table: SpanTable) -> set[_Tool]:
    parts = [call.part for call in table.calls if call.part]
    called: set[_Tool] = {(part.server, part.tool) for part in parts}
    for detail in {part.detail for part in parts if runs_script(part.tool, part.form)}:
        for name in (detail or "").split(", "):
            tool, server, _ = habits.UNKNOWN.split_name(name, None)
            called.add((server, tool))
    return called


def _unused_server(claims: Claims, server: str, rows_by_tool: dict[str | None, list[int]]) -> Iterator[Finding]:
    rows = np.concatenate(list(rows_by_tool.values()))
    if claims.definitions.carried(rows) >= claims.threshold:
        tools = counted(sum(tool is not None for tool in rows_by_tool), "tool")
        message = f"Server {server} ({tools}) was {_offered(claims, rows)}."
        remedy = "Switch it off where it is not needed."
        yield Finding("unused_server", server, message, claims.definitions.take(rows), remedy=remedy, server=server)


def _unused_of_server(claims: Claims, server: str | None, rows_by_tool: dict[str, list[int]]) -> Iterator[Finding]:
    threshold, small = max(claims.threshold, MIN_TOOL_TOKENS), []
    for tool, listed in rows_by_tool.items():
        rows = np.array(listed)
        if claims.definitions.carried(rows) < threshold:
            small.append(rows)
            continue
        message = f"{qualified(server, tool)} was {_offered(claims, rows)}."
        remedy = "Remove it, or let the client defer it."
        yield Finding("unused_tool", tool, message, claims.definitions.take(rows), remedy=remedy, server=server)
    if not (server and small):
        return
    rows = np.concatenate(small)
    if claims.definitions.carried(rows) >= threshold:
        message = f"{len(small)} small tools of {server} were {_offered(claims, rows)}."
        remedy = "Enable only those in use."
        yield Finding("unused_tool", server, message, claims.definitions.take(rows), remedy=remedy, server=server)


def _offered(claims: Claims, rows: np.ndarray) -> str:
    requests = claims.table.definitions.count_any(rows, claims.table.timeline.readable)
    return f"offered in {counted(requests, 'request')} and never called"
