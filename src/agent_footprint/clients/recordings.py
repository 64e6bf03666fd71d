"""How to point each client at the proxy, over the user's own settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .base.recording import Recording
from .claude.recording import ClaudeRecording
from .codex.recording import CodexRecording
from .gemini.recording import GeminiRecording
from .opencode.recording import OpencodeRecording

_KNOWN: dict[str, type[Recording]] = {
    "codex": CodexRecording,
    "claude": ClaudeRecording,
    "gemini": GeminiRecording,
    "opencode": OpencodeRecording,
}


def recognise(argv: Sequence[str], environment: Mapping[str, str]) -> Recording:
    name = Path(argv[0]).stem.lower() if argv else ""
    return _KNOWN.get(name, Recording)(argv, environment)
