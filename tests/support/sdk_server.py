"""A healthy server on the official SDK, which speaks the newest protocol revision: `sdk_server.py [SECONDS]`."""

import sys
import time
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from pydantic import BaseModel

server = MCPServer("desk", instructions="Greet each reader before you help them.")


class Consent(BaseModel):
    agreed: bool


def ask() -> Elicit[Consent]:
    return Elicit("May we write to you?", Consent)


@server.tool()
def subscribe(answer: Annotated[ElicitationResult[Consent], Resolve(ask)]) -> str:
    """Asks the reader a question first."""
    return f"The reader's answer was: {answer.action}."


def reserve() -> str:
    """Only for members."""
    return "The book is reserved for you."


@server.tool()
async def join(context: Context) -> str:
    """Adds a tool."""
    server.add_tool(reserve)
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()
    return "You are a member from today."


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]) if len(sys.argv) > 1 else 0)
    server.run()
