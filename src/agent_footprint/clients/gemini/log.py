"""Gemini CLI's session logs: where they are, and which files belong together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...wire.values import as_name
from ..base.log import LogFiles, LogReader, Section, StartOf, folder, stem
from .log_chat import RecordedChat

_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w-]+)"')
_PROJECT_HASH = re.compile(rb'"projectHash"\s*:')
_MAX_PATH_BYTES = 4096


class GeminiLog(LogReader):
    """The chat of one session or sub-agent: JSON lines, or in older versions one JSON document."""

    client = "gemini"
    dialect = "gemini"

    def __init__(self, path: Path, files: LogFiles) -> None:
        super().__init__(path, files)
        parent_thread = as_name(path.parent.name) if path.parent.parent.name == "chats" else None
        self._chat = RecordedChat(files, stem(path), parent_thread, self._project())

    @staticmethod
    def places(home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [folder(environment, "GEMINI_CLI_HOME", home) / ".gemini/tmp"]

    @staticmethod
    def claims(start: bytes) -> bool:
        return bool(_PROJECT_HASH.search(start) and _SESSION_ID.search(start))

    @staticmethod
    def is_named_so(path: Path) -> bool:
        if path.parent.name == "chats":
            return path.name.startswith("session-2") and ".json" in path.name
        return path.parent.parent.name == "chats" and ".gemini" in path.parts and ".json" in path.name

    @staticmethod
    def companions(paths: Sequence[Path], start_of: StartOf) -> list[Path]:
        found: list[Path] = []
        for path in paths:
            if session := _SESSION_ID.search(start_of(path)):
                found += (path.parent / session[1].decode()).glob("*.json*")
        return found

    def read(self, only: int | None = None) -> Iterator[Section]:
        if ".json" not in self.path.suffixes:
            for record in self.files.records(self.path):
                self._chat.add(record)
        elif document := self.files.document(self.path):
            self._chat.add(document)
        yield Section(0, self._chat.changed_calls())

    def _project(self) -> str | None:
        for parent in self.path.parents[:2]:
            if parent.name == "chats":
                marker = parent.with_name(".project_root")
                self.files.depend_on(marker)
                with suppress(OSError), marker.open("rb") as file:
                    return as_name(file.read(_MAX_PATH_BYTES).decode(errors="replace").strip())
        return None
