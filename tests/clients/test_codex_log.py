"""Codex's logs, and the traps in them."""

import gzip

import pytest

from agent_footprint import load
from agent_footprint.session.extracts import Extractor
from tests.support.session_logs import FORK, SESSION, CodexRecords, codex_session, contexts, usage_rows


def replaying_child(parent):
    """A sub-agent of an older version: its parent's records under new times, and then its own."""
    child = CodexRecords(FORK, 100, forked_from_id=SESSION, parent_thread_id=SESSION)
    for record in parent:
        child.add(record["type"], **record["payload"])
    child.total = parent.total
    child.say("user", "Go on.")
    child.say("assistant", "Gone on.")
    child.count(300)
    return child


def test_a_repeated_count_and_a_reply_in_both_kinds_of_record_count_once(tmp_path):
    log = codex_session()
    log.say("user", "More.")
    log.count(200, moves=False)
    log.call("call_b")
    log.usage_record("resp_b", 300)
    log.output("call_b", "ok")
    log.count(300)
    run = load(log.save(tmp_path))
    assert usage_rows(run) == [(100, 5), (200, 5), (300, 5)]
    assert contexts(run)[1] == ["Be brief.", "List the files.", "{}", "notes.txt"]
    assert run.requests.context_window.tolist() == [258_400] * 3


def test_replayed_counts_stay_the_parents(tmp_path):
    parent = codex_session()
    parent_path, child_path = parent.save(tmp_path, "archived_sessions"), replaying_child(parent).save(tmp_path)
    run = load(parent_path)  # it brings its sub-agent
    assert usage_rows(run) == [(100, 5), (200, 5), (300, 5)]
    assert run.requests.parent_conversation.fillna("").tolist() == ["", "", SESSION]
    assert run.calls.conversation.tolist() == [SESSION]
    assert usage_rows(load(child_path)) == [(300, 5)]
    assert parent_path in Extractor(child_path).update().depends_on


def test_without_the_parents_log_replayed_counts_count_once_with_a_warning(tmp_path):
    child = replaying_child(codex_session())
    child.save(tmp_path)
    with pytest.warns(UserWarning, match="origin's log is gone"):
        assert usage_rows(load(tmp_path)) == [(100, 5), (200, 5), (300, 5)]


def test_two_sessions_with_the_same_figures_both_count(tmp_path):
    codex_session().save(tmp_path)
    codex_session(thread=FORK, second=100).save(tmp_path)
    assert len(load(tmp_path).requests) == 4


def test_a_compressed_copy_in_the_archive_counts_once(tmp_path):
    codex_session().save(tmp_path)
    archived = codex_session().save(tmp_path, "archived_sessions")
    archived.with_suffix(".jsonl.gz").write_bytes(gzip.compress(archived.read_bytes()))
    archived.unlink()
    assert usage_rows(load(tmp_path)) == usage_rows(load(archived.parent)) == [(100, 5), (200, 5)]


def test_a_fork_that_points_into_its_origin_has_that_history(tmp_path):
    origin = codex_session()
    fork = CodexRecords(FORK, 100, history_base={"thread_id": SESSION, "end_ordinal_exclusive": len(origin)})
    origin.say("user", "After the fork.")
    origin.save(tmp_path)
    fork.say("user", "Branch off.")
    fork.say("assistant", "Branched.")
    fork.usage_record("resp_c", 300)
    assert contexts(load(fork.save(tmp_path)))[0][-3:] == ["notes.txt", "One file.", "Branch off."]
    assert load(tmp_path).calls.conversation.tolist() == [SESSION]


def test_a_sub_agents_marked_inheritance_is_context_only(tmp_path):
    child = codex_session(thread=FORK, parent_thread_id=SESSION, subagent_history_start_ordinal=8)
    child.say("assistant", "Mine.")
    child.count(300)
    run = load(child.save(tmp_path))
    assert usage_rows(run) == [(300, 5)]
    assert contexts(run)[0][-1] == "One file."


@pytest.mark.parametrize("way", ["on the server", "by the client", "with no usage"])
def test_a_compaction_replaces_the_history(tmp_path, way):
    log = codex_session()
    if way == "on the server":
        log.usage_record("resp_c", 250)
    elif way == "by the client":
        log.say("assistant", "In short.")
        log.count(250)
    summary = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "The summary."}]}
    log.add("compacted", message="So far: In short." if way == "by the client" else "", replacement_history=[summary])
    log.say("assistant", "Going on.")
    log.count(50)
    run = load(log.save(tmp_path))
    assert run.requests.kind.tolist() == ["turn", "turn", "compaction", "turn"]
    assert usage_rows(run)[2:] == [(None, None) if way == "with no usage" else (250, 5), (50, 5)]
    assert contexts(run)[3] == ["Be brief.", "The summary."]


def test_an_interrupted_turn_that_was_rolled_back_leaves_the_context(tmp_path):
    log = codex_session()
    log.say("user", "Wrong turn.")
    log.say("assistant", "Starting")
    log.add("event_msg", type="turn_aborted")
    log.add("event_msg", type="thread_rolled_back", num_turns=1)
    log.say("user", "Right turn.")
    log.say("assistant", "Done.")
    log.count(300)
    run = load(log.save(tmp_path))
    assert run.requests.outcome.tolist() == ["completed", "completed", "cancelled", "completed"]
    assert contexts(run)[3][-2:] == ["One file.", "Right turn."]


def test_early_versions_wrote_the_count_before_the_reply(tmp_path):
    log = CodexRecords()
    log.say("user", "Go.")
    log.count(100)
    log.call("call_a")
    log.output("call_a", "ok")
    log.count(200)
    log.say("assistant", "Done.")
    run = load(log.save(tmp_path))
    assert usage_rows(run) == [(100, 5), (200, 5)]
    assert [len(step.reply.parts) for step in run._profile.steps] == [1, 1]


def test_a_script_has_the_calls_that_it_really_made_and_the_size_before_the_cut(tmp_path):
    log = CodexRecords()
    log.say("user", "Go.")
    log.add("response_item", type="custom_tool_call", name="exec", call_id="call_a", input="tools[name]()")
    log.add("event_msg", type="item_completed", item={"type": "McpToolCall", "server": "my-db", "tool": "query"})
    log.add("response_item", type="custom_tool_call_output", call_id="call_a", output="ab…1000 tokens truncated…cd")
    log.count(100)
    log.say("assistant", "Done.")
    log.count(200)
    calls = load(log.save(tmp_path)).calls
    assert calls[["detail", "uncut_bytes"]].values.tolist() == [["mcp__my_db__query", 4004]]


@pytest.mark.parametrize(("logged", "sent"), [(6000, 4800 + len("…300 tokens truncated…".encode())), (4830, 4830)])
def test_an_output_that_was_logged_before_its_cut_has_the_size_that_was_sent(tmp_path, logged, sent):
    log = CodexRecords()
    log.add("turn_context", truncation_policy={"mode": "tokens", "limit": 1000})
    log.say("user", "Go.")
    log.call("call_a")
    log.output("call_a", "x" * logged)
    log.count(100)
    log.say("assistant", "Done.")
    log.count(200)
    run = load(log.save(tmp_path))
    assert len(run.text(run.calls.iloc[0]).encode()) == sent


def test_a_forks_opening_count_is_its_origins_even_without_that_log(tmp_path):
    fork = CodexRecords(FORK, forked_from_id=SESSION, history_base={"thread_id": SESSION, "end_ordinal_exclusive": 8})
    fork.total = (300, 10)
    fork.say("user", "Branch off.")
    fork.count(200, moves=False)
    fork.say("assistant", "Branched.")
    fork.count(250)
    assert usage_rows(load(fork.save(tmp_path))) == [(250, 5)]


def test_an_item_of_an_unknown_type_is_counted_in_a_warning(tmp_path):
    log = codex_session()
    log.add("response_item", type="ghost_snapshot")
    log.add("response_item", type="novelty")
    with pytest.warns(UserWarning, match=r"1 record of an unknown type or shape \(novelty\)"):
        load(log.save(tmp_path))
