"""opencode's session logs: a SQLite database, and before version 1.2 a JSON file for each session, message and part."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from ...wire.sizes import digest
from ...wire.values import as_name, as_text, dig
from ..base.log import LogFiles, LogReader, Section, StartOf, folder
from .log_database import SessionTables
from .log_session import StoredMessage, StoredSession, calls_of, milliseconds

_SQLITE = b"SQLite format 3\0"
_OUTPUTS = "tool-output"


class OpencodeLog(LogReader):
    """A database, in which each session is a section, or the file of one session."""

    client = "opencode"
    dialect = "chat"
    knows_dialect = False  # it stores every provider's messages in one form

    def __init__(self, path: Path, files: LogFiles) -> None:
        super().__init__(path, files)
        self._stamps: dict[str, object] = {}  # by session, as it was last read

    @staticmethod
    def places(home: Path, environment: Mapping[str, str]) -> list[Path]:
        data = folder(environment, "XDG_DATA_HOME", home / ".local/share") / "opencode"
        named = environment.get("OPENCODE_DB")
        databases = [data / named] if named else sorted(data.glob("opencode*.db")) or [data / "opencode.db"]
        return [*databases, data / "storage/session", *sorted(data.glob("project/*/storage/session/info"))]

    @staticmethod
    def claims(start: bytes) -> bool:
        return start.startswith(_SQLITE)

    @staticmethod
    def is_named_so(path: Path) -> bool:
        if path.suffix == ".db":
            return path.name.startswith("opencode")
        is_in_storage = path.parts[-4:-2] == ("storage", "session") and path.parent.name != "share"
        return is_in_storage and path.name.startswith("ses_") and path.suffix == ".json"

    @staticmethod
    def companions(paths: Sequence[Path], start_of: StartOf) -> list[Path]:
        parents = [f'"{path.stem}"'.encode() for path in paths if path.suffix == ".json"]
        projects = {path.parent for path in paths if path.suffix == ".json"}
        starts = {file: start_of(file) for project in projects for file in project.glob("ses_*.json")}
        return [file for file, start in starts.items() if any(parent in start for parent in parents)]

    def read(self, only: int | None = None) -> Iterator[Section]:
        if self.path.suffix == ".json":
            yield Section(0, calls_of(self._from_files(), self.path.parents[3] / _OUTPUTS, self.files), is_whole=True)
            return
        try:
            yield from self._from_database(only)
        except (sqlite3.Error, OSError) as error:
            self.files.warn(f"not a database of opencode's that can be read: {error}")

    def _from_database(self, only: int | None) -> Iterator[Section]:
        with closing(SessionTables(self.path, self.files)) as tables:
            for session in tables.sessions():
                number = int.from_bytes(digest(session.id)[:6])  # it stays when other sessions are deleted
                if only not in (None, number):
                    continue
                stamp = tables.stamp(session.id)
                if stamp != self._stamps.get(session.id):
                    whole = session._replace(messages=tables.messages(session.id))
                    yield Section(number, calls_of(whole, self.path.parent / _OUTPUTS, self.files), is_whole=True)
                    self._stamps[session.id] = stamp

    def _from_files(self) -> StoredSession:
        info, name = self.files.document(self.path), self.path.stem
        if self.path.parent.name == "info":  # before version 0.6
            messages, parts = self.path.parents[1] / "message" / name, self.path.parents[1] / "part" / name
        else:
            messages, parts = self.path.parents[2] / "message" / name, self.path.parents[2] / "part"
        self.files.depend_on(messages)
        stored = []
        for file in sorted(messages.glob("*.json")):
            if message := self.files.document(file):
                own_parts = [self.files.document(part) for part in sorted((parts / file.stem).glob("*.json"))]
                stored.append(StoredMessage(as_text(message.get("id")), message, [part for part in own_parts if part]))
        created_at = milliseconds(dig(info, "time", "created"))
        return StoredSession(name, as_name(info.get("parentID")), as_name(info.get("directory")), created_at, stored)
