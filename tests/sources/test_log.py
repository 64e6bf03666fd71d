"""What holds for every client's log: finding it, damage, limits, growth, and a capture of the same session."""

import gzip
import json
import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint import FootprintError, load
from agent_footprint.session.extracts import Extract, Extractor
from agent_footprint.session.log_copies import counted_once
from agent_footprint.session.session import Session
from agent_footprint.sources import log_files
from agent_footprint.sources.files import find_files, find_logs
from agent_footprint.wire.decoding import zstd
from tests.support.session_logs import (
    FORK,
    GEMINI_SESSION,
    SESSION,
    ClaudeRecords,
    claude_session,
    codex_session,
    contexts,
    lines,
    text,
    usage_rows,
    write,
)

LOGS = {"claude": claude_session(), "codex": codex_session(), "gemini": GEMINI_SESSION}
BOTH_REPLIES = [(100, 5), (200, 5)]
each_log = pytest.mark.parametrize("records", LOGS.values(), ids=LOGS)


def test_logs_are_found_in_the_clients_places_and_among_other_files(tmp_path):
    claude, codex = claude_session().save(tmp_path), codex_session().save(tmp_path)
    write(tmp_path / ".claude/history.jsonl", [{"display": "Hi", "sessionId": SESSION}])
    write(tmp_path / ".codex/history.jsonl", [{"session_id": SESSION, "text": "Hi"}])
    write(claude.parent / SESSION / "subagents/agent-a.meta.json", [{"agentType": "Explore"}])
    write(claude.parent / SESSION / "tool-results/data.jsonl", [{"type": "user"}])
    assert find_files([tmp_path]) == [claude, codex]
    assert find_logs({"HOME": str(tmp_path)}) == {"claude": [claude], "codex": [codex], "gemini": [], "opencode": []}

    gemini = write(tmp_path / "g/.gemini/tmp/app/chats/session-2026.jsonl", GEMINI_SESSION)
    opencode = write(tmp_path / "x/opencode/mine.sqlite", [])
    moved = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "GEMINI_CLI_HOME": "g", "XDG_DATA_HOME": "x"}
    environment = {name: str(tmp_path / place) for name, place in (moved | {"HOME": "elsewhere"}).items()}
    found = find_logs(environment | {"OPENCODE_DB": opencode.name})
    assert found == {"claude": [claude], "codex": [codex], "gemini": [gemini], "opencode": [opencode]}


@each_log
@pytest.mark.parametrize(
    "saved",
    [gzip.compress, zstd.compress, bytes.rstrip, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")],
    ids=["gzip", "zstd", "no last newline", "Windows"],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, records, saved):
    (path := tmp_path / "copy.txt").write_bytes(saved(lines(records)))
    run = load(path)
    assert (usage_rows(run), run.warnings) == (BOTH_REPLIES, [])
    assert contexts(run)[1][-1].startswith("notes")


@each_log
def test_bad_lines_cost_only_themselves(tmp_path, records):
    data = lines(records[:2]) + b'{"type": "us\xff\n' + lines([{"type": "novelty"}, *records[2:]]) + b'{"half'
    (path := tmp_path / "log.jsonl").write_bytes(data)
    with pytest.warns(UserWarning, match=r"1 damaged line, 1 half-written last line, 1 record of .* \(novelty\)"):
        assert usage_rows(load(path)) == BOTH_REPLIES


def test_many_faulty_logs_share_one_warning_and_an_empty_log_has_none(tmp_path):
    for number in range(5):
        write(tmp_path / f"{number}.jsonl", [*claude_session(), {"type": "novelty"}, {"type": "ai-title"}])
    ClaudeRecords(FORK).save(tmp_path)
    with pytest.warns(UserWarning, match="4 more logs: skipped 5 records"):
        assert len(load(tmp_path).warnings) == 1


def test_a_format_that_is_not_understood_is_never_zero(tmp_path):
    path = claude_session().save(tmp_path)
    path.write_bytes(path.read_bytes().replace(b'"usage"', b'"spent"'))
    with pytest.warns(UserWarning, match="no usage was found"):
        assert usage_rows(load(path)) == [(None, None)] * 2
    write(path, [{"event": "reply"}] * 2)
    with pytest.raises(FootprintError, match="2 records of an unknown type"):
        load(tmp_path)
    with pytest.raises(FootprintError, match="not a session log"):
        load(write(tmp_path / "other.jsonl", [{"event": "reply"}]))


@pytest.mark.parametrize("limit", ["MAX_LINE_BYTES", "MAX_UNPACKED_BYTES", "MAX_BAD_LINES_IN_A_ROW"])
def test_reading_stops_at_a_limit(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(log_files, limit, 2000)
    (path := tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(lines(claude_session()) + b"x" * 3000 + b"\n" * 3000))
    extract = Extractor(path).update()
    assert (len(extract.calls), extract.damaged) == (2, True)
    assert "reading stopped" in extract.warning


def test_half_a_surrogate_pair_is_text(tmp_path):
    log = ClaudeRecords()
    log.user("Cut \ud83d")
    log.reply("msg_a", text("Done."), 100)
    assert contexts(load(log.save(tmp_path))) == [["Cut \ud83d"]]


@each_log
def test_a_log_that_grows_ends_as_one_read_at_once(tmp_path, records):
    def told(extract):
        return [(c.reply.usage, c.reply.parts, c.request.whole_history(), c.outcome) for c in extract.calls]

    path, rest = write(tmp_path / "log.jsonl", records[:1]), lines(records[1:])
    extractor = Extractor(path)
    for start in range(0, len(rest), 90):
        with path.open("ab") as file:
            file.write(rest[start : start + 90])
        extract = extractor.update()
    assert (told(extract), extract.warning) == (told(Extractor(path).update()), None)
    settled = list(extract.calls)
    assert extractor.update().calls == settled


def test_a_long_session_is_linear_and_pickles_without_its_text(tmp_path):
    log = ClaudeRecords()
    for number in range(1200):
        log.user("A private question.")
        log.reply(f"msg_{number}", text("A private answer."), 100 + number)
    stored = pickle.dumps(Extractor(log.save(tmp_path)).update())
    assert b"private" not in stored
    calls = pickle.loads(stored).calls
    assert sum(len(call.request.history) for call in calls) == len(calls[-1].request.whole_history()) == 2399


@pytest.mark.parametrize("records", [LOGS["claude"], LOGS["codex"]], ids=["by id", "by usage"])
def test_a_captures_copy_wins_and_gets_the_project(tmp_path, records):
    log = Extractor(write(tmp_path / "log.jsonl", records)).update()
    seen = replace(log.calls[1], project=None, logged=None, capture="run.flow")
    logged, captured = counted_once([log, Extract(tmp_path, "run.flow", [seen])])
    assert logged == log.calls[:1]
    assert [(call.capture, call.project) for call in captured] == [("run.flow", "/srv/app")]


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


@each_log
@given(data=st.data())
def test_a_value_of_any_other_type_raises_nothing(tmp_path, records, data):
    changed = json.loads(json.dumps(records))
    holder, key = data.draw(st.sampled_from(list(places_in(changed[1:]))))
    holder[key] = data.draw(st.sampled_from([None, True, -1, 1e300, "", "\ud83d", [], [[]], {}, [{}], {"a": 1}]))
    extract = Extractor(write(tmp_path / "log.jsonl", changed)).update()
    assert len(Session([extract]).steps) == len(extract.calls) >= 1
