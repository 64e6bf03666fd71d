"""opencode has a base URL for each provider. OPENCODE_CONFIG_CONTENT is merged over its config files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import FootprintError
from ...userfiles import read_text
from ...wire.values import as_text, dig
from ..base.recording import Recording
from ..base.upstream import Upstream

_CONTENT = "OPENCODE_CONFIG_CONTENT"
_FILES = ("opencode.jsonc", "opencode.json")
_VARIABLE = re.compile(r"\{env:([^}]+)\}")
_HOW_TO_NAME_IT = "pass it -m PROVIDER/MODEL, or leave --upstream out"


class OpencodeRecording(Recording):
    """Points the provider that opencode will use at the proxy."""

    proxy_hint = "it was attached to an opencode server that runs outside this recording"

    def aim(self, url: str, upstream: Upstream) -> None:
        provider = self._provider()
        try:
            config = json.loads(self.environment.get(_CONTENT) or "{}")
            options = config.setdefault("provider", {}).setdefault(provider, {}).setdefault("options", {})
            options["baseURL"] = url + upstream.base_path(options.get("baseURL"), versioned=True)
        except (ValueError, AttributeError):
            raise FootprintError(f"{_CONTENT} is not a plain JSON config, so --upstream cannot be added") from None
        self.variables[_CONTENT] = json.dumps(config)

    def _provider(self) -> str:
        if models := self.option("-m", "--model"):
            _, model = models[-1]
            return model.partition("/")[0]
        for source, text in self._configs():
            if text.strip() and (model := self._default_model(source, text)):
                return model.partition("/")[0]
        raise FootprintError(f"--upstream needs to know opencode's provider: {_HOW_TO_NAME_IT}")

    def _configs(self) -> Iterator[tuple[str, str]]:
        """The source and the text of each, the strongest first."""
        yield _CONTENT, self.environment.get(_CONTENT, "")
        user = Path(self.environment.get("XDG_CONFIG_HOME") or self.home() / ".config", "opencode")
        paths = [folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in _FILES]
        paths += [Path(self.environment.get("OPENCODE_CONFIG", "")), *(user / name for name in _FILES)]
        yield from ((str(path), read_text(path)) for path in paths if path.is_file())

    def _default_model(self, source: str, text: str) -> str:
        import jsonc

        # opencode fills these in before it parses, so they may stand outside a string.
        text = _VARIABLE.sub(lambda found: self.environment.get(found[1], ""), text)
        try:
            return as_text(dig(jsonc.loads(text), "model"))
        except (ValueError, RecursionError):
            raise FootprintError(
                f"{source} is not valid JSON, and --upstream needs to know opencode's provider: {_HOW_TO_NAME_IT}"
            ) from None
