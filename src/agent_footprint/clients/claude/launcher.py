"""Claude Code. It defers MCP tools behind a search unless told otherwise."""

import json
import re
from typing import Any

from ...isolation.sandbox import Sandbox
from ...wire.credentials import MADE_UP_KEY
from ..base.launcher import Launch, Launcher, Task, command_and_args
from .quiet import QUIET_VARIABLES

_WAIT_MS = "3600000"  # the run's own timeout comes first
_EXCLUSION = re.compile(r'^- "(?P<tool>.+?)" \(MCP server "(?P<server>.+?)"\): "(?P<reason>.*)"$', re.MULTILINE)


class ClaudeLauncher(Launcher):
    """Runs `claude -p`, with the servers on its command line."""

    name = "claude"
    title = "Claude Code"
    install = "npm install -g @anthropic-ai/claude-code"
    modes = ("tool-search", "direct")
    needs_key = True

    def launch(self, task: Task, sandbox: Sandbox) -> Launch:
        servers = {
            name: {"type": "http", "url": server} if isinstance(server, str) else command_and_args(server)
            for name, server in task.servers.items()
        }
        argv = [self.binary, "-p", task.prompt, "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
        argv += ["--mcp-config", json.dumps({"mcpServers": servers})]
        if servers:
            argv += ["--allowedTools", *(f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in servers)]
        if task.model:
            argv.append(f"--model={task.model}")
        env = {
            "ANTHROPIC_BASE_URL": task.url,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            **QUIET_VARIABLES,
            "MCP_TIMEOUT": _WAIT_MS,
            "MCP_CONNECT_TIMEOUT_MS": _WAIT_MS,
            "MCP_CONNECTION_NONBLOCKING": "0",
        }
        if task.mode == "direct":
            env["ENABLE_TOOL_SEARCH"] = "false"
        return Launch(argv, env)

    def keeps_structured(self, is_error: bool) -> bool:
        return not is_error

    def exclusions(self, context: str) -> dict[tuple[str, str], str]:
        return {(match["server"], match["tool"]): match["reason"] for match in _EXCLUSION.finditer(context)}

    def printed_results(self, events: list[dict[str, Any]]) -> list[Any]:
        return [event["tool_use_result"] for event in events if "tool_use_result" in event]
