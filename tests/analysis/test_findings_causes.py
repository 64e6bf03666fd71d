"""A finding blames only what its remedy would have changed."""

import json
from dataclasses import dataclass, field

import pytest

from agent_footprint import load
from tests.analysis.test_findings import BLOB
from tests.analysis.test_findings_advice import CLAUDE, CODEX, INDENTED, TALK, counted_rows, kinds, only, pausing
from tests.support.billing import CLAUDE_CODE, MODEL, START, Round, Script, billed, billed_flows
from tests.support.session_logs import ClaudeRecords, text
from tests.support.synthetic import answer, ask, column, flow, output, prose, run_of, said, user

IN_SESSION = CLAUDE_CODE | {"x-claude-code-session-id": "one"}
LONG_WORK = pausing(5, 5, words=3000)  # after which an hour's lifetime does not pay


@dataclass(frozen=True)
class Changing(Script):
    """From its third request on, it has other settings."""

    later: dict = field(default_factory=dict)

    def _body(self, messages, number):
        return super()._body(messages, number) | (self.later if number >= 2 else {})


def changed_after(folder, pause, headers=IN_SESSION, **later):
    """The small provider knows one model only, so it is told to miss."""
    rounds = [*pausing(5, pause), *LONG_WORK]
    script = Changing(rounds, system=f"2026-01-01 {prose(2000)}", misses=(2,), headers=headers, later=later)
    return run_of(folder, *billed_flows(folder, script))


CHANGES = {
    "model": {"model": "claude-opus-4-6"},
    "timestamp": {"system": f"2026-01-02 {prose(2000)}"},
    "tool_removed": {"tools": []},
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_change_after_the_cache_expired_costs_nothing_more(tmp_path, cause):
    at_once, later, next_day = (changed_after(tmp_path, pause, **CHANGES[cause]) for pause in (5, 900, 50_000))
    assert [column(run.requests, "cache_break")[2] for run in (at_once, later, next_day)] == [cause, *["expired"] * 2]
    assert "cache_break" not in kinds(later)  # to carry on in time would have met the change
    assert later.whatif(cache_lifetime="1h").requests["after_cached_tokens"][2] == 0
    assert only(next_day, "cache_break").basis == "tradeoff"


def test_a_change_of_model_is_no_plain_waste(tmp_path):
    finding = only(changed_after(tmp_path, 5, **CHANGES["model"]), "cache_break")
    assert (finding.basis, "whatif --model" in finding.message) == ("tradeoff", True)


@pytest.mark.parametrize(("headers", "is_found"), [({}, True), (CLAUDE_CODE, False)])
def test_a_clients_own_date_is_not_the_users_to_move(tmp_path, headers, is_found):
    assert ("cache_break" in kinds(changed_after(tmp_path, 5, headers, **CHANGES["timestamp"]))) == is_found


def test_nobody_can_carry_on_while_a_sub_agent_works(tmp_path):
    run = billed(tmp_path, CLAUDE.but(rounds=[Round("ok", "Agent", 480), *pausing(480), *LONG_WORK * 2]))
    finding = only(run, "cache_break")
    assert counted_rows(run, finding, "request_ordinal") == [3]
    assert "leaves out 1 other pause" in finding.message


@pytest.mark.parametrize(("reply_seconds", "is_found"), [(10, True), (400, False)])
def test_nor_while_the_model_replies(tmp_path, reply_seconds, is_found):
    flows = billed_flows(tmp_path, CLAUDE.but(rounds=[Round("ok", "Write", 401), *LONG_WORK]))
    flows[0].response.timestamp_end = START + reply_seconds
    assert ("cache_break" in kinds(run_of(tmp_path, *flows))) == is_found


@pytest.mark.parametrize(("status", "words"), [(401, "log in again"), (429, "rate limit"), (529, "answers again")])
def test_the_status_in_a_log_decides_the_remedy_for_failures(tmp_path, status, words):
    log = ClaudeRecords()
    log.user(prose(3000))
    log.reply("msg_a", text("Done."), 7000)
    log.user("Go on.")
    for _ in range(3):
        log.add("system", subtype="api_error", error={"status": status})
    finding = only(load(log.save(tmp_path)), "retry_storm")
    assert (f"({status})" in finding.message, words in finding.remedy) == (True, True)


def test_a_sub_agent_is_not_advised_for_what_one_wrote(tmp_path):
    writing = [Round("ok", "Write", arguments={"content": prose(9000)}), *TALK]
    sub_agent = CLAUDE.but(rounds=writing, prompt="help", headers=IN_SESSION | {"x-claude-code-agent-id": "a"})
    assert kinds(billed(tmp_path, CLAUDE.but(headers=IN_SESSION, start=START - 1), sub_agent)) == set()


@pytest.mark.parametrize(("key", "expected"), [("image", {"base64_text"}), ("nextPageToken", set())])
def test_a_cursor_has_to_be_passed_back_whole(tmp_path, key, expected):
    assert kinds(billed(tmp_path, Script([Round(json.dumps({key: BLOB})), *TALK]))) == expected


@pytest.mark.parametrize(
    ("tool", "expected"), [("search", {"pretty_json"}), ("read_text_file", set()), ("getFileContents", set())]
)
def test_a_server_shows_a_file_as_it_is(tmp_path, tool, expected):
    reading = Round(INDENTED, f"mcp__files__{tool}", arguments={"path": "package.json"})
    assert kinds(billed(tmp_path, Script([reading, *TALK], tools=(reading.tool,)))) == expected


def test_dollars_that_cover_only_some_requests_say_so(tmp_path):
    priced = Script([Round(prose(3000)), *TALK], model=MODEL)
    assert "no price" not in only(billed(tmp_path, priced), "large_output").message
    finding = only(billed(tmp_path, priced, priced.but(model="my-own-model", prompt="other")), "large_output")
    assert finding.message.endswith("The dollars leave out 7 requests with no price.")


@pytest.mark.parametrize(("first_parent", "summaries"), [("not in the file", 1), (None, 19)])
def test_a_log_that_starts_midway_holds_history_that_a_summary_replaces(tmp_path, first_parent, summaries):
    log = ClaudeRecords()
    log.last = first_parent
    for number in range(20):
        log.user("Go on.")
        log.reply(f"msg_{number}", text("Done."), 150_000 + 10 * number)
    result = load(log.save(tmp_path)).whatif(compact_at=100_000)
    assert result.after.requests - result.before.requests == summaries
    assert any("35,000 of the unseen" in each for each in result.assumptions) == bool(first_parent)


@pytest.mark.parametrize("first_parent", ["not in the file", None])
def test_a_log_that_starts_midway_may_lack_the_use_of_a_skill(tmp_path, first_parent):
    log = ClaudeRecords()
    log.last = first_parent
    entries = "".join(f"- {name}: {prose(600)}\n" for name in ("pdf", "maps"))
    log.add("attachment", attachment={"type": "skill_listing", "content": entries})
    for number in range(12):
        log.user("Go on.")
        log.reply(f"msg_{number}", text("Done."), 20_000 + 10 * number)
    assert ("large_skill_list" in kinds(load(log.save(tmp_path)))) == (first_parent is None)


def test_a_fork_holds_history_that_a_summary_replaces(tmp_path):
    histories = ([user("go"), said("ok"), *[user("on")] * n] for n in range(1, 6))
    run = run_of(tmp_path, *(flow(ask(*history), answer(usage=150_000 + len(history))) for history in histories))
    assert column(run.whatif(compact_at=100_000).requests, "after_input_tokens")[-1] == pytest.approx(43_000, abs=50)


@pytest.mark.parametrize(
    ("tool", "arguments", "is_found"),
    [
        ("Bash", {"command": "cd app && sed -n '1,90p' a.py | head -50"}, True),
        ("Bash", {"command": "sed -i s/a/b/ a.py"}, False),
        ("Bash", {"command": "cat a.py && pytest"}, False),
        ("Bash", {"command": "cat a.py\npytest"}, False),
        ("Read", {"file_path": "tasks/b1.output"}, False),
    ],
)
def test_only_a_file_that_is_known_to_be_unchanged_is_read_in_vain(tmp_path, tool, arguments, is_found):
    run = billed(tmp_path, CLAUDE.but(rounds=[Round(prose(400), tool, arguments=arguments)] * 2 + TALK))
    assert ("repeated_result" in kinds(run)) == is_found


def after_script(folder, script, result):
    asked = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": script}
    history = [user("go"), asked, output("c", result) | {"type": "custom_tool_call_output"}]
    asks = (ask(*history, *[said("ok"), user("on")] * n) for n in range(6))
    return run_of(folder, *(flow(each, answer(), headers=CODEX) for each in asks))


def test_a_script_may_be_what_indents_a_result(tmp_path):
    finding = only(after_script(tmp_path, "tools.mcp__docs__search()", INDENTED), "pretty_json")
    assert ("in the script" in finding.remedy, "`\\u` escapes" in finding.remedy) == (True, True)
    assert kinds(after_script(tmp_path, "tools.mcp__files__read_text_file()", INDENTED)) == set()


def test_a_script_that_calls_several_tools_is_nobodys_to_change(tmp_path):
    run = after_script(tmp_path, "tools.mcp__docs__search(); tools.exec_command()", INDENTED * 5)
    assert kinds(run) == {"large_output"}
    assert only(run, "large_output").remedy.startswith("In ~/.codex/config.toml, set `tool_output_token_limit")


@pytest.mark.parametrize("conversations", [2, 3])
def test_a_lifetime_from_few_conversations_asks_for_a_wider_report(tmp_path, conversations):
    scripts = (CLAUDE.but(rounds=pausing(900, 900), prompt=f"task {n}") for n in range(conversations))
    assert ("more conversations" in only(billed(tmp_path, *scripts), "cache_lifetime").message) == (conversations < 3)
