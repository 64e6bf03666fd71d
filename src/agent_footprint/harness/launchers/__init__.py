"""How to run each client headless against a loopback endpoint: one module per client."""

from .base import MADE_UP_MODEL, Launch, Launcher, Mode, Task
from .claude import Claude
from .codex import Codex
from .gemini import Gemini
from .opencode import Opencode

LAUNCHERS: dict[str, type[Launcher]] = {launcher.name: launcher for launcher in (Codex, Claude, Gemini, Opencode)}

__all__ = ["LAUNCHERS", "MADE_UP_MODEL", "Launch", "Launcher", "Mode", "Task"]
