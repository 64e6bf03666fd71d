"""Codex's ACP adapter."""

from pathlib import Path

import tomli_w

from ..base.adapter import Adapter, BaseUrl, write_config


def _configure(url: BaseUrl, home: Path) -> dict[str, str]:
    provider = {"name": "footprint", "base_url": url.versioned, "wire_api": "responses", "env_key": "OPENAI_API_KEY"}
    config = {
        "model_provider": "footprint",
        "model_providers": {"footprint": provider},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False, "apps": False},  # both wait for a network
    }
    write_config(home / ".codex" / "config.toml", tomli_w.dumps(config))
    return {"NO_BROWSER": "1"}


CODEX_ADAPTER = Adapter("@agentclientprotocol/codex-acp", "2.13.0", "codex-acp", (), ("OPENAI_API_KEY",), _configure)
