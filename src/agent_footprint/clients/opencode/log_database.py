"""Reads the session tables of opencode's database. It also holds credentials, and the client may be writing to it."""

import os
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import Any

from ...wire.values import Json, as_name, as_object, as_objects, as_text, dig
from ..base.log import LogFiles
from .log_session import StoredMessage, StoredSession, milliseconds

SESSION_TABLES = frozenset({"session", "message", "part", "session_v2", "session_message"})

_NOT_SENT = ("agent-switched", "model-switched", "location-switched", "idle")  # types of message in version 2
_BUSY_SECONDS = 2


class SessionTables:
    """A read-only connection, which SQLite itself keeps from reading any other table."""

    def __init__(self, path: Path, files: LogFiles) -> None:
        self._files = files
        path = path.resolve()
        files.depend_on(_beside(path, "-wal"))
        self._database = _connect(path)
        self._tables: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def sessions(self) -> list[StoredSession]:
        """Without their messages. An upgraded database has some in the tables of both versions."""
        self._tables = {_text(name) for (name,) in self._rows("SELECT name FROM sqlite_master WHERE type = 'table'")}
        tables = [name for name in ("session", "session_v2") if name in self._tables]
        if not tables or not self._tables & {"message", "session_message"}:
            raise sqlite3.DatabaseError("it has no tables of sessions and messages")
        found = {}
        for table in tables:
            for name, parent, project, at in self._rows(f"SELECT id, parent_id, directory, time_created FROM {table}"):
                found[name] = StoredSession(
                    _text(name), _text(parent) or None, _text(project) or None, milliseconds(at)
                )
        return sorted(found.values(), key=lambda session: session.created_at or 0)

    def stamp(self, session: str) -> object:
        """A value that changes when the session does."""
        tables = sorted(self._tables & {"message", "session_message"})
        query = "SELECT count(*), max(time_updated) FROM {} WHERE session_id = ?"
        return [self._rows(query.format(table), session) for table in tables]

    def messages(self, session: str) -> list[StoredMessage]:
        older = self._of_version_1(session) if "message" in self._tables else []
        newer = self._of_version_2(session) if "session_message" in self._tables else []
        if not (older and newer):
            return older or newer
        # An upgrade copies the old rows, and leaves them in place.
        copied = {_created(message) for message in newer}
        return sorted([*(message for message in older if _created(message) not in copied), *newer], key=_created)

    def _of_version_1(self, session: str) -> list[StoredMessage]:
        rows = self._rows("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", session)
        parts: defaultdict[bytes, list[Json]] = defaultdict(list)
        for message, data in self._rows("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", session):
            if part := self._files.row(data):
                parts[message].append(part)
        messages = [StoredMessage(_text(name), self._files.row(data), parts[name]) for name, data in rows]
        return [message for message in messages if message.info]

    def _of_version_2(self, session: str) -> list[StoredMessage]:
        query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
        messages = []
        for name, kind, data in self._rows(query, session):
            if _text(kind) not in _NOT_SENT and (row := self._files.row(data)):
                messages.append(_as_version_1(_text(name), _text(kind), row))
        return messages

    def _rows(self, query: str, *parameters: str) -> list[Any]:
        """All at once, since an open cursor would keep the client from emptying its write-ahead log."""
        return self._database.execute(query, parameters).fetchall()


def _connect(path: Path) -> sqlite3.Connection:
    """A plain read-only connection would still create the `-wal` and `-shm` files, and write to the second."""
    has_log, has_index = _beside(path, "-wal").exists(), _beside(path, "-shm").exists()
    if not has_log:
        options = "immutable=1"
    elif has_index:
        options = "readonly_shm=1"
    else:  # a copy, which no client has open: the index is built in memory, with no locks
        options = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro&{options}", timeout=_BUSY_SECONDS, uri=True)
    try:
        database.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, True)
        if has_log and not has_index:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
    except sqlite3.Error:
        database.close()
        raise
    database.text_factory = bytes
    database.set_authorizer(_authorize)
    return database


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_READ:
        is_allowed = table in SESSION_TABLES or table == "sqlite_master"
    else:
        is_allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _text(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else ""


def _created(message: StoredMessage) -> float:
    return milliseconds(dig(message.info, "time", "created")) or 0.0


def _as_version_1(name: str, kind: str, row: Json) -> StoredMessage:
    """Version 2 keeps a message's parts within it, and its role in a column."""
    model = as_name(dig(row, "model", "id"))
    if kind == "assistant":
        parts = [_tool_part(part) if part.get("type") == "tool" else part for part in as_objects(row.get("content"))]
        return StoredMessage(name, row | {"role": kind, "modelID": model}, [{"type": "step-start"}, *parts])
    if kind == "compaction":
        texts = [{"type": "text", "text": row[key]} for key in ("summary", "recent") if as_text(row.get(key))]
        info = row | {"role": "assistant", "modelID": model, "summary": True, "finish": "stop" if texts else None}
        return StoredMessage(name, info, [{"type": "step-start"}, *texts])
    if kind == "shell":
        text = f"{as_text(row.get('command'))}\n{as_text(row.get('output'))}"
        return StoredMessage(name, row | {"role": "user"}, [{"type": "text", "text": text}])
    files = [
        {"type": "file", "url": file.get("uri"), "mime": file.get("mime")} for file in as_objects(row.get("files"))
    ]
    role = "user" if kind in ("user", "synthetic", "system") else kind
    return StoredMessage(name, row | {"role": role}, [{"type": "text", "text": row.get("text")}, *files])


def _tool_part(part: Json) -> Json:
    state = as_object(part.get("state"))
    content = as_objects(state.get("content"))
    state = state | {
        "output": state.get("output") or "\n".join(as_text(block["text"]) for block in content if "text" in block),
        "error": dig(state, "error", "message") or state.get("error"),
        "attachments": [block | {"url": block["uri"]} for block in content if "uri" in block],
        "time": {"compacted": dig(part, "time", "pruned")},
    }
    return {"type": "tool", "callID": part.get("id"), "tool": part.get("name"), "state": state}
