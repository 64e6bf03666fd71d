"""The clients whose own session logs can be read. A new one is a `LogReader`, and a line in `READERS`."""

from pathlib import Path

from .base.log import LogReader
from .claude.log import ClaudeLog
from .codex.log import CodexLog
from .gemini.log import GeminiLog
from .opencode.log import OpencodeLog

READERS: tuple[type[LogReader], ...] = (OpencodeLog, ClaudeLog, CodexLog, GeminiLog)


def reader_of(path: Path, start: bytes) -> type[LogReader] | None:
    """By the file's first bytes, or else by its name: a log in a format that we do not know must not be passed over."""
    for reader in READERS:
        if reader.claims(start):
            return reader
    return next((reader for reader in READERS if reader.is_named_so(path)), None)
