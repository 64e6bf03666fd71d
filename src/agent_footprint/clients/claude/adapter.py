"""Claude Code's ACP adapter."""

import json
from pathlib import Path

from ..base.adapter import Adapter, BaseUrl, write_config
from .quiet import QUIET_VARIABLES


def _configure(url: BaseUrl, home: Path) -> dict[str, str]:
    # In its `auto` mode, the adapter adds a warning about gateways to the answer.
    write_config(home / ".claude" / "settings.json", json.dumps({"permissions": {"defaultMode": "default"}}))
    return {"ANTHROPIC_BASE_URL": url.plain, **QUIET_VARIABLES}


CLAUDE_ADAPTER = Adapter(
    "@agentclientprotocol/claude-agent-acp",
    "0.101.0",
    "claude-agent-acp",
    (),
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    _configure,
)
