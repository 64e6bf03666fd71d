"""The CA files that the user has named in the config of git, pip and npm. Our variables beat those settings, so the
bundle that they name must hold these CAs too. A project's own config may come from a stranger, and is not read."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

NPM_VARIABLE = "npm_config_cafile"


def of_npm(environment: Mapping[str, str]) -> list[str]:
    files = [_home(environment) / ".npmrc"]
    if node := shutil.which("node", path=environment.get("PATH")):
        files.append(Path(node).resolve().parent.parent / "etc" / "npmrc")
    named = [value for name, value in environment.items() if name.lower() == NPM_VARIABLE and value]
    return named + _settings("cafile", files, environment)


def of_git_and_pip(environment: Mapping[str, str]) -> list[str]:
    home = _home(environment)
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    git = [home / ".gitconfig", config / "git" / "config", Path("/etc/gitconfig")]
    pip = [home / ".pip" / "pip.conf", config / "pip" / "pip.conf", Path("/etc/pip.conf")]
    return _settings("sslCAInfo", git, environment) + _settings("cert", pip, environment)


def _settings(name: str, files: Iterable[Path], environment: Mapping[str, str]) -> list[str]:
    """A pattern and not a parser: each tool has a dialect of INI of its own, and every section counts."""
    setting = re.compile(rf"""^\s*{name}\s*[=:]\s*["']?([^"'\r\n]*[^"'\s])""", re.IGNORECASE | re.MULTILINE)
    values = []
    for file in files:
        try:
            values += setting.findall(file.read_text(encoding="utf-8", errors="replace"))
        except OSError:
            continue
    return [str(_home(environment) / value[2:]) if value.startswith("~/") else value for value in values]


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())
