"""Asking a server for every page of its tools, to name those that a client never read."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..wire.values import Json
from .servers import Server

if TYPE_CHECKING:
    from mcp import Client

_MAX_PAGES = 1000


def all_tools(server: Server, timeout: float) -> dict[str, Json] | None:
    """By name. None if the official SDK is not installed, or if the server does not give it every page."""
    if find_spec("mcp") is None:
        return None
    import httpx2
    from mcp import MCPError

    # A timeout is an OSError, and a definition that the SDK refuses is a ValueError.
    with suppress(MCPError, httpx2.HTTPError, OSError, ValueError):
        return asyncio.run(asyncio.wait_for(_all_tools(server), timeout))
    return None


async def _all_tools(server: Server) -> dict[str, Json] | None:
    tools, cursor = dict[str, Json](), None
    async with _connected(server) as client:
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools}
            if not (cursor := page.next_cursor):
                return tools
    return None


@asynccontextmanager
async def _connected(server: Server) -> AsyncIterator["Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        async with (
            httpx2.AsyncClient(headers=dict(server.headers)) as http,
            Client(streamable_http_client(server.url, http_client=http)) as client,
        ):
            yield client
        return
    command, *args = server.argv
    parameters = StdioServerParameters(command=command, args=args, env={**os.environ, **server.env}, cwd=server.cwd)
    with open(os.devnull, "w") as nowhere:
        async with Client(stdio_client(parameters, errlog=nowhere)) as client:
            yield client
