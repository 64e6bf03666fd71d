"""Codex. The model's name decides how it offers tools."""

import importlib
from importlib.util import find_spec
from typing import Any

import tomli_w

from ...isolation.sandbox import Sandbox
from ..base.adapter import write_config
from ..base.launcher import MADE_UP_MODEL, Launch, Launcher, Mode, Task, command_and_args, plainly_named

# A name outside Codex's catalogue gets direct calls, and its default model gets code mode.
_MODELS: dict[Mode | None, str] = {"direct": MADE_UP_MODEL, "tool-search": "gpt-5.5"}
_WAIT_SECONDS = 3600  # the run's own timeout comes first


class CodexLauncher(Launcher):
    """Runs `codex exec`, with the provider and the servers in its `config.toml`."""

    name = "codex"
    title = "Codex"
    install = "pip install openai-codex-cli-bin"
    modes = ("direct", "tool-search", "code-mode")
    prints_whole_results = True

    def launch(self, task: Task, sandbox: Sandbox) -> Launch:
        write_config(sandbox.home / ".codex" / "config.toml", tomli_w.dumps(_config(task)))
        model = task.model or _MODELS.get(task.mode)
        argv = [self.binary, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        if model:
            argv.append(f"--model={model}")
        return Launch([*argv, task.prompt], {})

    def keeps_structured(self, is_error: bool) -> bool:
        return True

    def printed_results(self, events: list[dict[str, Any]]) -> list[Any]:
        items = (event.get("item", {}) for event in events if event.get("type") == "item.completed")
        return [item.get("result") for item in items if item.get("type") == "mcp_tool_call"]

    def _installed(self) -> str | None:
        if on_path := super()._installed():
            return on_path
        if find_spec("codex_cli_bin") is None:
            return None
        return str(importlib.import_module("codex_cli_bin").bundled_codex_path())


def _config(task: Task) -> dict[str, Any]:
    provider = {
        "name": "scripted",
        "base_url": f"{task.url}/v1",
        "wire_api": "responses",
        "requires_openai_auth": False,
        "supports_websockets": False,
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    # Without `required`, a server that starts slowly is missing from the first request.
    approved = {
        "required": True,
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": _WAIT_SECONDS,
        "tool_timeout_sec": _WAIT_SECONDS,
    }
    return {
        "model_provider": "scripted",
        "model_providers": {"scripted": provider},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        # The first two wait for a network, and the third delays the exit by two seconds.
        "features": {"plugins": False, "apps": False, "mcp_connection_sharing": False},
        "mcp_servers": {
            name: ({"url": server} if isinstance(server, str) else command_and_args(server)) | approved
            for name, server in plainly_named(task.servers).items()
        },
    }
