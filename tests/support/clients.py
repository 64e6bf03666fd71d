"""Finding the real clients and MCP servers that tests/clients/install.sh installs."""

import os
from pathlib import Path

import pytest

BIN = Path(__file__).parents[2] / ".cache" / "clients" / "node_modules" / ".bin"


def npm_program(name):
    """claude, gemini, opencode, codex (the newest), node, mcp-server-filesystem, mcp-server-everything or
    playwright-mcp. The test is skipped where they are not installed."""
    if not (BIN / name).exists():
        pytest.skip(f"{name} is not installed: run tests/clients/install.sh")
    return BIN / name


def client(name):
    """The binary of codex (0.162.0, from PyPI), codex-newest, claude, gemini or opencode."""
    if name == "codex":
        return Path(pytest.importorskip("codex_cli_bin").bundled_codex_path())
    return npm_program(name.removesuffix("-newest"))


def search_path():
    """A PATH on which the pinned Node and clients come first."""
    return f"{BIN}{os.pathsep}{os.environ['PATH']}"
