"""Advice to remove a tool, a server or a skill is safe, and rests on evidence."""

import json

import pytest

from agent_footprint import load
from tests.support import session_logs
from tests.support.synthetic import answer, ask, call, column, flow, prose, run_of, session, tool, user, write

CLAUDE, CODEX, OPENCODE = ({"user-agent": name} for name in ("claude-cli/2", "codex", "opencode/1"))


def offering(offered, called=("Read",), turns=10, headers=CLAUDE, prompt="go"):
    tools = [tool(name, prose(120)) for name in offered]
    results = [(name, "ok") for name in called]
    return session(results, tools=tools, idle_turns=turns - len(called) - 1, headers=headers, prompt=prompt)


def removals(run):
    return run.findings[run.findings.kind.str.match("unused|large_skill_list")]


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (CLAUDE, ["Bash", "Edit", "Write", "Glob", "Grep", "Agent", "Skill", "ToolSearch", "NewerThanOurList"]),
        (CODEX, ["exec_command", "write_stdin", "apply_patch", "shell"]),
        (OPENCODE, ["bash", "edit", "write", "glob", "grep"]),
        ({}, ["bash", "attempt_completion"]),
        ({}, ["execute_command", "write_to_file"]),
    ],
)
def test_a_core_tool_is_never_advised_away(tmp_path, headers, names):
    assert removals(run_of(tmp_path, *offering(names, turns=30, headers=headers))).empty


def test_optional_built_in_tools_are_named_with_their_setting_and_priced_like_whatif(tmp_path):
    run = run_of(tmp_path, *offering(["Bash", "Workflow", "Monitor"]))
    (finding,) = removals(run).itertuples()
    assert (finding.kind, finding.basis) == ("unused_built_in", "lossless")
    assert "in 10 requests of 1 conversation: Workflow" in finding.message
    assert "Check that your other work" in finding.message
    assert '`{"permissions": {"deny": ["Monitor", "Workflow"]}}` to ~/.claude/settings.json' in finding.remedy
    assert finding.wasted_tokens == run.whatif(without=["Workflow", "Monitor"]).saved_tokens


@pytest.mark.parametrize("called", ["CronList", "Agent"])
def test_tools_that_work_with_one_in_use_stay(tmp_path, called):
    idle = {"CronList": "CronCreate", "Agent": "SendMessage"}[called]
    assert removals(run_of(tmp_path, *offering([idle, called], [called]))).empty
    assert column(removals(run_of(tmp_path, *offering([idle]))), "subject") == [idle]


@pytest.mark.parametrize("name", ["Workflow", "mcp__idle__a", "mcp__shop__idle"])
@pytest.mark.parametrize(
    ("turns", "words", "bases"),
    [(4, 1, []), (5, 1, ["tradeoff"]), (9, 1, ["tradeoff"]), (9, 2000, []), (10, 2000, ["lossless"])],
)
def test_a_few_requests_are_evidence_only_for_a_tradeoff_with_much_at_stake(tmp_path, name, turns, words, bases):
    run = run_of(tmp_path, *offering([name], ["mcp__shop__buy"], turns=turns, prompt=prose(words)))
    assert column(removals(run), "basis") == bases
    assert all(("too little" in message) == (turns < 10) for message in removals(run).message)


def in_threads(*offers, turns=10, headers=()):
    """A conversation of Codex for each list of tools."""
    threads = ((names, CODEX | {"thread-id": f"thread-{n}"} | dict(headers)) for n, names in enumerate(offers))
    return [
        each
        for names, thread in threads
        for each in offering(names, ["mcp__shop__buy"], turns, thread, prompt=thread["thread-id"])
    ]


@pytest.mark.parametrize(("usual", "rare"), [("get_goal", "spawn_agent"), ("mcp__shop__a", "mcp__shop__b")])
def test_a_tool_is_not_credited_with_the_evidence_for_another(tmp_path, usual, rare):
    (alone,) = removals(run_of(tmp_path, *in_threads([usual], [usual], [usual]))).message
    assert "in 30 requests of 3 conversations" in alone
    assert "Check" not in alone
    (both,) = removals(run_of(tmp_path, *in_threads([usual], [usual], [usual, rare]))).message
    assert "in 10 to 30 requests of 1 to 3 conversations" in both
    assert "Check that your other work" in both


def test_a_tool_that_was_offered_briefly_does_not_go_with_the_others(tmp_path):
    brief = offering(["mcp__shop__new"], ["mcp__shop__buy"], 5, CODEX | {"thread-id": "brief"})
    run = run_of(tmp_path, *in_threads(["mcp__shop__a"], turns=40), *brief)
    assert removals(run)[["subject", "basis"]].values.tolist() == [["a", "lossless"]]


def test_a_few_short_conversations_are_little_of_a_users_work(tmp_path):
    (message,) = removals(run_of(tmp_path, *in_threads(*[["get_goal"]] * 5, turns=2))).message
    assert "in 10 requests of 5 conversations" in message
    assert "Check that your other work" in message


def test_sub_agents_are_no_evidence_of_other_work(tmp_path):
    children = in_threads(*[["get_goal"]] * 3, headers={"x-codex-parent-thread-id": "main"})
    run = run_of(tmp_path, *offering(["get_goal"], headers=CODEX | {"thread-id": "main"}), *children)
    assert run.requests.conversation.nunique() == 4
    (message,) = removals(run).message
    assert "in 40 requests of 1 conversation:" in message
    assert "Check that your other work" in message


def test_a_call_in_a_conversation_that_is_filtered_out_still_counts(tmp_path):
    idle = offering(["mcp__shop__buy"], headers=CODEX | {"thread-id": "idle"})
    busy = offering(["mcp__shop__buy"], ["mcp__shop__buy"], headers=CODEX | {"thread-id": "busy"}, prompt="buy")
    assert len(removals(run_of(tmp_path, *idle))) == 1
    assert removals(load(write(tmp_path / "both.flow", idle + busy), conversation="idle")).empty


def test_a_server_is_said_to_be_offered_in_every_request_that_held_it(tmp_path):
    turns = offering(["mcp__idle__a"], headers=CODEX)
    (message,) = removals(run_of(tmp_path, *turns)).message
    assert "was offered in 10 requests of 1 conversation, and never called" in message

    marked = CODEX | {"x-codex-turn-metadata": json.dumps({"request_kind": "compaction"})}
    run = run_of(tmp_path, *turns, offering(["mcp__idle__a"], turns=11, headers=marked)[-1])
    assert column(run.requests, "kind") == [*["turn"] * 10, "compaction"]
    (message,) = removals(run).message
    assert "was offered in 10 requests of 1 conversation (and in 1 more, not counted as evidence)" in message


def test_a_server_whose_resources_may_have_been_read_stays(tmp_path):
    run = run_of(tmp_path, *offering(["mcp__wiki__a"], ["read_mcp_resource"], headers=CODEX))
    assert "unused_server" not in set(run.findings.kind)


def claude_log(path, *calls):
    records = session_logs.ClaudeRecords()
    records.user("go")
    names = [f"mcp__mail__tool_number_{n}" for n in range(40)]
    records.add("attachment", attachment={"type": "deferred_tools_delta", "addedLines": names})
    for n, name in enumerate([*calls, *["Bash"] * 10]):
        records.reply(f"reply-{n}", session_logs.tool_use(f"call-{n}") | {"name": name}, 1000 + 100 * n)
        records.result(f"call-{n}", "ok")
    return load(session_logs.write(path, records))


def test_a_log_gives_advice_only_on_what_it_shows(tmp_path):
    run = claude_log(tmp_path / "log.jsonl")
    (finding,) = removals(run).itertuples()
    assert (finding.kind, finding.subject) == ("unused_server", "mail")
    names = run.instructions.set_index("name").carried_tokens["deferred tools of mail"]
    assert run.whatif(without="mail").saved_tokens == finding.wasted_tokens > 0.9 * names


@pytest.mark.parametrize("name", ["mcp__mail__tool_number_1", "Agent"])
def test_a_server_stays_if_it_was_called_or_a_sub_agents_log_is_missing(tmp_path, name):
    assert removals(claude_log(tmp_path / "log.jsonl", name)).empty


def skill_findings(tmp_path, listing, headers, first_call):
    flows = [flow(ask(user("go"), instructions=listing), answer(first_call), headers=headers)]
    flows += [
        flow(ask(user("go"), *[user("more")] * n, instructions=listing), answer(), headers=headers)
        for n in range(1, 11)
    ]
    return removals(run_of(tmp_path, *flows))


@pytest.mark.parametrize("listed_as", ["pdf", "office:pdf", "Portable Documents"])
def test_a_skill_whose_file_was_read_stays(tmp_path, listed_as):
    folders = {listed_as: "pdf", "maps": "maps"}
    entries = "".join(f"- {name}: {prose(600)} (file: /skills/{folders[name]}/SKILL.md)\n" for name in folders)
    read = call("c", "exec_command", json.dumps({"cmd": "cat /skills/pdf/SKILL.md"}))
    (finding,) = skill_findings(
        tmp_path, f"<skills_instructions>\n{entries}</skills_instructions>", CODEX, read
    ).itertuples()
    assert finding.basis == "tradeoff"
    assert finding.remedy.endswith('for each of `name = "maps"`.')


@pytest.mark.parametrize("name", ["pdf", "Portable Documents"])
def test_a_skill_that_the_user_started_stays_whatever_the_filter(tmp_path, name):
    entries = "".join(f"- {each}: {prose(600)} (file: /skills/a/SKILL.md)\n" for each in (name, "maps"))
    listing = f"<skills_instructions>\n{entries}</skills_instructions>"
    started = ask(user(f"<skill>\n<name>{name}</name>\nDo it.\n</skill>"), instructions=listing)
    flows = [flow(started, answer(), headers=CODEX | {"thread-id": "used"})]
    for n in range(1, 12):
        idle = ask(*[user("more")] * n, instructions=listing)
        flows.append(flow(idle, answer(), headers=CODEX | {"thread-id": "idle"}))
    (remedy,) = removals(load(write(tmp_path / "both.flow", flows), conversation="idle")).remedy
    assert remedy.endswith('for each of `name = "maps"`.')


def test_a_skill_is_not_credited_with_the_evidence_for_another(tmp_path):
    flows = []
    for n, names in enumerate([["pdf"], ["pdf"], ["pdf", "maps"]]):
        entries = "".join(f"- {name}: {prose(600)} (file: /skills/{name}/SKILL.md)\n" for name in names)
        listing = f"<skills_instructions>\n{entries}</skills_instructions>"
        flows += session([], idle_turns=9, headers=CODEX | {"thread-id": f"thread-{n}"}, instructions=listing)
    (message,) = removals(run_of(tmp_path, *flows)).message
    assert "in 10 to 30 requests of 1 to 3 conversations" in message
    assert "Check that your other work" in message


@pytest.mark.parametrize(("more", "hidden"), [("", ["maps"]), ("- cut-to-its-name\n", [])])
def test_only_skills_that_claude_can_hide_and_only_where_that_frees_room(tmp_path, more, hidden):
    entries = "".join(f"- {name}: {prose(400)}\n" for name in ("pdf", "maps", "plugin:skill"))
    listing = f"The following skills are available for use with the Skill tool:\n\n{more}{entries}"
    found = skill_findings(tmp_path, listing, CLAUDE, call("c", "Skill", '{"skill":"pdf"}'))
    assert [name for remedy in found.remedy for name in json.loads(remedy.split("`")[1])["skillOverrides"]] == hidden


@pytest.mark.parametrize(("name", "is_plugins"), [("atlas:maps", True), ("maps", False)])
def test_a_skill_is_not_called_the_largest_where_a_plugins_is_larger(tmp_path, name, is_plugins):
    listing = "The following skills are available for use with the Skill tool:\n\n"
    listing += f"- pdf: {prose(200)}\n- {name}: {prose(1000)}\n"
    (message,) = skill_findings(tmp_path, listing, CLAUDE, call("c", "Read", "{}")).message
    assert "largest" not in message
    assert ("only with the whole plugin" in message) == is_plugins


@pytest.mark.parametrize(("words", "turns", "is_found"), [(2000, 5, True), (2000, 4, False), (750, 5, False)])
def test_a_large_memory_file_is_a_tradeoff(tmp_path, words, turns, is_found):
    prompt = f"# AGENTS.md instructions for /srv/app\n\n{prose(words)}"
    run = run_of(tmp_path, *offering([], turns=turns, headers=CODEX, prompt=prompt))
    expected = [["large_memory", "tradeoff", "/srv/app/AGENTS.md", (run.instructions.tokens[0] - 2000) * turns]]
    assert run.findings[["kind", "basis", "subject", "wasted_tokens"]].values.tolist() == (expected if is_found else [])
