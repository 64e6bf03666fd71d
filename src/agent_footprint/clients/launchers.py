"""How to run each client headless against a loopback endpoint: one module per client."""

from .base.launcher import Launcher
from .claude.launcher import ClaudeLauncher
from .codex.launcher import CodexLauncher
from .gemini.launcher import GeminiLauncher
from .opencode.launcher import OpencodeLauncher

LAUNCHERS: dict[str, type[Launcher]] = {
    launcher.name: launcher for launcher in (CodexLauncher, ClaudeLauncher, GeminiLauncher, OpencodeLauncher)
}
