"""Grok speaks ACP itself."""

from pathlib import Path

from ..base.adapter import Adapter, BaseUrl


def _configure(url: BaseUrl, home: Path) -> dict[str, str]:
    return {"GROK_MODELS_BASE_URL": url.versioned, "GROK_DISABLE_AUTOUPDATER": "1"}


GROK_ADAPTER = Adapter(
    "@xai-official/grok", "1.0.41", "grok", ("agent", "--no-leader", "stdio"), ("XAI_API_KEY",), _configure
)
