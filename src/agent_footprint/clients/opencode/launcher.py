"""opencode, with a provider that speaks Chat Completions."""

import json
from typing import Any

from ...isolation.sandbox import Sandbox
from ..base.launcher import MADE_UP_MODEL, Launch, Launcher, Task

_WAIT_MS = 3_600_000  # the run's own timeout comes first


class OpencodeLauncher(Launcher):
    """Runs `opencode run`, with its whole config in a variable."""

    name = "opencode"
    title = "opencode"
    install = "npm install -g opencode-ai"
    modes = ("direct",)

    def launch(self, task: Task, sandbox: Sandbox) -> Launch:
        model = task.model or MADE_UP_MODEL
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{task.url}/v1"},
            # It replaces an image with an error unless the model is declared to read images.
            "models": {model: {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
        }
        servers: dict[str, Any] = {}
        for name, server in task.servers.items():
            if isinstance(server, str):
                servers[name] = {"type": "remote", "url": server, "oauth": False, "timeout": _WAIT_MS}
            else:
                servers[name] = {"type": "local", "command": list(server), "timeout": _WAIT_MS}
        config = {"model": f"scripted/{model}", "provider": {"scripted": provider}, "mcp": servers, "share": "disabled"}
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }
        return Launch([self.binary, "run", "--format", "json", task.prompt], env)

    def printed_results(self, events: list[dict[str, Any]]) -> list[Any]:
        parts = (event.get("part", {}) for event in events if event.get("type") == "tool_use")
        return [part.get("state", {}).get("output") for part in parts]
