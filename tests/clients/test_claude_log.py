"""Claude Code's logs, and the traps in them."""

import hashlib
import json

import pytest

from agent_footprint import load
from tests.support.session_logs import (
    FORK,
    SESSION,
    ClaudeRecords,
    claude_session,
    contexts,
    iso,
    text,
    tool_use,
    usage_rows,
    write,
)


def test_a_reply_in_several_records_counts_once_with_its_largest_output(tmp_path):
    log = ClaudeRecords()
    log.user("Go.")
    log.reply("msg_a", text("Two calls."), 100, output=1)
    first = log.reply("msg_a", tool_use("toolu_a", "ls"), 100, output=1)
    log.result("toolu_a", "one")
    second = log.reply("msg_a", tool_use("toolu_b", "pwd"), 100, output=40, parentUuid=first)
    log.result("toolu_b", "two", parentUuid=second)
    log.reply("msg_b", text("Done."), 200)
    run = load(log.save(tmp_path))
    assert usage_rows(run) == [(100, 40), (200, 5)]
    assert contexts(run)[1] == ["Go.", "Two calls.", '{"command":"ls"}', '{"command":"pwd"}', "one", "two"]
    assert run.requests.wire_bytes.isna().all()


@pytest.mark.parametrize("has_request_ids", [True, False])
def test_a_gateway_that_reuses_one_id_loses_no_reply(tmp_path, has_request_ids):
    for session, second in ((SESSION, 0), (FORK, 100)):
        log = ClaudeRecords(session, second)
        log.user("Go.")
        for step, tokens in enumerate((100, 200, 300)):
            fields = {"requestId": f"req_{second}_{step}"} if has_request_ids else {}
            log.reply("msg_same", text("Next."), tokens, **fields)
            log.reply("msg_same", tool_use("call_0"), tokens, **fields)
            log.result("call_0", "ok")
        log.save(tmp_path)
    assert usage_rows(load(tmp_path)) == [(100, 5), (200, 5), (300, 5)] * 2


def test_a_fork_leaves_the_calls_that_it_copied_with_the_original(tmp_path):
    claude_session().save(tmp_path)
    fork = claude_session(session=FORK)
    fork.user("Again.")
    fork.reply("msg_c", text("Still one."), 300)
    alone = load(fork.save(tmp_path))
    run = load(tmp_path)
    assert run.requests.conversation.tolist() == [SESSION, SESSION, FORK]
    assert run.calls.conversation.tolist() == [SESSION]
    assert contexts(run)[2] == contexts(alone)[2] != []


def test_a_rewind_keeps_what_was_paid_and_drops_it_from_the_context(tmp_path):
    log = claude_session()
    branch = log.last
    log.user("Wrong turn.")
    log.reply("msg_c", text("Lost."), 300)
    log.user("Right turn.", parentUuid=branch)
    log.reply("msg_d", text("Found."), 301)
    run = load(log.save(tmp_path))
    assert len(run.requests) == 4
    assert contexts(run)[3][-2:] == ["One file.", "Right turn."]


@pytest.mark.parametrize("own_log", [None, f"{SESSION}/subagents/agent-a1.jsonl", "agent-a1.jsonl"])
def test_a_sub_agent_counts_once_wherever_it_is_written(tmp_path, own_log):
    child = ClaudeRecords(second=50, agentId="a1", isSidechain=True)
    child.user("Look around.")
    child.reply("msg_child", tool_use("toolu_child"), 70, output=1, requestId="req_child")
    log = claude_session()
    for record in child:
        nested = {
            name: record[name] for name in ("type", "message", "uuid", "timestamp", "requestId") if name in record
        }
        log.add("progress", data={"type": "agent_progress", "agentId": "a1", "message": nested})
    path = log.save(tmp_path)
    if own_log:
        child[1]["message"]["usage"]["output_tokens"] = 30
        write(path.parent / own_log, child)
    run = load(path)
    assert usage_rows(run) == [(100, 5), (200, 5), (70, 30 if own_log else 1)]
    assert run.requests.iloc[2][["conversation", "parent_conversation"]].tolist() == [f"{SESSION}/a1", SESSION]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_compaction_has_its_usage_where_a_side_file_has_it(tmp_path, is_recorded):
    log = claude_session()
    side = ClaudeRecords(second=4, agentId="model-calls")
    sent = {"model": "claude-opus-4-6", "from": {"runs": [{"last": log.last}]}}
    side.add("attachment", attachment={"type": "model_call", "source": "compact", "sent": sent})
    side.user("Sum it up.")
    side.add("attachment", attachment={"came": {"usage": {"input_tokens": 250, "output_tokens": 60}}})
    log.seconds = iter(range(10, 20))
    log.add("system", subtype="compact_boundary", parentUuid=None)
    log.user("The summary.", isCompactSummary=True)
    log.reply("msg_c", text("Going on."), 50)
    path = log.save(tmp_path)
    if is_recorded:
        write(path.parent / SESSION / "subagents/model-calls/calls.jsonl.record", side)
    run = load(path)
    assert run.requests.kind.tolist() == ["turn", "turn", "compaction", "turn"]
    assert usage_rows(run)[2] == ((250, 60) if is_recorded else (None, None))
    assert contexts(run)[3] == ["The summary."]


def test_a_failed_request_has_a_row_and_the_clients_own_words_have_none(tmp_path):
    log = ClaudeRecords()
    log.user("Go.")
    log.add("system", subtype="api_error", error={"status": 503})
    log.reply("local", text("Overloaded"), 10, model="<synthetic>", isApiErrorMessage=True)
    log.reply("msg_a", text("Done."), 100)
    run = load(log.save(tmp_path))
    assert run.requests.outcome.tolist() == ["error", "completed"]
    assert contexts(run) == [["Go."], ["Go."]]


@pytest.mark.parametrize("has_blob", [True, False])
def test_whole_requests_give_the_system_prompt_the_tools_and_the_messages_as_sent(tmp_path, has_blob):
    def name(message):
        return hashlib.sha256(json.dumps(message, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    def request(request_id, second, **history):
        params = {"model": "claude-opus-4-6"}
        return {
            "type": "api-request",
            "id": request_id,
            "timestamp": iso(second),
            "shapeHash": "s",
            "params": params,
        } | history

    prompt, call, result, answer = claude_session()
    sent = {"role": "user", "content": [text("A reminder."), text("List the files.")]}
    shape = {"system": [text("Be brief.")], "tools": [{"name": "Bash", "description": "Runs.", "input_schema": {}}]}
    tail = [name({"role": "assistant", "content": call["message"]["content"]}), name(result["message"])]
    records = [
        prompt,
        {"type": "api-request-shape", "shapeHash": "s", "shape": shape},
        {"type": "api-request-blob", "hash": name(sent) if has_blob else "another", "message": sent},
        request("r1", 0, keep=0, tail=[name(sent)]),
        call | {"requestRef": "r1"},
        result,
        request("r2", 2, base="r1", keep=1, tail=tail),
        answer | {"requestRef": "r2"},
    ]
    run = load(write(tmp_path / "session.jsonl", records))
    opening = ["Runs.", "Be brief.", "A reminder."] if has_blob else ["Runs.", "Be brief."]
    assert contexts(run)[1] == [*opening, "List the files.", '{"command":"ls"}', "notes.txt"]
    first, second = run._profile.steps
    assert first.request.tools is second.request.tools
    assert second.is_whole == has_blob


def test_the_size_before_a_cut_is_known(tmp_path):
    log = claude_session()
    log.reply("msg_c", tool_use("toolu_c"), 300)
    log.result("toolu_c", "<persisted-output>\nOutput too large", toolUseResult={"persistedOutputSize": 90_000})
    log.reply("msg_d", text("Large."), 400)
    assert load(log.save(tmp_path)).calls.uncut_bytes.fillna(-1).tolist() == [-1, 90_000]
