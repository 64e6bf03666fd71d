"""Advice is true, priced as `whatif` and `requests` price it, and possible to follow."""

import json
import re

import pytest

from agent_footprint import load
from agent_footprint.phrases import dollars
from tests.support.billing import CLAUDE_CODE, START, Round, Script, billed, billed_capture, billed_flows, price_file
from tests.support.invoke import footprint
from tests.support.synthetic import PATHS, answer, ask, column, flow, output, prose, run_of, said, session, user

CODEX = {"user-agent": "codex"}
GEMINI, GEMINI_SHELL = "GeminiCLI/0.72.0", "run_shell_command"
TALK = [Round("go on", None)] * 6
CLAUDE = Script(TALK, tools=(), headers=CLAUDE_CODE)
COMPACTION_PROMPT = "Your task is to create a detailed summary of the conversation so far."
INDENTED = json.dumps({"rows": [{"id": n, "tags": ["a", "b"]} for n in range(60)]}, indent=2)


def only(run, kind):
    (found,) = (finding for finding in run._profile.found if finding.kind == kind)
    return found


def counted_rows(run, finding, name):
    table = getattr(run, finding.rows.table)
    return column(table.iloc[finding.rows.numbers(table)], name)


def kinds(run):
    return set(run.findings["kind"])


def pausing(*pauses, words=3):
    return [Round(prose(words), None, pause) for pause in pauses]


@pytest.mark.parametrize("name", ["Edit", "mcp__files__edit_file", "mcp__tracker__updateIssue", "Bash"])
def test_the_same_confirmation_or_command_result_is_no_repeat(tmp_path, name):
    rounds = [Round(prose(200), name, arguments={"command": "make", "n": n % 2}) for n in range(4)]
    assert "repeated_result" not in kinds(billed(tmp_path, CLAUDE.but(rounds=rounds + TALK)))


def test_a_file_that_is_read_twice_is_a_repeat_and_an_equal_one_is_not(tmp_path):
    reads = [Round(prose(300), "Read", arguments={"file_path": name}) for name in ("a", "b", "a")]
    run = billed(tmp_path, CLAUDE.but(rounds=reads + TALK))
    finding = only(run, "repeated_result")
    assert counted_rows(run, finding, "call_ordinal") == [3]
    assert "CLAUDE.md" in finding.remedy
    assert finding.saving.usd == pytest.approx(run.calls["tokens"][2] * (12 + 6 * 1) / 1e6)


@pytest.mark.parametrize("tool", ["Read", "mcp__docs__search"])
@pytest.mark.parametrize("between", [prose(400), "not found"], ids=["large", "small"])
def test_a_result_that_changed_and_changed_back_is_no_repeat(tmp_path, tool, between):
    texts = (prose(300), between, prose(300), prose(300))
    reads = [Round(text, tool, arguments={"file_path": "a"}) for text in texts]
    run = billed(tmp_path, CLAUDE.but(rounds=reads + TALK))
    assert counted_rows(run, only(run, "repeated_result"), "call_ordinal") == [4]


@pytest.mark.parametrize("in_sub_agent", [False, True])
@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("large_output", [prose(4000)]),
        ("repeated_result", [prose(500)] * 2),
        ("truncated_output", ["<persisted-output>\nOutput too large (50.1KB). Full output saved to: a.txt"]),
    ],
    ids=["large", "repeated", "cut"],
)
def test_a_line_for_the_memory_file_is_passed_on_to_sub_agents(tmp_path, kind, texts, in_sub_agent):
    headers = CLAUDE_CODE | {"x-claude-code-session-id": "one"}
    reading = [Round(text, "Read", arguments={"file_path": "a"}) for text in texts] + TALK
    main = CLAUDE.but(rounds=TALK if in_sub_agent else reading, headers=headers)
    sub_agent = CLAUDE.but(
        rounds=reading if in_sub_agent else TALK,
        prompt="help",
        start=START + 1,
        headers=headers | {"x-claude-code-agent-id": "a"},
    )
    _, line, reason = only(billed(tmp_path, main, sub_agent), kind).remedy.split("`")
    assert line.endswith("in the prompt of every sub-agent.") == in_sub_agent
    assert ("Explore and Plan do not read CLAUDE.md" in reason) == in_sub_agent


def test_a_cut_output_is_a_loss_and_no_saving(tmp_path):
    capture = billed_capture(tmp_path, Script([Round(f"{prose(500)}…7 tokens truncated…"), *TALK]))
    run = load(capture)
    assert column(run.findings, "kind") == ["truncated_output"]
    assert (column(run.findings, "wasted_tokens"), column(run.findings, "wasted_usd")) == ([None], [None])
    assert json.loads(footprint("report", capture, "--json").stdout)["wasted_tokens"] is None
    assert "lost on the way to the model" in footprint("report", capture).stdout


def test_an_hour_is_advised_where_it_pays_at_the_saving_of_whatif(tmp_path):
    script = CLAUDE.but(rounds=pausing(900, 5, 900, 7200))
    run = billed(tmp_path, script)
    finding = only(run, "cache_lifetime")
    assert '"promptCacheTtl": "1h"' in finding.remedy
    assert counted_rows(run, finding, "request_ordinal") == [2, 4]
    followed = billed(tmp_path, script.but(lifetime=3600))
    saved = run.requests["cost_usd"].sum() - followed.requests["cost_usd"].sum()
    assert finding.saving.usd == pytest.approx(saved) == run.whatif(cache_lifetime="1h").saved_usd
    assert counted_rows(run, only(run, "cache_break"), "request_ordinal") == [5]


def test_an_hour_that_does_not_pay_is_not_advised(tmp_path):
    run = billed(tmp_path, CLAUDE.but(rounds=pausing(900) + pausing(5, 5, words=3000)))
    assert kinds(run) == {"cache_break"}
    assert "does not pay" in only(run, "cache_break").message


def test_no_longer_lifetime_is_asked_for_when_it_is_already_an_hour(tmp_path):
    run = billed(tmp_path, CLAUDE.but(rounds=pausing(7200, 900, 7200), lifetime=3600))
    finding = only(run, "cache_break")
    assert kinds(run) == {"cache_break"}
    assert not any(word in finding.message + finding.remedy for word in ("lifetime", "1h", "Ttl"))
    assert finding.saving.usd == pytest.approx(run.requests["cache_break_usd"].sum())
    assert counted_rows(run, finding, "request_ordinal") == [2, 4]


def test_nor_when_the_client_has_been_set_to_an_hour_since(tmp_path):
    later = CLAUDE.but(prompt="later", start=START + 86_400, lifetime=3600)
    assert kinds(billed(tmp_path, CLAUDE.but(rounds=pausing(900, 900)), later)) == set()


def test_an_hour_is_advised_where_the_client_fell_back_to_five_minutes(tmp_path):
    script = CLAUDE.but(rounds=pausing(5, 5, 900, 900))
    flows = billed_flows(tmp_path, script.but(lifetime=3600))[:2] + billed_flows(tmp_path, script)[2:]
    finding = only(run_of(tmp_path, *flows), "cache_lifetime")
    assert "the latest have 5 minutes" in finding.message
    assert "2.1.243 or later" in finding.remedy


@pytest.mark.parametrize(
    ("lifetime", "pause", "basis"),
    [(300, 900, "lossless"), (300, 4000, "tradeoff"), (3600, 4000, "tradeoff"), (3600, 50_000, "tradeoff")],
)
def test_nobody_is_told_to_come_back_in_time_from_a_long_absence(tmp_path, lifetime, pause, basis):
    script = CLAUDE.but(rounds=pausing(pause) + pausing(5, 5, words=3000), lifetime=lifetime)
    finding = only(billed(tmp_path, script), "cache_break")
    assert finding.basis == basis
    assert ("Carry on" in finding.remedy, "/clear" in finding.remedy) == (basis == "lossless", basis == "tradeoff")


@pytest.mark.parametrize(("conversations", "expected"), [(9, set()), (10, {"cache_lifetime"})])
def test_five_minutes_are_advised_only_on_many_conversations(tmp_path, conversations, expected):
    hour = CLAUDE.but(rounds=TALK[:1], lifetime=3600)
    run = billed(tmp_path, *(hour.but(prompt=f"task {n}", start=START + 60 * n) for n in range(conversations)))
    assert kinds(run) == expected


def test_conversations_that_already_have_five_minutes_are_no_evidence_for_them(tmp_path):
    short = [CLAUDE.but(rounds=TALK[:1], prompt=f"task {n}", start=START + 60 * n) for n in range(10)]
    assert kinds(billed(tmp_path, *short, CLAUDE.but(lifetime=3600, system=prose(9000), start=START + 900))) == set()


def starting_from_the_cache(folder, script, tokens):
    """Its first request finds that many tokens in the cache, where another conversation left them."""
    flows = billed_flows(folder, script)
    reply = json.loads(flows[0].response.content)
    reply["usage"]["cache_read_input_tokens"] += tokens
    reply["usage"]["cache_creation_input_tokens"] -= tokens
    reply["usage"]["cache_creation"]["ephemeral_1h_input_tokens"] -= tokens
    flows[0].response.content = json.dumps(reply).encode()
    return flows


@pytest.mark.parametrize(("shared_tokens", "is_advised"), [(200, True), (2000, False)])
def test_five_minutes_must_pay_without_what_one_conversation_left_for_the_next(tmp_path, shared_tokens, is_advised):
    hour = CLAUDE.but(rounds=TALK[:1], lifetime=3600)
    scripts = [hour.but(prompt=f"task {n}", start=START + 1200 * n) for n in range(10)]
    flows = [each for script in scripts for each in starting_from_the_cache(tmp_path, script, shared_tokens)]
    run = run_of(tmp_path, *flows)
    assert ("cache_lifetime" in kinds(run)) == is_advised
    if is_advised:
        saved = run.requests["cost_usd"].sum()
        followed = (each for script in scripts for each in billed_flows(tmp_path, script.but(lifetime=300)))
        saved -= run_of(tmp_path, *followed).requests["cost_usd"].sum()
        assert only(run, "cache_lifetime").message.endswith(f"the saving would be {dollars(saved)}.")


@pytest.mark.parametrize(("earlier_client", "is_found"), [(CLAUDE_CODE, True), (CODEX, False)])
def test_two_clients_with_one_session_id_are_no_change_of_model(tmp_path, earlier_client, is_found):
    ids = {"x-claude-code-session-id": "one", "thread-id": "one"}
    earlier = Script(TALK, model="claude-haiku-4-5", system=prose(6000), headers=earlier_client | ids)
    later = Script(TALK, system=prose(6000), start=START + 60, headers=CLAUDE_CODE | ids)
    run = run_of(tmp_path, *billed_flows(tmp_path, earlier), billed_flows(tmp_path, later)[0])
    assert ("cache_break" in kinds(run)) == is_found


def test_dollars_rank_before_tokens(tmp_path):
    rounds = [Round(INDENTED), *pausing(7200, words=1), *TALK * 2]
    findings = billed(tmp_path, Script(rounds, lifetime=3600)).findings
    assert column(findings, "kind") == ["cache_break", "pretty_json"]
    assert findings["wasted_tokens"].is_monotonic_increasing


def test_without_a_price_cached_tokens_weigh_less(tmp_path):
    rounds = [Round(INDENTED), *pausing(7200, words=1), *TALK * 2]
    findings = billed(tmp_path, Script(rounds, lifetime=3600, model="my-own-model", system=prose(2000))).findings
    assert column(findings, "kind") == ["cache_break", "pretty_json"]
    assert findings["wasted_tokens"].is_monotonic_increasing
    assert findings["wasted_usd"].isna().all()


def test_the_headline_is_what_all_lossless_remedies_save_together(tmp_path):
    compact = json.dumps(json.loads(INDENTED), separators=(",", ":"))
    large = Round(prose(2000), "mcp__docs__fetch")
    before = Script([Round(INDENTED), large, *pausing(900), *TALK], headers=CODEX)
    after = before.but(rounds=[Round(compact), large, *pausing(5), *TALK])
    arguments = ("report", billed_capture(tmp_path, before), "--prices", price_file(tmp_path))
    summary = json.loads(footprint(*arguments, "--json").stdout)
    lossless = {each["kind"]: each["wasted_usd"] for each in summary["findings"] if each["basis"] == "lossless"}
    assert lossless.keys() == {"pretty_json", "cache_break"}
    saved = summary["totals"]["cost_usd"] - billed(tmp_path, after).requests["cost_usd"].sum()
    assert summary["wasted_usd"] == pytest.approx(saved, rel=0.005)
    assert summary["wasted_usd"] < 0.98 * sum(lossless.values())
    text = footprint(*arguments).stdout
    assert text.index("indented JSON") < text.index("Tradeoffs") < text.index("docs/fetch returned up to")


def test_a_large_output_saves_what_a_cap_saves(tmp_path):
    run = billed(tmp_path, Script([Round(prose(2000)), Round("ok"), *TALK, Round(prose(1500, 1))]))
    finding, capped = only(run, "large_output"), run.whatif(cap_output=2000)
    assert finding.saving[:2] == (capped.saved_tokens, pytest.approx(capped.saved_usd))
    assert (finding.basis, counted_rows(run, finding, "call_ordinal")) == ("tradeoff", [1, 3])
    assert "no longer see" in finding.message


@pytest.mark.parametrize(("name", "is_found"), [("Write", True), ("mcp__docs__save", True), ("ExitPlanMode", False)])
def test_large_arguments(tmp_path, name, is_found):
    rounds = [Round("ok", name), Round("ok", name, arguments={"content": prose(9000)}), *TALK]
    run = billed(tmp_path, CLAUDE.but(rounds=rounds))
    assert kinds(run) == ({"large_arguments"} if is_found else set())
    if is_found:
        finding = only(run, "large_arguments")
        assert counted_rows(run, finding, "call_ordinal") == [2]
        assert finding.saving.usd == pytest.approx(finding.saving.tokens / 7 * (12 + 6 * 1) / 1e6)


@pytest.mark.parametrize(("name", "expected"), [("Write", set()), ("mcp__docs__save", {"large_arguments"})])
def test_no_sub_agent_is_advised_that_would_cost_more_than_it_saves(tmp_path, name, expected):
    rounds = [Round("ok", name, arguments={"content": prose(3000)}), *TALK]
    assert kinds(billed(tmp_path, CLAUDE.but(rounds=rounds, system=prose(5000)))) == expected


def advised_number(finding):
    return int(re.search(r"(\d+)\W*`", finding.remedy)[1])


def test_a_limit_by_length_counts_the_outputs_that_it_cuts(tmp_path):
    dense, sparse = "1 " * 1500, " sparse" * 1200
    rounds = [Round(text, "Bash") for text in (prose(1500), dense, sparse, "ok")]
    run = billed(tmp_path, CLAUDE.but(rounds=rounds + TALK))
    finding, tokens = only(run, "large_output"), column(run.calls, "tokens")
    assert (tokens[1] > 2000 > tokens[2], len(dense) < advised_number(finding) < len(sparse)) == (True, True)
    assert counted_rows(run, finding, "call_ordinal") == [1, 3]
    assert "results of 2 calls" in finding.message
    assert f"above {advised_number(finding):,} bytes" in finding.remedy


@pytest.mark.parametrize(("agent", "name", "is_cut"), [("codex", "exec_command", True), (GEMINI, GEMINI_SHELL, False)])
def test_a_limit_counts_bytes_or_characters_as_its_client_does(tmp_path, agent, name, is_cut):
    accented = " éé" * 1600
    rounds = [Round(" word" * 9000, name), Round(accented, name), *TALK]
    run = billed(tmp_path, Script(rounds, tools=(name,), headers={"user-agent": agent}))
    assert (2 in counted_rows(run, only(run, "large_output"), "call_ordinal")) == is_cut


def test_a_limit_does_not_count_what_the_client_adds_to_an_output(tmp_path):
    header = f"Command: {'echo a; ' * 2000}\nWall time: 1 seconds\nOutput:\n"
    rounds = [Round(text, "exec_command") for text in (prose(4000), f"{header}{prose(100)}")]
    run = billed(tmp_path, Script(rounds + TALK, tools=(), headers=CODEX))
    assert counted_rows(run, only(run, "large_output"), "call_ordinal") == [1]


def test_a_limit_says_which_outputs_its_figure_leaves_out(tmp_path):
    rounds = [Round(prose(4000, seed), name) for seed, name in enumerate(("exec_command", "mcp__docs__search"))]
    findings = billed(tmp_path, Script(rounds + TALK, headers=CODEX)).findings.set_index("subject")
    assert "also cuts 1 result of your servers" in findings.message["exec_command"]
    assert "tool_output_token_limit" not in findings.remedy["search"]


@pytest.mark.parametrize(
    ("agent", "names", "setting"),
    [
        ("codex", ("exec_command", "mcp__a__get", "wait_agent", "mcp__b__get"), "tool_output_token_limit"),
        ("codex", ("mcp__a__get", "mcp__b__get"), "tool_output_token_limit"),
        (GEMINI, ("mcp_a_get", GEMINI_SHELL, "mcp_b_get"), "truncateToolOutputThreshold"),
        ("opencode/1.19.5", ("a_get", "bash", "webfetch"), "max_bytes"),
    ],
)
def test_one_limit_on_outputs_is_advised_once(tmp_path, agent, names, setting):
    rounds = [Round(f"{'long' * n}1 " * 5000, name) for n, name in enumerate(names)]
    run = billed(tmp_path, Script(rounds + TALK, tools=names, headers={"user-agent": agent}))
    remedies = run.findings.query("kind == 'large_output'").remedy
    assert len(remedies) > 1
    assert sum(setting in remedy for remedy in remedies) == 1


def test_the_largest_text_is_not_given_the_requests_of_another(tmp_path):
    def reading(words):
        return Round(" a" * words, "Read", arguments={"file_path": str(words)})

    run = billed(tmp_path, CLAUDE.but(rounds=[reading(6000), *TALK, reading(9000)]))
    early, late = column(run.calls, "tokens")
    finding = only(run, "large_output")
    assert f"up to {late:,} tokens, and one of {early:,} was carried for 8 requests." in finding.message
    assert "2,000 tokens at most" in finding.remedy


@pytest.mark.parametrize("tool", ["Bash", None])
def test_a_pause_within_a_call_is_not_blamed_on_the_user_alone(tmp_path, tool):
    finding = only(billed(tmp_path, CLAUDE.but(rounds=[Round("ok", tool, 4000)], lifetime=3600)), "cache_break")
    assert ("within a tool call" in finding.message, "background" in finding.remedy) == (bool(tool), bool(tool))


def test_a_pause_after_an_interrupted_call_is_the_users(tmp_path):
    class Interrupted(Script):
        def requests(self):
            first, (at, body) = super().requests()
            body["messages"].append({"role": "user", "content": "Try another way."})
            return [first, (at, body)]

    script = Interrupted([Round("Interrupted", "Bash", 4000)], tools=(), lifetime=3600, headers=CLAUDE_CODE)
    assert "within a tool call" not in only(billed(tmp_path, script), "cache_break").message


@pytest.mark.parametrize(("headers", "setting"), [(CLAUDE_CODE, "MCP_CONNECTION_NONBLOCKING"), (CODEX, "required")])
def test_a_server_that_connects_late_gets_the_setting_that_waits_for_it(tmp_path, headers, setting):
    run = billed(tmp_path, CLAUDE.but(tools=("Bash",), late_tools=("mcp__late__a",), headers=headers))
    assert setting in only(run, "cache_break").remedy


def test_waiting_for_a_server_may_lose_what_another_conversation_had_left(tmp_path):
    script = CLAUDE.but(tools=("Bash",), late_tools=("mcp__late__a",), lifetime=3600)
    assert "until then" not in only(billed(tmp_path, script), "cache_break").message
    finding = only(run_of(tmp_path, *starting_from_the_cache(tmp_path, script, 1000)), "cache_break")
    lost, usd = finding.saving[:2]
    assert finding.message.endswith(f"until then the saving is {dollars(usd * (lost - 1000) / lost)}.")


@pytest.mark.parametrize(("pause", "words"), [(310, "just over 5 minutes"), (370, "a pause of 6 minutes")])
def test_a_pause_is_given_to_the_nearest_minute(tmp_path, pause, words):
    run = billed(tmp_path, CLAUDE.but(rounds=pausing(pause) + pausing(5, 5, words=3000)))
    assert words in only(run, "cache_break").message


@pytest.mark.parametrize("has_sub_agent", [False, True])
def test_a_lifetime_says_where_whatif_counts_more(tmp_path, has_sub_agent):
    headers = CLAUDE_CODE | {"x-claude-code-session-id": "one"}
    scripts = [CLAUDE.but(rounds=pausing(900, 900), headers=headers)]
    if has_sub_agent:
        scripts.append(CLAUDE.but(prompt="help", start=START + 1, headers=headers | {"x-claude-code-agent-id": "a"}))
    run = billed(tmp_path, *scripts)
    finding = only(run, "cache_lifetime")
    agrees = finding.saving.usd == pytest.approx(run.whatif(cache_lifetime="1h").saved_usd)
    assert ("leaves out the sub-agents" in finding.message, agrees) == (has_sub_agent, not has_sub_agent)


@pytest.mark.parametrize(("other", "is_found"), [("exec_command", False), ("get_weather", True)])
def test_an_unknown_coding_agents_tools_are_not_the_users_to_shorten(tmp_path, other, is_found):
    tools = [{"type": "function", "name": name, "description": prose(900)} for name in ("spawn_agent", other)]
    assert ("heavy_definition" in kinds(run_of(tmp_path, flow(ask(user("go"), tools=tools), answer())))) is is_found


@pytest.mark.parametrize(("tool", "is_found"), [(None, True), ("Bash", False)])
def test_a_summary_is_advised_after_a_pause_only_where_the_user_can_ask_for_one(tmp_path, tool, is_found):
    rounds = [Round(" a" * 60_000, None), Round("Continue", tool, 7200), *TALK * 6]
    assert ("stale_context" in kinds(billed(tmp_path, CLAUDE.but(rounds=rounds, lifetime=3600)))) is is_found


class Compacting(Script):
    """Its last request holds a summary in place of the history."""

    def requests(self):
        *turns, (at, body) = super().requests()
        asking = body | {"messages": [*body["messages"][:-1], user(COMPACTION_PROMPT)]}
        return [*turns, (at, asking), (at + 5, body | {"messages": [user("So far: nothing.")]})]


@pytest.mark.parametrize("kind", [Script, Compacting])
def test_a_smaller_context_would_put_off_the_clients_own_compaction(tmp_path, kind):
    rounds = [Round(" a" * 110_000), *pausing(7200), *TALK * 3]
    run = billed(tmp_path, kind(rounds, lifetime=3600, headers=CLAUDE_CODE | {"x-claude-code-session-id": "one"}))
    said_by = [only(run, "large_output").message, " ".join(run.whatif(cap_output=2000).assumptions)]
    assert ["would come later" in words for words in said_by] == [kind is Compacting] * 2
    assert ("stale_context" in kinds(run)) == (kind is Script)


def test_a_long_context_says_where_compacting_or_clearing_would_have_paid(tmp_path):
    rounds = [Round(" a" * 110_000, None), *TALK, *pausing(7200, words=12), *TALK * 2]
    run = billed(tmp_path, CLAUDE.but(rounds=rounds, lifetime=3600))
    long, stale = only(run, "long_context"), only(run, "stale_context")
    assert (long.basis, stale.basis) == ("tradeoff", "tradeoff")
    assert "(at request 2)" in long.message
    assert '"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "133000"' in long.remedy
    assert counted_rows(run, long, "request_ordinal") == list(range(2, 22))
    assert long.saving.usd == pytest.approx(run.whatif(compact_at=100_000).saved_usd)

    size = column(run.requests, "reported_input_tokens")
    assert ("/compact" in stale.remedy, counted_rows(run, stale, "request_ordinal")) == (True, [9])
    # The request for the summary costs what the cold one did. The summary is then said and written, and twelve
    # more requests read it in place of the history.
    summary, history = 8000, size[8] - size[0]
    saved = (history - summary) * 12 * 1 - summary * (50 + 20) - size[0] * 1
    assert stale.saving.usd == pytest.approx(saved / 1e6, rel=0.001)


@pytest.mark.parametrize(("agent", "ordinal"), [("codex", 2), (GEMINI, 5), ("opencode/1.19.5", 5)])
def test_some_clients_compact_only_in_front_of_a_message(tmp_path, agent, ordinal):
    rounds = [Round(" a" * 110_000), Round("ok"), Round("ok"), *TALK * 3]
    run = billed(tmp_path, Script(rounds, headers={"user-agent": agent}))
    assert f"(at request {ordinal})" in only(run, "long_context").message


def test_a_context_that_ends_soon_after_it_grew_is_not_worth_a_summary(tmp_path):
    assert billed(tmp_path, CLAUDE.but(rounds=[Round(" a" * 110_000, None), *TALK[:2]])).findings.empty


def test_a_miss_that_the_user_cannot_mend_is_no_finding(tmp_path):
    run = billed(tmp_path, CLAUDE.but(misses=(2,)))
    assert column(run.requests, "cache_break")[2] == "provider"
    assert run.findings.empty


@pytest.mark.parametrize(
    ("late", "expected"), [(("mcp__late__a", "ListMcpResourcesTool"), True), (("Monitor",), False)]
)
def test_only_a_servers_tools_are_the_users_to_keep_stable(tmp_path, late, expected):
    run = billed(tmp_path, CLAUDE.but(tools=("Bash",), late_tools=late))
    assert ("cache_break" in kinds(run)) is expected


@pytest.mark.parametrize(("settings", "expected"), [({}, {"cache_break"}), ({"prompt_cache_key": "k"}, set())])
def test_a_cache_key_is_advised_only_where_none_is_sent(tmp_path, settings, expected):
    history = [user(prose(1500)), said("ok"), user("on")]
    first = flow(ask(history[0], **settings), answer(usage=3000, cached=2048))
    assert kinds(run_of(tmp_path, first, flow(ask(*history, **settings), answer(usage=3020)))) == expected


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("[SUGGESTION MODE: guess]", {"side_requests"}),
        ("You are a security monitor for autonomous AI coding agents", set()),
    ],
)
def test_only_side_requests_that_the_setting_stops_are_counted(tmp_path, prompt, expected):
    body = {"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [user(f"{prompt} {prose(2000)}")]}
    assert kinds(run_of(tmp_path, flow(body, {}, path=PATHS["anthropic"], headers=CLAUDE_CODE))) == expected


@pytest.mark.parametrize(("call_id", "expected"), [("call_probe0001", set()), ("call_1", {"large_output"})])
def test_a_probes_own_listing_is_no_subject(tmp_path, call_id, expected):
    listing = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": "text(ALL_TOOLS)"}
    history = [user("go"), listing, output(call_id, prose(3000)) | {"type": "custom_tool_call_output"}]
    flows = [flow(ask(*history, *[said("ok"), user("on")] * n), answer(), headers=CODEX) for n in range(6)]
    assert kinds(run_of(tmp_path, *flows)) == expected


def test_structured_content_is_named_only_to_a_server_that_sends_it(tmp_path):
    compact = json.dumps(json.loads(INDENTED), separators=(",", ":"))
    run = run_of(tmp_path, *session([("mcp__docs__search", f"{compact}\n{compact}")], idle_turns=1))
    assert "content" not in only(run, "duplicate_representation").remedy.lower()
