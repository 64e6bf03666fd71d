"""Adapters, and a Node that is new enough for them, installed by npm into a cache folder."""

import functools
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..clients.base.adapter import Adapter
from ..errors import FootprintError
from ..isolation.processes import Process
from ..wire.credentials import scrub

NODE_VERSION = "22.23.3"
OLDEST_NODE = 22
_INSTALL_SECONDS = 1800
# Install scripts stay off: Grok's writes to the user's home, and no adapter needs one.
_NPM_FLAGS = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error")


class AdapterCache:
    """A folder that holds each version of an adapter in a folder of its own."""

    def __init__(self, folder: Path, progress: Callable[[str], None] = lambda message: None) -> None:
        self.folder = folder.expanduser().absolute() / "acp"
        self._progress = progress

    def program(self, adapter: Adapter, version: str) -> Path | None:
        path = self._prefix(adapter.program, version) / "node_modules" / ".bin" / adapter.program
        return path if path.exists() else None

    def search_path(self) -> str:
        """The user's PATH, after the cached Node if there is one."""
        node = self._prefix("node", NODE_VERSION) / "node_modules" / _node_package() / "bin"
        path = os.environ.get("PATH", os.defpath)
        return f"{node}{os.pathsep}{path}" if node.is_dir() else path

    def has_node(self) -> bool:
        node = shutil.which("node", path=self.search_path())
        return node is not None and _major_version(node) >= OLDEST_NODE

    def install_node(self) -> None:
        if not self.has_node():
            self._npm_install(f"{_node_package()}@{NODE_VERSION}", self._prefix("node", NODE_VERSION))

    def install(self, adapter: Adapter, version: str) -> None:
        self._npm_install(f"{adapter.package}@{version}", self._prefix(adapter.program, version))

    def _prefix(self, name: str, version: str) -> Path:
        return self.folder / f"{name}-{version}"

    def _npm_install(self, package: str, prefix: Path) -> None:
        if (npm := shutil.which("npm")) is None:
            raise FootprintError(f"installing {package} needs npm, and there is none on PATH")
        self._progress(f"Installing {package} into {prefix}")
        self.folder.mkdir(parents=True, exist_ok=True)
        # It gets its name only when it is whole, so an interrupted install is never taken for an adapter.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.folder) as scratch:
            staged, log = Path(scratch, "package"), Path(scratch, "log")
            staged.mkdir()
            argv = [npm, "install", "--prefix", str(staged), *_NPM_FLAGS, package]
            environment = {**os.environ, "PATH": self.search_path()}
            with log.open("wb") as output, Process(argv, env=environment, stdout=output, stderr=output) as process:
                code = process.wait(_INSTALL_SECONDS)
            if code != 0:
                cause = log.read_text(errors="replace")[-1500:].strip() if code else "it took too long"
                raise FootprintError(f"npm could not install {package}:\n{scrub(cause)}")
            shutil.rmtree(prefix, ignore_errors=True)
            staged.rename(prefix)


def _node_package() -> str:
    """The package that npm's `node` would fetch in its install script."""
    machine = platform.machine().lower()
    architecture = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)
    prefix = "node-bin" if (sys.platform, architecture) == ("darwin", "arm64") else "node"
    return f"{prefix}-{sys.platform}-{architecture}"


@functools.cache
def _major_version(node: str) -> int:
    try:
        printed = subprocess.run([node, "--version"], capture_output=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    match = re.match(rb"v(\d+)", printed)
    return int(match[1]) if match else 0
