"""Filling in the variables of a server's entry, as each client writes them."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import FootprintError
from ..formats.server_config import VariableSyntax
from ..userfiles import read_text

# Anything else in braces, such as `${1}` or `${file%.py}`, is meant for a shell.
_BRACES = r"\$\{(?:(?P<kind>[A-Za-z]+):(?!-))?(?P<name>(?(kind)[\w.-]+|(?:[A-Za-z_]\w*|/)))(?::-(?P<default>[^}]*))?\}"
_REFERENCES = {
    "braces": re.compile(_BRACES),
    "gemini": re.compile(rf"{_BRACES}|\$(?P<bare>[A-Za-z_]\w*)"),
    "opencode": re.compile(r"\{(?P<kind>env|file):(?P<name>[^}]+)\}"),
}
_NO_SECRETS = ("HOME", "PWD")  # blanking these would take every path out of a log


@dataclass
class Variables:
    """Expands one server's entry. It notes the values, so that they can be kept out of logs."""

    syntax: VariableSyntax
    file: Path
    workspace: Path
    input_defaults: Mapping[str, str] = field(default_factory=dict)
    used: list[str] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)  # those without which the file's own client carries on

    def expand(self, text: str, own: Collection[str] = ()) -> str:
        """`own` names the variables that the entry sets. A server such as mcp-remote expands those by itself."""
        if self.syntax == "none":
            return text
        return _REFERENCES[self.syntax].sub(lambda match: self._replacement(match, own), text)

    def expand_variable(self, text: str) -> str:
        """A value of `env`, where Gemini CLI takes an unset variable as empty. Elsewhere it keeps the reference."""
        if self.syntax != "gemini":
            return self.expand(text)
        return _REFERENCES["gemini"].sub(lambda match: self._replacement(match, (), if_unset=""), text)

    def required(self, name: str) -> str:
        if name not in os.environ:
            raise FootprintError(f"it needs the environment variable {name}, which is not set")
        if name not in _NO_SECRETS:
            self.used.append(os.environ[name])
        return os.environ[name]

    def _replacement(self, match: re.Match[str], own: Collection[str], if_unset: str | None = None) -> str:
        groups = match.groupdict()
        kind, name, default = groups["kind"], groups["name"] or groups["bare"], groups.get("default")
        if kind not in (None, "env"):
            return self._of_kind(kind, name)
        if kind is None and name in (predefined := self._predefined()) and name not in os.environ:
            return predefined[name]
        if default is not None and not os.environ.get(name):
            return default
        if name in os.environ:
            return self.required(name)
        if kind is None and name in own:
            return match[0]
        if self.syntax == "braces":
            return self.required(name)
        self.unset.append(name)
        if self.syntax == "opencode":
            return ""
        return match[0] if if_unset is None else if_unset

    def _predefined(self) -> dict[str, str]:
        workspace, beside = str(self.workspace), str(self.file.absolute().parent)
        return {
            "workspaceFolder": workspace,
            "workspacePath": workspace,
            "CLAUDE_PROJECT_DIR": workspace,
            "workspaceFolderBasename": self.workspace.name,
            "extensionPath": beside,
            "CLAUDE_PLUGIN_ROOT": beside,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def _of_kind(self, kind: str, name: str) -> str:
        if kind == "workspaceFolder":
            return str(self.workspace)
        if kind == "file":
            self.used.append(read_text(self.file.parent / os.path.expanduser(name)).strip())
            return self.used[-1]
        if kind != "input":
            raise FootprintError(f"only its own client can fill in ${{{kind}:{name}}}")
        variable = re.sub(r"\W", "_", name).upper()
        if variable in os.environ:
            return self.required(variable)
        if name in self.input_defaults:
            return self.input_defaults[name]
        raise FootprintError(f"its client would ask for ${{input:{name}}}; set the environment variable {variable}")
