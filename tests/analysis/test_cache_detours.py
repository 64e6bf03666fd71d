"""Failed requests, branches and edits, none of which may add a cache break or hide one."""

import pytest

from tests.analysis.test_cache import claude, talk
from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, prose, run_of, said, tool, user

TOOLS = [tool("a")]
SETUP = {"tools": TOOLS, "instructions": prose(2500)}
FIRST = ask(user("go"), **SETUP)
SECOND = ask(user("go"), said("ok"), user("on"), **SETUP)
SUMMARISE = "Your task is to create a detailed summary of the conversation so far, paying close attention to requests."
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def refused(messages, at):
    body = {"model": "claude-sonnet-4-6", "messages": messages}
    headers = {"x-claude-code-session-id": "s"}
    return flow(body, OVERLOADED, status=529, path=PATHS["anthropic"], at=1.79e9 + at, headers=headers)


def test_a_refused_request_and_its_retry_are_one_break(tmp_path):
    changed = SECOND | {"tools": [*TOOLS, tool("new")]}
    requests = run_of(
        tmp_path,
        flow(FIRST, answer(said("ok"), usage=5100)),
        flow(changed, {"error": {"message": "Rate limit"}}, status=429),
        flow(changed, answer(usage=5150)),
    ).requests
    assert column(requests, "cache_break") == [None, None, "tool_added"]
    assert column(requests, "cache_break_tokens") == [None, None, 5100]


def test_a_request_with_no_reply_does_not_hide_an_expiry(tmp_path):
    requests = run_of(
        tmp_path,
        flow(FIRST, answer(said("ok"), usage=5100), at=1.79e9),
        flow(SECOND, None, error="Client disconnected.", at=1.79e9 + 4000),
        flow(SECOND, answer(usage=5150), at=1.79e9 + 4001),
    ).requests
    assert column(requests, "cache_break") == [None, None, "expired"]


def test_a_compaction_that_failed_is_not_blamed(tmp_path):
    requests = run_of(
        tmp_path,
        claude(3, 6000, 0, 6000, at=0),
        refused([*talk(3), {"role": "assistant", "content": "ok"}, user(SUMMARISE)], at=1),
        claude(4, 6700, 0, 6700, at=2, tool_choice={"type": "none"}),
    ).requests
    assert column(requests, "kind") == ["turn", "compaction", "turn"]
    assert column(requests, "cache_break") == [None, None, "setting_changed"]


def test_a_turn_that_failed_after_a_compaction_does_not_hide_it(tmp_path):
    summary = [user("This session is being continued. " + prose(900))]
    asking = [*talk(3), {"role": "assistant", "content": "ok"}, user(SUMMARISE)]
    requests = run_of(
        tmp_path,
        claude(3, 6000, 0, 6000, at=0),
        claude(0, 6050, 6000, 50, at=1, messages=asking),
        refused(summary, at=2),
        claude(0, 2000, 0, 2000, at=3, messages=summary),
    ).requests
    assert column(requests, "cache_break") == [None, None, None, "compaction"]


def test_text_that_replaces_the_last_message_is_not_lost_cache(tmp_path):
    start, same_thread = (user("doc"), said("ok")), {"x-claude-code-session-id": "s"}
    requests = run_of(
        tmp_path,
        flow(ask(*start, user(prose(3000, 1)), **SETUP), answer(usage=11100), headers=same_thread),
        flow(ask(*start, user(prose(3010, 2)), **SETUP), answer(usage=11120, cached=4992), headers=same_thread),
    ).requests
    assert column(requests, "cache_break_tokens")[1] < 200


def test_each_branch_of_a_chain_is_compared_with_the_request_that_it_continues(tmp_path):
    flows = [flow(ask(user(prose(2500)), tools=TOOLS), answer(said("ok"), id="root", usage=5120))]
    for turn in range(3):
        for branch in "ab":
            continues = f"{branch}{turn - 1}" if turn else "root"
            request = ask(user(branch + prose(1000, turn)), tools=TOOLS, previous_response_id=continues)
            cached = 5120 + 2048 * turn
            flows.append(flow(request, answer(said(branch), id=f"{branch}{turn}", usage=cached + 2048, cached=cached)))

    requests = run_of(tmp_path, *flows).requests

    assert set(column(requests, "cache_break")) == {None}
    assert column(requests, "expected_cached_tokens") == column(requests, "cached_input_tokens")


def test_an_explicit_gemini_cache_has_no_breaks(tmp_path):
    flows, history = [], []
    for turn in range(3):
        history += [{"role": "user", "parts": [{"text": prose(1000, turn)}]}]
        said_now = {"role": "model", "parts": [{"text": f"answer {turn}"}]}
        usage = {"promptTokenCount": 22000 + 2000 * turn, "cachedContentTokenCount": 20000}
        reply = {"candidates": [{"content": said_now, "finishReason": "STOP"}], "usageMetadata": usage}
        request = {"cachedContent": "cachedContents/a", "contents": history}
        flows.append(flow(request, reply, path="/v1beta/models/gemini-2.5-flash:generateContent"))
        history += [said_now]

    requests = run_of(tmp_path, *flows).requests

    assert column(requests, "request_ordinal") == [1, 2, 3]
    assert set(column(requests, "cache_break") + column(requests, "expected_cached_tokens")) == {None}


def test_an_output_that_overflows_a_chain_is_measured(tmp_path):
    overflow = {"error": {"message": "Your input exceeds the context window", "code": "context_length_exceeded"}}
    run = run_of(
        tmp_path,
        flow(ask(user("go"), tools=TOOLS), answer(call("c"), id="first")),
        flow(ask(output("c", prose(9000)), tools=TOOLS, previous_response_id="first"), overflow, status=400),
    )
    assert run.calls["tokens"][0] > 9000


def test_a_failed_reply_adds_nothing_to_a_stored_conversation(tmp_path):
    def turn(number, reply):
        return flow(ask(user(prose(500, number)), tools=TOOLS, conversation="conv_1"), reply)

    failed = {"id": "resp_f", "object": "response", "status": "failed", "error": {"message": "no"}, "output": []}
    first, last = turn(0, answer(said("ok"))), answer(said("done"))
    with_failure = run_of(tmp_path, first, turn(1, failed), turn(2, last)).requests["estimated_input_tokens"]
    without = run_of(tmp_path, first, turn(2, last)).requests["estimated_input_tokens"]

    assert with_failure.iloc[-1] == without.iloc[-1]


@pytest.mark.parametrize(("cached", "expected"), [(1024, ("expired", 7976)), (8960, (None, None))])
def test_a_request_that_searched_the_web_shows_the_least_that_it_lost(tmp_path, cached, expected):
    history = [user(prose(1500)), said("ok"), user("on")]
    search = {"type": "web_search_call", "id": "w", "action": {"type": "search"}}
    first = flow(ask(history[0]), answer(usage=9000), at=1_790_000_000)
    second = flow(ask(*history), answer(search, usage=30_000, cached=cached), at=1_790_005_000)
    requests = run_of(tmp_path, first, second).requests
    assert column(requests, "reported_context_tokens") == [9000, None]
    assert (column(requests, "cache_break")[1], column(requests, "cache_break_tokens")[1]) == expected
