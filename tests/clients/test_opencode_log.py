"""opencode's database and its older files, and the traps in them."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agent_footprint import FootprintError, load
from agent_footprint.clients.opencode.log_database import SessionTables
from agent_footprint.session.extracts import Extractor
from agent_footprint.sources.log_files import OpenLog
from tests.support.session_logs import START, contexts, text, usage_rows

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id, parent_id, directory, time_created);
CREATE TABLE message (id, session_id, time_created, time_updated, data);
CREATE TABLE part (id, message_id, session_id, data);
CREATE TABLE session_v2 (id, parent_id, directory, time_created);
CREATE TABLE session_message (id, session_id, type, seq, time_updated, data);
CREATE TABLE credential (secret);
INSERT INTO credential VALUES ('made-up');
"""


def at(second):
    return (START + second) * 1000


def user(second, *parts):
    return {"role": "user", "time": {"created": at(second)}}, parts


def reply(second, tokens, *parts, **fields):
    usage = {"input": tokens - 40, "output": 3, "reasoning": 2, "cache": {"read": 30, "write": 10}}
    info = {"role": "assistant", "time": {"created": at(second)}, "modelID": "gpt-5.5", "finish": "stop"}
    return info | {"tokens": usage, "cost": 0.25, **fields}, ({"type": "step-start"}, *parts)


def tool(**state):
    state = {"status": "completed", "input": {}, "output": "notes", **state}
    return {"type": "tool", "tool": "read", "callID": "call_a", "state": state}


MESSAGES = [user(1, text("Read.")), reply(2, 100, tool()), reply(3, 200, text("Read it."))]
LATER = [user(11, text("More.")), reply(12, 300, text("Done."))]


def insert(database, session, messages, second=0, parent=None):
    database.execute("INSERT INTO session VALUES (?, ?, '/srv/app', ?)", (session, parent, at(second)))
    for number, (info, parts) in enumerate(messages):
        name, created = f"{session}-{number}", info["time"]["created"]
        database.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?, ?)", (name, session, created, created, json.dumps(info))
        )
        for index, part in enumerate(parts):
            database.execute(
                "INSERT INTO part VALUES (?, ?, ?, ?)", (f"{name}-{index}", name, session, json.dumps(part))
            )


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "opencode-beta.db"


@pytest.fixture
def database(path):
    """The client's own connection. Until it is closed, its rows are only in the write-ahead log."""
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.executescript(SCHEMA)
        yield connection


def test_a_fork_counts_only_what_it_added_and_a_sub_agent_has_its_parent(path, database):
    insert(database, "ses_fork", MESSAGES + LATER, second=10)
    insert(database, "ses_a", MESSAGES)
    insert(database, "ses_child", [user(21, text("Look.")), reply(22, 70, text("Seen."))], 20, parent="ses_a")
    database.close()
    run = load(path.parent)
    assert usage_rows(run) == [(100, 5), (200, 5), (300, 5), (70, 5)]
    assert run.requests.conversation.tolist() == ["ses_a", "ses_a", "ses_fork", "ses_child"]
    assert run.requests.parent_conversation.dropna().tolist() == ["ses_a"]
    assert run.requests.stated_cost_usd.tolist() == [0.25] * 4
    assert run.calls.conversation.tolist() == ["ses_a"]


@pytest.mark.parametrize("state", ["closed", "running", "copied without its index"])
def test_reading_changes_nothing_in_the_clients_folder(path, database, tmp_path, state):
    insert(database, "ses_a", MESSAGES)
    if state == "closed":
        database.close()
    elif state == "running":
        database.execute("BEGIN IMMEDIATE")
    else:
        path = shutil.copytree(path.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm")) / path.name
    # In another process, since the connections of one share their locks and their index.
    script = """
import sys, pathlib
from agent_footprint.sources.files import open_source
path = pathlib.Path(sys.argv[1])
def files():
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}
before = files()
print(len(list(open_source(path).read())), files() == before)
"""
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).split() == ["2", "True"]


def test_only_the_session_tables_are_read(path, database, monkeypatch):
    insert(database, "ses_a", MESSAGES)
    read = set()

    class Watched(sqlite3.Connection):
        def set_authorizer(self, authorize):
            def noting(action, table, *rest):
                if action == sqlite3.SQLITE_READ:
                    read.add(table)
                return authorize(action, table, *rest)

            super().set_authorizer(noting)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: connect(*given, **options, factory=Watched))
    assert len(Extractor(path).update().calls) == 2
    assert read == {"sqlite_master", "session", "message", "part", "session_v2", "session_message"}
    with closing(SessionTables(path, OpenLog(path))) as tables, pytest.raises(sqlite3.Error, match="prohibited"):
        tables._rows("SELECT secret FROM credential")


def test_a_growing_database_gives_each_call_once_and_names_its_write_ahead_log(path, database):
    insert(database, "ses_a", MESSAGES)
    extractor = Extractor(path)
    extractor.update()
    first = list(extractor.update().calls)
    insert(database, "ses_b", LATER, 10)
    extract = extractor.update()
    assert (len(extract.calls), extract.calls[:2]) == (3, first)
    assert extract.depends_on == [path.with_name(f"{path.name}-wal")]


def test_pruning_and_compaction_change_only_later_contexts(path, database):
    pruned = reply(2, 100, tool(time={"compacted": at(5)}))
    asked = user(13, {"type": "compaction", "tail_start_id": "ses_a-3"})
    summary = reply(14, 400, text("In short."), summary=True)
    insert(database, "ses_a", [MESSAGES[0], pruned, MESSAGES[2], *LATER, asked, summary, reply(15, 90, text("On."))])
    run = load(path)
    assert run.requests.kind.tolist() == ["turn", "turn", "turn", "compaction", "turn"]
    texts = contexts(run)
    assert (texts[1][2], texts[2][2]) == ("notes", "[Old tool result content cleared]")
    assert texts[4] == ["What did we do so far?", "In short.", "More.", "Done."]


def test_version_2_and_the_rows_that_its_upgrade_left_behind(path, database):
    insert(database, "ses_a", MESSAGES[:2])
    database.execute("INSERT INTO session_v2 SELECT * FROM session")
    state = {"status": "completed", "input": {}, "content": [text("notes")]}
    contents = [{"type": "tool", "id": "call_a", "name": "read", "state": state}], [text("Read it.")]
    rows = [("user", {"text": "Read.", "time": {"created": at(1)}}), ("model-switched", {})]
    for (info, _), content in zip(MESSAGES[1:], contents, strict=True):
        kept = {name: info[name] for name in ("time", "tokens", "finish")}
        rows.append(("assistant", kept | {"model": {"id": "gpt-5.5"}, "content": content}))
    for number, (kind, row) in enumerate(rows):
        values = (str(number), kind, number, json.dumps(row))
        database.execute("INSERT INTO session_message VALUES (?, 'ses_a', ?, ?, 0, ?)", values)
    run = load(path)
    assert usage_rows(run) == [(100, 5), (200, 5)]
    assert contexts(run)[1] == ["Read.", "{}", "notes"]


def test_the_older_files_count_once_beside_the_database_that_took_them_over(path, database):
    files = {"session/app/ses_a.json": {"id": "ses_a", "directory": "/srv/app"}, "session_diff/ses_a.json": {}}
    for number, (info, parts) in enumerate(MESSAGES):
        files[f"message/ses_a/msg_{number}.json"] = info
        files |= {f"part/msg_{number}/prt_{index}.json": part for index, part in enumerate(parts)}
    for name, value in files.items():
        (file := path.parent / "storage" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(value, indent=2))
    insert(database, "ses_a", MESSAGES + LATER)
    assert contexts(load(path.parent / "storage")) == [["Read."], ["Read.", "{}", "notes"]]
    assert usage_rows(load(path.parent)) == [(100, 5), (200, 5), (300, 5)]


def test_a_database_with_other_tables_is_an_error(path, database):
    database.executescript("DROP TABLE message; DROP TABLE session_message")
    with pytest.raises(FootprintError, match="no tables of sessions and messages"):
        load(path)
