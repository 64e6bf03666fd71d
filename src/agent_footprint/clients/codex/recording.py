"""Codex ignores OPENAI_BASE_URL. Its base URL belongs to the provider in use, and `-c` overrides it."""

import json
from pathlib import Path
from typing import Any

from ...errors import FootprintError
from ...userfiles import read_toml
from ...wire.values import dig
from ..base.recording import Recording
from ..base.upstream import Upstream

# Codex refuses to start if its config names one of these built-in providers. They take their base URL from a variable.
_LOCAL_PROVIDERS = ("ollama", "lmstudio")
_LOCAL_BASE_URL = "CODEX_OSS_BASE_URL"


class CodexRecording(Recording):
    """Points the provider that Codex will use at the proxy."""

    proxy_hint = "the .env file in its home sets HTTPS_PROXY or NO_PROXY, which beats the environment"

    def aim(self, url: str, upstream: Upstream) -> None:
        provider = self._provider()
        if provider in _LOCAL_PROVIDERS:
            configured = self.environment.get(_LOCAL_BASE_URL)
            self.variables[_LOCAL_BASE_URL] = url + upstream.base_path(configured, versioned=True)
            return
        key = "openai_base_url" if provider == "openai" else f"model_providers.{provider}.base_url"
        base_url = url + upstream.base_path(self._setting(key), versioned=True)
        # Right after the user's last one: the later override wins, and a subcommand's may hide the others.
        at = max((index for index, _ in self.option("-c", "--config")), default=0) + 1
        self.argv[at:at] = ["-c", f"{key}={json.dumps(base_url)}"]

    def _provider(self) -> Any:
        if "--oss" in self.argv:
            named = [name for _, name in self.option("--local-provider")]
            return named[-1] if named else self._setting("oss_provider") or _LOCAL_PROVIDERS[0]
        return self._setting("model_provider") or "openai"

    def _setting(self, key: str) -> Any:
        for _, override in reversed(self.option("-c", "--config")):
            name, _, value = override.partition("=")
            if name.strip() == key:
                return value.strip().strip("\"'")
        if "--ignore-user-config" in self.argv:
            return None
        config = self._file("config.toml")
        profile = next((name for _, name in self.option("-p", "--profile")), config.get("profile"))
        layers = (self._file(f"{profile}.config.toml"), dig(config, "profiles", str(profile))) if profile else ()
        for layer in (*layers, config):
            if value := dig(layer, *key.split(".")):
                return value
        return None

    def _file(self, name: str) -> dict[str, Any]:
        try:
            return read_toml(Path(self.environment.get("CODEX_HOME") or self.home() / ".codex", name))
        except FootprintError:
            return {}  # absent, or broken in a way that Codex will explain
