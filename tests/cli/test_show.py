"""`footprint show`, and the text behind a request's row."""

import re
from datetime import datetime

import pytest

from agent_footprint import load
from tests.support.invoke import footprint
from tests.support.session_logs import claude_session
from tests.support.synthetic import PATHS, answer, ask, call, flow, output, said, session, tool, user, write

RESULT = 'line "one"\n\tline é two'
HOSTILE = "\x1b]0;t\x07\x1b[2J[red]x[/red]\r\u202e\ud83d"


@pytest.fixture
def capture(tmp_path):
    flows = session(
        [("mcp__docs__find", RESULT), ("fetch", HOSTILE)], tools=[tool("mcp__docs__find", "Finds\nthings.")]
    )
    return write(tmp_path / "run.flow", flows)


def rules(text):
    return re.findall(r"(?m)^── (.*?) ─+ ~([\d,]+) tokens?$", text)


def test_a_request_is_its_parts_in_order_with_tokens_that_add_up(capture):
    shown = footprint("show", capture, "--request", "2").stdout
    assert [title for title, _ in rules(shown)] == [
        "1  tool_definitions docs/find",
        "2  user",
        "3  tool_calls docs/find · call 1",
        "4  tool_outputs docs/find · call 1",
    ]
    assert f"\n{RESULT}\n" in shown
    assert "\nFinds\nthings.\n" in shown
    [rest] = re.findall(r"\n\nThe estimate also has ([+-]\d+) tokens", shown)
    assert (
        sum(int(tokens) for _, tokens in rules(shown)) + int(rest)
        == load(capture).requests["estimated_input_tokens"][1]
    )


@pytest.mark.parametrize("what", [(), ("--call", "2"), ("--diff",)])
def test_text_is_safe_for_a_terminal(capture, what):
    shown = footprint("show", capture, *what).stdout
    assert r"\x1b]0;t\x07\x1b[2J[red]x[/red]\r\u202e\ud83d" in shown
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", shown)


def test_a_call_and_a_tool(capture):
    shown = footprint("show", capture, "--call", "1").stdout
    assert [title for title, _ in rules(shown)] == ["arguments", "tool_outputs docs/find · call 1 · first in request 2"]
    assert '{"n": 1}' in shown and RESULT in shown
    for name in ("find", "docs/find", "mcp__docs__find"):
        assert 'Finds\nthings.\n{\n  "type": "object"\n}' in footprint("show", capture, "--tool", name).stdout


def test_a_diff_of_a_request_that_only_adds(capture):
    shown = footprint("show", capture, "--request", "2", "--diff").stdout
    assert "starts with all of request 1" in shown
    assert [title for title, _ in rules(shown)] == [
        "added: tool_calls docs/find · call 1",
        "added: tool_outputs docs/find · call 1",
    ]
    assert "No earlier request" in footprint("show", capture, "--request", "1", "--diff").stdout


def test_a_diff_names_the_characters_that_broke_the_cache(tmp_path):
    def at(time, *items):
        return flow(ask(user("go"), *items, instructions=f"Be brief.\nIt is {time} now.\nBe kind."), answer(said("ok")))

    path = write(tmp_path / "run.flow", [at("10:41"), at("10:42", said("ok"), user("on"))])
    shown = footprint("show", path, "--diff").stdout
    assert "Cache break (timestamp)" in shown
    assert "\n\nThe first difference is in instructions, after 20 characters" in shown
    assert "\n-It is 10:41 now.\n+It is 10:42 now.\n" in shown
    assert [title.split(" · ")[0] for title, _ in rules(shown)] == [
        "changed: instructions",
        "added: assistant",
        "added: user",
    ]


def test_inherited_parts_are_shown_and_marked(tmp_path):
    flows = [flow(ask(user("go")), answer(call("a"), id="r1")), flow(ask(output("a", "x"), previous_response_id="r1"))]
    shown = footprint("show", write(tmp_path / "run.flow", flows)).stdout
    assert ["held by the server" in title for title, _ in rules(shown)] == [True, True, False]


def test_each_request_has_its_own_billing_block_and_no_unloaded_tool(tmp_path):
    def claude(nonce):
        system = [{"type": "text", "text": f"x-anthropic-billing-header: cch={nonce};"}]
        tools = [{"name": "later", "description": "Never loaded.", "input_schema": {}, "defer_loading": True}]
        return flow(
            {"model": "claude", "system": system, "tools": tools, "messages": [user("go")]}, path=PATHS["anthropic"]
        )

    run = load(path := write(tmp_path / "run.flow", [claude("aaaaa"), claude("bbbbb")]))
    texts = [run.text(row) for row in run.requests.itertuples()]
    assert texts == [f"x-anthropic-billing-header: cch={nonce};\ngo" for nonce in ("aaaaa", "bbbbb")]
    assert "deferred" in footprint("show", path, "--tool", "later").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--request", "9"], "no request 9: conversation-1 has 3 requests"),
        (["--call", "9"], "no call 9: conversation-1 has 2 calls"),
        (["--tool", "fnd"], "did you mean 'find'?"),
        (["--conversation", "x"], "conversation-1 (3 requests)"),
        (["--client", "codex"], "codex"),
        (["--call", "1", "--diff"], "give only one"),
    ],
)
def test_what_is_not_there_is_named(capture, arguments, message):
    result = footprint("show", capture, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_several_conversations_need_a_choice(tmp_path):
    flows = [
        flow(ask(user(f"in {name}")), headers={"user-agent": "codex", "thread-id": name}) for name in ("ab1", "cd2")
    ]
    path = write(tmp_path / "run.flow", flows)
    assert "--conversation:\n  cd2 (1 request)\n  ab1 (1 request)" in footprint("show", path).stderr
    assert "in cd2" in footprint("show", path, "--conversation", "cd").stdout


def test_a_log_says_what_it_omits(tmp_path, capture):
    assert "the log omits: system prompt, tool definitions" in footprint("show", claude_session().save(tmp_path)).stdout
    assert "omits" not in footprint("show", capture).stdout


def test_an_output_after_the_chosen_period_is_shown(tmp_path):
    flows = session([("find", RESULT)])
    until = datetime.fromtimestamp(flows[1].request.timestamp_start).isoformat()
    assert RESULT in footprint("show", write(tmp_path / "run.flow", flows), "--call", "1", "--until", until).stdout


def test_the_text_of_a_conversation_is_its_last_turn(capture):
    run = load(capture)
    assert run.text(run.conversations.iloc[0]) == run.text(run.requests.iloc[-1]) != run.text(run.requests.iloc[0])
