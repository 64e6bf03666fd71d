"""Gemini CLI. Its settings file is needed: the environment alone selects no way to log in."""

import json
from typing import Any

from ...isolation.sandbox import Sandbox
from ...wire.credentials import MADE_UP_KEY
from ...wire.values import as_text, dig, parsed
from ..base.adapter import write_config
from ..base.launcher import Launch, Launcher, Task, command_and_args, plainly_named


class GeminiLauncher(Launcher):
    """Runs `gemini -p`, with the servers in its `settings.json`."""

    name = "gemini"
    title = "Gemini CLI"
    install = "npm install -g @google/gemini-cli"
    modes = ("direct",)
    needs_key = True

    def launch(self, task: Task, sandbox: Sandbox) -> Launch:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            # An untrusted server's tools are silently left out.
            "mcpServers": {
                name: ({"httpUrl": server} if isinstance(server, str) else command_and_args(server)) | {"trust": True}
                for name, server in plainly_named(task.servers).items()
            },
        }
        write_config(sandbox.home / ".gemini" / "settings.json", json.dumps(settings))
        argv = [self.binary, "-p", task.prompt, "--output-format", "stream-json"]
        env = {
            "GOOGLE_GEMINI_BASE_URL": task.url,
            "GEMINI_API_KEY": MADE_UP_KEY,
            "GEMINI_CLI_HOME": str(sandbox.home),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # or it starts a second Node, only to raise the heap limit
        }
        if task.model:
            argv.append(f"--model={task.model}")
        return Launch(argv, env)

    def rejection(self, output: str) -> str:
        # The rest of it repeats the call's arguments.
        responses = parsed(output.rpartition(" with response: ")[2])
        return as_text(dig(responses, 0, "functionResponse", "response", "error", "message")) or output

    def printed_results(self, events: list[dict[str, Any]]) -> list[Any]:
        return [event.get("output") for event in events if event.get("type") == "tool_result"]
