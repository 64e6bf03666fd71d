"""Findings about tools that were offered and never called. A client's built-in tools are not the user's to change."""

from collections.abc import Iterator

import numpy as np

from ...clients import habits
from ...clients.base.details import runs_script
from ...model import Part
from ...phrases import counted, qualified
from ..carriage import Carriage
from .claims import Claims, Finding, groups

MIN_TOOL_TOKENS = 1000  # nearly every server has a few small idle tools

_Tool = tuple[str | None, str | None]  # server and tool; a server's own description has no tool


def unused_tools(claims: Claims) -> Iterator[Finding]:
    carriage, called = claims.carriage, _called(claims.carriage)
    used_servers = {server for server, _ in called}
    numbers: dict[_Tool | None, int] = {None: 0}
    idle = (_idle(part, called) for part in carriage.parts)
    tool_of = np.fromiter((numbers.setdefault(tool, len(numbers)) for tool in idle), np.int64)[
        carriage.definitions.part
    ]
    tools = list(numbers)
    by_server: dict[str | None, dict[str | None, np.ndarray]] = {}
    for rows in groups(tool_of, np.flatnonzero(tool_of)):
        server, tool = tools[tool_of[rows[0]]] or (None, None)
        by_server.setdefault(server, {})[tool] = rows
    for server, rows_by_tool in by_server.items():
        if server and server not in used_servers:
            yield from _unused_server(claims, server, rows_by_tool)
        else:
            yield from _unused_of_server(claims, server, {tool: rows for tool, rows in rows_by_tool.items() if tool})


def _called(carriage: Carriage) -> set[_Tool]:
    called: set[_Tool] = {(call.server, call.tool) for call in carriage.calls if call.part}
    for detail in {call.part.detail for call in carriage.calls if call.part and runs_script(call.part)}:
        for name in (detail or "").split(", "):
            tool, server, _ = habits.UNKNOWN.split_name(name, None)
            called.add((server, tool))
    return called


def _idle(part: Part, called: set[_Tool]) -> _Tool | None:
    is_users = part.category == "tool_definitions" and part.origin in ("mcp", "application")
    return (part.server, part.tool) if is_users and (part.server, part.tool) not in called else None


def _unused_server(claims: Claims, server: str, rows_by_tool: dict[str | None, np.ndarray]) -> Iterator[Finding]:
    rows = np.concatenate(list(rows_by_tool.values()))
    if claims.definitions[rows].sum() >= claims.threshold:
        tools = counted(sum(tool is not None for tool in rows_by_tool), "tool")
        message = f"Server {server} ({tools}) was {_offered(claims, rows)}. Switch it off where it is not needed."
        yield Finding("unused_server", server, message, *claims.take_definitions(rows), server)


def _unused_of_server(claims: Claims, server: str | None, rows_by_tool: dict[str, np.ndarray]) -> Iterator[Finding]:
    small = []
    for tool, rows in rows_by_tool.items():
        if claims.definitions[rows].sum() < max(claims.threshold, MIN_TOOL_TOKENS):
            small.append(rows)
            continue
        message = f"{qualified(server, tool)} was {_offered(claims, rows)}. Remove it, or let the client defer it."
        yield Finding("unused_tool", tool, message, *claims.take_definitions(rows), server)
    if (
        server
        and small
        and claims.definitions[rows := np.concatenate(small)].sum() >= max(claims.threshold, MIN_TOOL_TOKENS)
    ):
        message = f"{len(small)} small tools of {server} were {_offered(claims, rows)}. Enable only those in use."
        yield Finding("unused_tool", server, message, *claims.take_definitions(rows), server)


def _offered(claims: Claims, rows: np.ndarray) -> str:
    return f"offered in {counted(len(np.unique(claims.carriage.definitions.step[rows])), 'request')} and never called"
