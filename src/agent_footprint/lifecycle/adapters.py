"""The ACP adapters that are known by name, and how to point each at an endpoint."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tomli_w


@dataclass(frozen=True)
class BaseUrl:
    plain: str  # for clients that add the API's version themselves
    versioned: str  # as OpenAI's clients want it


# Given a fresh home: writes config files there, and returns environment variables.
Configure = Callable[[BaseUrl, Path], dict[str, str]]


@dataclass(frozen=True)
class Adapter:
    package: str
    version: str  # the one that `--install` fetches
    program: str
    arguments: tuple[str, ...]
    keys: tuple[str, ...]  # the variables that may hold its key; a made-up key goes into the first
    configure: Configure


def _codex(url: BaseUrl, home: Path) -> dict[str, str]:
    provider = {"name": "footprint", "base_url": url.versioned, "wire_api": "responses", "env_key": "OPENAI_API_KEY"}
    config = {
        "model_provider": "footprint",
        "model_providers": {"footprint": provider},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False, "apps": False},  # both wait for a network
    }
    _write(home / ".codex" / "config.toml", tomli_w.dumps(config))
    return {"NO_BROWSER": "1"}


def _claude(url: BaseUrl, home: Path) -> dict[str, str]:
    # In its `auto` mode, the adapter adds a warning about gateways to the answer.
    _write(home / ".claude" / "settings.json", json.dumps({"permissions": {"defaultMode": "default"}}))
    quiet = dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"), "1")
    return {"ANTHROPIC_BASE_URL": url.plain, **quiet}


def _grok(url: BaseUrl, home: Path) -> dict[str, str]:
    return {"GROK_MODELS_BASE_URL": url.versioned, "GROK_DISABLE_AUTOUPDATER": "1"}


def configure_any(url: BaseUrl, home: Path) -> dict[str, str]:
    """For a user's command, which may be a known adapter or be built on any of the official SDKs."""
    environment = {"OPENAI_BASE_URL": url.versioned, "GOOGLE_GEMINI_BASE_URL": url.plain}
    for adapter in ADAPTERS.values():
        environment |= adapter.configure(url, home)
    return environment


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


ADAPTERS = {
    "codex": Adapter("@agentclientprotocol/codex-acp", "2.13.0", "codex-acp", (), ("OPENAI_API_KEY",), _codex),
    "claude": Adapter(
        "@agentclientprotocol/claude-agent-acp",
        "0.101.0",
        "claude-agent-acp",
        (),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        _claude,
    ),
    "grok": Adapter("@xai-official/grok", "1.0.41", "grok", ("agent", "--no-leader", "stdio"), ("XAI_API_KEY",), _grok),
}
ANY_KEYS = (*(adapter.keys for adapter in ADAPTERS.values()), ("GEMINI_API_KEY",))
