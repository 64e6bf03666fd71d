"""Claude Code. The `env` of its settings files beats the environment, and `--settings` beats them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import FootprintError
from ...userfiles import read_json
from ...wire.values import as_object, dig
from ..base.recording import ANTHROPIC_HOST, Recording
from ..base.upstream import Upstream


class ClaudeRecording(Recording):
    """Points Claude Code at the proxy, over what its settings files say."""

    base_url_variables = ("ANTHROPIC_BASE_URL",)
    proxy_hint = "managed settings set its HTTPS_PROXY or NO_PROXY, which nothing can override"

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        super().__init__(argv, environment)
        folder = Path(environment.get("CLAUDE_CONFIG_DIR") or self.home() / ".claude")
        self._given = self.option("--settings")[-1:]
        self._settings = _given_settings(self._given[0][1]) if self._given else {}
        own = _env_in_file(folder / "settings.json") | _env(self._settings)
        self.environment |= own
        # A project's files may come from a stranger, so the proxy takes no route and no CA from them.
        project = (_env_in_file(Path(".claude", name)) for name in ("settings.json", "settings.local.json"))
        self._overridden = set(own).union(*project)

    def keeps_base_url(self, upstream: Upstream) -> bool:
        return upstream.host == ANTHROPIC_HOST

    def command(self, folder: Path) -> list[str]:
        if self._overridden.isdisjoint(self.variables):
            return self.argv
        # A file, because the user's own settings may hold a key and a command line is public.
        file = folder / "claude-settings.json"
        file.write_text(json.dumps(self._settings | {"env": _env(self._settings) | self.variables}))
        if not self._given:
            return [self.argv[0], "--settings", str(file), *self.argv[1:]]
        index, value = self._given[0]
        return [*self.argv[:index], self.argv[index].removesuffix(value) + str(file), *self.argv[index + 1 :]]


def _given_settings(value: str) -> dict[str, Any]:
    try:
        settings = json.loads(value) if value.lstrip().startswith("{") else read_json(Path(value))
    except ValueError as error:
        raise FootprintError(f"claude's --settings is not valid JSON: {error}") from None
    return as_object(settings)


def _env_in_file(path: Path) -> dict[str, str]:
    try:
        return _env(read_json(path))
    except FootprintError:
        return {}  # absent or broken: Claude Code skips it too


def _env(settings: Any) -> dict[str, str]:
    return {name: str(value) for name, value in as_object(dig(settings, "env")).items()}
