"""Reading the clients' own logs with no argument, and the index that makes it quick the second time."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest
from pandas.testing import assert_frame_equal

from agent_footprint import FootprintError, load
from agent_footprint.analysis import own_logs, query
from agent_footprint.analysis.tables.schema import TABLES
from agent_footprint.analysis.watch import Watch
from agent_footprint.session import index, loading, workers
from agent_footprint.session.extracts import Extractor
from agent_footprint.session.packing import packed
from agent_footprint.wire.decoding import zstd
from tests.support.invoke import footprint
from tests.support.synthetic import column

SECRET = "marmalade"
DAY = 86_400


def add_request(home, session, *, age=60, project="app"):
    """Appends a prompt, a call and its output to a log of Claude Code's."""
    path = home / ".claude" / "projects" / f"-srv-{project}" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    start = len(path.read_text().splitlines()) if path.exists() else 0
    call = {"type": "tool_use", "id": f"t{session}{start}", "name": "Bash", "input": {"command": f"echo {SECRET}"}}
    usage = {"input_tokens": 1000, "output_tokens": 10}
    messages = [
        {"role": "user", "content": f"Find the {SECRET}."},
        {
            "role": "assistant",
            "id": f"m{session}{start}",
            "model": "claude-opus-4-6",
            "content": [call],
            "usage": usage,
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": SECRET}]},
    ]
    with path.open("a") as file:
        for number, message in enumerate(messages, start):
            at = datetime.fromtimestamp(time.time() - age, UTC).isoformat()
            parent = f"{session}-{number - 1}" if number else None
            about = {"sessionId": session, "cwd": f"/srv/{project}", "uuid": f"{session}-{number}", "timestamp": at}
            print(json.dumps({"parentUuid": parent, "type": message["role"], "message": message, **about}), file=file)
    return path


@pytest.fixture
def home(own_home, monkeypatch):
    add_request(own_home, "old", age=30 * DAY)
    add_request(own_home, "old", age=DAY)
    add_request(own_home, "new", project="site")
    monkeypatch.setattr(index, "_CLOCK_TICK_NS", 0)  # these files were written a moment ago
    return own_home


@pytest.fixture
def readings(monkeypatch):
    """The names of the files that were read, and not taken from the index."""
    names, update = [], Extractor.update
    monkeypatch.setattr(Extractor, "update", lambda self, *a: names.append(self.extract.path.stem) or update(self, *a))
    return names


def index_file(home):
    [path] = home.rglob("index.sqlite")
    return path


def requests_in_report(*options):
    return json.loads(footprint("report", "--json", *options).stdout)["totals"]["requests"]


def test_no_argument_reads_the_last_week_and_says_so(home, capsys):
    run = load()
    assert "found 2 logs of claude; taking the requests since" in capsys.readouterr().err
    assert list(zip(run.requests["conversation"], run.requests["request_ordinal"], strict=True)) == [
        ("old", 2),
        ("new", 1),
    ]
    assert column(run.requests, "source") == ["log", "log"]
    assert run.requests[["wire_bytes", "proxy_integrity", "authorization_present", "status"]].isna().all(axis=None)
    assert len(load(since="all").requests) == 3
    assert column(load(project="site").conversations, "project") == ["/srv/site"]
    report = footprint("report").stdout
    assert (report.count("footprint record"), "notional on a subscription" in report, "Proxy" in report) == (
        1,
        True,
        False,
    )
    assert SECRET in footprint("show", "--conversation", "old", "--call", "1").stdout


def test_a_log_that_has_not_changed_in_the_period_is_not_opened(home, readings, monkeypatch):
    os.utime(add_request(home, "unpacked"), (0, 0))  # as an archive may leave it
    assert "unpacked" in set(load().requests["conversation"])
    monkeypatch.setattr(own_logs, "_last_change", lambda log: 0 if log.stem == "new" else time.time())
    monkeypatch.setenv(index.SWITCH, "1")
    readings.clear()
    assert "left out: 1 other log" in footprint("table", "requests").stderr
    assert sorted(readings) == ["old", "unpacked"]


def test_with_no_log_the_error_says_where_they_were_looked_for(own_home):
    with pytest.raises(FootprintError, match=rf"(?s)no session log was found in\n.*{own_home}/.claude"):
        load()


def test_the_index_gives_the_same_tables_and_reads_only_what_changed(home, readings, monkeypatch):
    load(since="all")
    add_request(home, "new", project="site")
    readings.clear()
    indexed = load(since="all")
    assert readings == ["new"]
    monkeypatch.setenv(index.SWITCH, "1")
    plain = load(since="all")
    assert sorted(readings) == ["new", "new", "old"]
    for name in TABLES:
        assert_frame_equal(getattr(indexed, name), getattr(plain, name))
    assert indexed.text(indexed.calls.iloc[0]) == SECRET


def test_a_kept_report_lasts_until_its_input_or_its_period_changes(home, monkeypatch, tmp_path):
    made, profile = [], query.Query.profile
    monkeypatch.setattr(query.Query, "profile", lambda self, **more: made.append(1) or profile(self, **more))
    assert [requests_in_report(), requests_in_report("--since", "3d", "--by", "day"), len(made)] == [2, 2, 1]
    assert [requests_in_report("--since", "1h"), requests_in_report("--since", "all"), len(made)] == [1, 3, 3]
    add_request(home, "new", project="site")
    assert [requests_in_report("--since", "all"), requests_in_report("--since", "all", "--project", "app")] == [4, 2]
    prices = tmp_path / "prices.toml"
    for price in (1, 2):
        prices.write_text(f'[models."claude*"]\ninput = {price}\noutput = 0\n')
        cost = json.loads(footprint("report", "--json", "--since", "all", "--prices", prices).stdout)["totals"][
            "cost_usd"
        ]
        assert cost == pytest.approx(price * 4000 / 1e6)


def test_the_index_is_private_and_holds_no_text(home):
    before = sorted((path, path.stat().st_mtime_ns) for path in (home / ".claude").rglob("*"))
    requests_in_report()
    path = index_file(home)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    with closing(sqlite3.connect(path)) as database:
        values = [zstd.decompress(value) for (value,) in database.execute("SELECT value FROM entries")]
    assert len(values) == 3
    assert not any(SECRET.encode() in data for data in (*values, path.read_bytes()))
    assert sorted((path, path.stat().st_mtime_ns) for path in (home / ".claude").rglob("*")) == before


def overwrite(path, monkeypatch):
    path.write_bytes(b"rubbish" * 1000)


def cut(path, monkeypatch):
    path.write_bytes(path.read_bytes()[:5000])


def flip_values(path, monkeypatch):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        for row, value in database.execute("SELECT rowid, value FROM entries").fetchall():
            flipped = value[:-20] + bytes([value[-20] ^ 1]) + value[-19:]
            database.execute("UPDATE entries SET value = ? WHERE rowid = ?", (flipped, row))


def other_schema(path, monkeypatch):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TABLE entries; CREATE TABLE entries (path)")


def other_version(path, monkeypatch):
    monkeypatch.setattr(index, "_code_stamp", lambda: b"another")


def open_to_others(path, monkeypatch):
    path.chmod(0o666)


@pytest.mark.parametrize("spoil", [overwrite, cut, flip_values, other_schema, other_version, open_to_others])
def test_an_index_that_cannot_be_trusted_is_built_again(home, readings, monkeypatch, spoil):
    expected = load().requests
    spoil(index_file(home), monkeypatch)
    readings.clear()
    assert_frame_equal(load().requests, expected)
    assert_frame_equal(load().requests, expected)
    assert sorted(readings) == ["new", "old"]
    assert index_file(home).stat().st_mode & 0o777 == 0o600


def test_a_locked_or_impossible_index_is_done_without(home, monkeypatch):
    load()
    monkeypatch.setattr(index, "_LOCK_WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(index_file(home), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert requests_in_report() == 2
    monkeypatch.setenv("XDG_CACHE_HOME", str(index_file(home)))  # a file where a folder should be
    assert requests_in_report() == 2


def test_a_deleted_log_leaves_the_index(home):
    load()
    next(home.rglob("old.jsonl")).unlink()
    load()
    with closing(sqlite3.connect(index_file(home))) as database:
        assert [os.path.basename(name) for (name,) in database.execute("SELECT name FROM entries")] == [b"new.jsonl"]


def test_a_change_to_a_file_that_was_read_beside_the_log_makes_it_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_CLOCK_TICK_NS", 0)
    beside = tmp_path / "beside"
    with index.Index() as kept:
        kept.put("extract", "log", b"stamp", packed("value"), [beside])
        assert kept.get("extract", "log", b"stamp") == "value"
        time.sleep(0.02)
        beside.touch()
        assert kept.get("extract", "log", b"stamp") is None
        kept.put("extract", "log", b"stamp", packed("read while it changed"), [beside])
        assert kept.get("extract", "log", b"stamp") is None


def test_two_reports_at_once_and_then_one_that_needs_no_pandas(home):
    code = "import sys, agent_footprint.cli as c\ntry: c.main(['report'])\nfinally: print('pandas' in sys.modules)"

    def report(_=None):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    with ThreadPoolExecutor(2) as pool:
        first, second = (text.rsplit("\n", 2)[0] for text in pool.map(report, range(2)))
    assert first == second
    assert report() == f"{first}\nFalse\n"


@pytest.mark.slow
def test_logs_are_read_by_workers_or_on_any_executor(home, monkeypatch):
    monkeypatch.setenv(index.SWITCH, "1")
    expected = load().requests
    with ThreadPoolExecutor(2) as pool:
        assert_frame_equal(load(executor=pool).requests, expected)
    monkeypatch.setattr(loading, "_PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert_frame_equal(load().requests, expected)


@pytest.mark.parametrize("has_earlier_call", [False, True])
def test_older_logs_are_tracked_while_the_newest_are_read(own_home, has_earlier_call, monkeypatch):
    monkeypatch.setenv(index.SWITCH, "1")
    for number in range(40):
        add_request(own_home, f"s{number:02}", age=(50 - number) * 600)
    add_request(own_home, "s00", age=60)  # an old session goes on after the newest have started
    if has_earlier_call:  # than its first timestamp lets us guess
        add_request(own_home, "s39", age=DAY)
    expected = load()

    tracked, take = [], query._HeadStart.take

    def note_steps(start, *arguments):
        take(start, *arguments)
        tracked.extend(start.session.steps)

    monkeypatch.setattr(query._HeadStart, "take", note_steps)
    monkeypatch.setattr(loading, "_PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "pool", ThreadPoolExecutor)
    run = load()
    for table in TABLES:
        assert_frame_equal(getattr(run, table), getattr(expected, table))
    assert 30 < len(tracked) < 40
    assert (run._profile.steps[: len(tracked)] == tracked) != has_earlier_call


@pytest.mark.parametrize(
    ("sizes", "is_shared"), [([9], False), ([9] * 8, False), ([9] * 9, True), ([99] + [1] * 99, False)]
)
def test_a_few_large_files_get_a_worker_each(sizes, is_shared, monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert workers.can_share(sizes) == is_shared


def test_following_the_clients_own_logs(home):
    watch = Watch(None, None)
    assert len(watch.poll().requests) == 3
    add_request(home, "new", project="site")
    add_request(home, "newer")
    assert len(watch.poll().requests) == 5
