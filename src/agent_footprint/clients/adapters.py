"""The ACP adapters that are known by name."""

from pathlib import Path

from .base.adapter import BaseUrl
from .claude.adapter import CLAUDE_ADAPTER
from .codex.adapter import CODEX_ADAPTER
from .grok.adapter import GROK_ADAPTER

ADAPTERS = {"codex": CODEX_ADAPTER, "claude": CLAUDE_ADAPTER, "grok": GROK_ADAPTER}
ANY_KEYS = (*(adapter.keys for adapter in ADAPTERS.values()), ("GEMINI_API_KEY",))


def configure_any(url: BaseUrl, home: Path) -> dict[str, str]:
    """For a user's command, which may be a known adapter or be built on any of the official SDKs."""
    environment = {"OPENAI_BASE_URL": url.versioned, "GOOGLE_GEMINI_BASE_URL": url.plain}
    for adapter in ADAPTERS.values():
        environment |= adapter.configure(url, home)
    return environment
