"""What the server holds, drops or hides, against the same conversation sent whole."""

import pytest
from pandas.testing import assert_frame_equal

from agent_footprint.model import ModelCall, Reply, Request
from agent_footprint.session.tracker import Tracker
from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, prose, run_of, said, tool, user

TOOLS = [{"name": f"mcp__{name}__find", "description": prose(400), "input_schema": {}} for name in ("used", "idle")]
SESSION = {"user-agent": "claude-cli/2", "x-claude-code-session-id": "s"}
HIDDEN = "server-side state that is not in the capture"


def system(number, *, whole=True):
    billing = {"type": "text", "text": f"x-anthropic-billing-header: cch={number:05};"}
    return [billing, {"type": "text", "text": prose(300)}] if whole else [billing]


def use(number, name="mcp__used__find"):
    return {"type": "tool_use", "id": f"t{number}", "name": name, "input": {"page": number}}


def result(number):
    return user([{"type": "tool_result", "tool_use_id": f"t{number}", "content": prose(500, number)}])


def history(calls):
    rounds = ([{"role": "assistant", "content": [use(n)]}, result(n)] for n in range(1, calls + 1))
    return [user("go"), *(message for messages in rounds for message in messages)]


def claude(number, messages, *, model="claude-haiku-4-5", status=200, reply=(), headers=SESSION, **fields):
    """Request `number`, which is answered with call `number`."""
    message = {"id": f"m{number}", "type": "message", "content": [use(number)], **dict(reply)}
    response = message if status == 200 else {"type": "error", "error": {"message": "no such thread"}}
    body = {"model": model, "messages": messages, **fields}
    return flow(body, response, path=PATHS["anthropic"], status=status, headers=headers)


def whole(number, **fields):
    return claude(number, history(number - 1), tools=TOOLS, system=system(number), **fields)


def threaded(number, *, lean=True, **fields):
    """`lean` leaves the tools and the system prompt to the server."""
    if number == 1:
        return whole(1, thread={"type": "create"}, **fields)
    thread = {"type": "continue", "previous_message_id": f"m{number - 1}"}
    preamble = {"system": system(number, whole=not lean)} | ({} if lean else {"tools": TOOLS})
    return claude(number, [result(number - 1)], thread=thread, **preamble, **fields)


@pytest.mark.parametrize("headers", [SESSION, {}], ids=["session id", "no id"])
@pytest.mark.parametrize("lean", [True, False])
def test_a_thread_reads_like_whole_histories(tmp_path, lean, headers):
    thread = run_of(tmp_path, *(threaded(n, lean=lean, headers=headers) for n in range(1, 6)))
    control = run_of(tmp_path, *(whole(n, headers=headers) for n in range(1, 6)))
    same = ["conversation", "request_ordinal", "kind", "estimated_input_tokens", "prefix_share", "cache_break"]
    assert_frame_equal(thread.requests[same], control.requests[same])
    assert_frame_equal(*(run.calls.drop(columns=["capture", "carried_bytes"]) for run in (thread, control)))
    assert_frame_equal(thread.tools, control.tools)
    assert_frame_equal(thread.findings, control.findings)
    assert column(thread.requests, "previous_response_id") == [False, True, True, True, True]
    assert column(thread.calls, "requests_carried") == [4, 3, 2, 1, 0]
    assert thread.calls["carried_bytes"][0] == thread.calls["serialized_bytes"][0]
    assert thread.text(thread.requests.iloc[3]) == control.text(control.requests.iloc[3])


def test_a_fresh_start_after_a_400_is_the_same_conversation_and_no_break(tmp_path):
    flows = [threaded(1), threaded(2), threaded(3, status=400), whole(3, thread={"type": "create"}), threaded(4)]
    run = run_of(tmp_path, *flows)
    assert column(run.requests, "request_ordinal") == [1, 2, 3, 4, 5]
    assert column(run.requests, "cache_break") == [None] * 5
    assert column(run.requests, "prefix_share") == [None, 1, None, 1, 1]
    assert column(run.calls, "requests_carried") == [3, 2, 1, 0]
    assert run.warnings == []


@pytest.mark.parametrize("lean", [True, False])
def test_a_missing_start_is_said_and_gives_no_break_or_finding(tmp_path, lean):
    later = [threaded(3, lean=lean), threaded(4, lean=False), threaded(5, lean=lean)]
    run = run_of(tmp_path, *later, whole(6, thread={"type": "create"}), threaded(7))
    assert [HIDDEN in (problem or "") for problem in column(run.requests, "problem")] == [True] * 3 + [False] * 2
    assert HIDDEN in run.warnings[0]
    assert column(run.requests, "cache_break") == [None] * 5
    assert not run.findings.kind.str.startswith(("unused", "cache")).any()
    assert "unused_server" in set(run_of(tmp_path, *map(threaded, range(1, 6))).findings["kind"])


def test_a_lost_link_in_a_chain_is_no_break(tmp_path):
    run = run_of(tmp_path, threaded(1), threaded(2), threaded(4), threaded(5))
    assert column(run.requests, "cache_break") == [None] * 4
    assert column(run.requests, "prefix_share") == [None, 1, None, 1]


def test_a_chain_through_an_unreadable_request_has_a_gap(tmp_path):
    run = run_of(tmp_path, flow(b"{", answer(id="r1")), flow(ask(user("on"), previous_response_id="r1"), answer()))
    assert HIDDEN in run.requests["problem"][1]


def test_a_branch_from_an_earlier_reply_leaves_out_what_came_after_it(tmp_path):
    def chained(text, after, reply_id):
        return flow(ask(user(text), previous_response_id=after), answer(said(f"re {text}"), id=reply_id))

    run = run_of(
        tmp_path, chained("a", None, "1"), chained("b", "1", "2"), chained("c", "1", "3"), chained("d", "2", "4")
    )
    assert [run.text(row).split("\n")[::2] for row in run.requests.itertuples()] == [
        list(texts) for texts in ("a", "ab", "ac", "abd")
    ]


def test_inherited_parts_are_measured_again_for_another_model(tmp_path):
    chain = [threaded(1), threaded(2), threaded(3, model="claude-opus-4-8")]
    control = run_of(tmp_path, whole(3, model="claude-opus-4-8"))
    estimates = column(run_of(tmp_path, *chain).requests, "estimated_input_tokens")
    assert estimates[2] == control.requests["estimated_input_tokens"][0]


def test_references_stand_for_the_items_of_earlier_replies(tmp_path):
    items = [said(prose(500)) | {"id": "msg_a"}, call("c1") | {"id": "fc_a"}]
    references = [{"type": "item_reference", "id": "msg_a"}, {"id": "fc_a"}]
    first, rest = flow(ask(user("go")), answer(*items)), [output("c1", "found")]
    run = run_of(tmp_path, first, flow(ask(user("go"), *references, *rest), answer()))
    control = run_of(tmp_path, first, flow(ask(user("go"), *items, *rest), answer()))
    same = ["conversation", "request_ordinal", "estimated_input_tokens", "cache_break", "problem"]
    assert_frame_equal(run.requests[same], control.requests[same])
    assert column(run.requests, "previous_response_id") == [False, True]
    assert column(run.calls, "serialized_bytes") == [7]
    assert HIDDEN in run_of(tmp_path, flow(ask(user("go"), *references), answer())).warnings[0]


@pytest.mark.parametrize("chained", [True, False])
def test_the_model_reads_on_from_the_servers_summary(tmp_path, chained):
    summary = {"type": "compaction", "id": "cmp", "encrypted_content": "A" * 1480}
    settings = {"context_management": [{"type": "compaction"}], "conversation": None}
    opening = [user("go"), call("c1"), output("c1", prose(3000))]
    sent = {"previous_response_id": "r1"} if chained else {}
    earlier = [] if chained else [*opening, summary, said("ok")]
    run = run_of(
        tmp_path,
        flow(ask(*opening, **settings), answer(summary, said("ok"), id="r1")),
        flow(ask(*earlier, user("on"), **sent, **settings), answer()),
    )
    assert column(run.requests, "estimated_input_tokens")[1] in range(100, 130)  # the summary is 100
    assert column(run.requests, "cache_break") == [None, "compaction"]
    assert column(run.calls, "requests_carried") == [1]


def test_what_a_client_keeps_before_its_own_summary_is_read(tmp_path):
    body = ask(user(prose(3000)), {"type": "compaction", "encrypted_content": "A" * 1480}, tools=[tool("search")])
    assert run_of(tmp_path, flow(body, answer())).requests["estimated_input_tokens"][0] > 3000


def cleared(count, **more):
    return {"context_management": {"applied_edits": [{"type": "clear", "cleared_tool_uses": count, **more}]}}


@pytest.mark.parametrize("request_of", [whole, threaded])
def test_cleared_results_leave_the_context(tmp_path, request_of):
    edits = {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}
    replies = [(), (), (), cleared(2), cleared(2)]
    run = run_of(tmp_path, *(request_of(n, reply=reply, **edits) for n, reply in enumerate(replies, 1)))
    last = run.outputs[run.outputs["request_ordinal"] == 5]
    assert column(last, "truncated") == [True, True, False, False]
    assert [tokens < 50 for tokens in last["tokens"]] == [True, True, False, False]
    assert column(run.requests, "cache_break") == [None, None, None, "output_rewritten", None]
    assert "cleared by the server" in run.text(last.iloc[0])
    assert run.text(run.calls.iloc[0]) == prose(500, 1)


def test_a_spared_tool_is_not_cleared_and_arguments_can_be(tmp_path):
    messages = history(3)
    messages[1]["content"] = [use(1, "memory")]
    edit = {"type": "clear_tool_uses_20250919", "exclude_tools": ["memory"], "clear_tool_inputs": True}
    run = run_of(tmp_path, claude(4, messages, reply=cleared(1), context_management={"edits": [edit]}))
    assert column(run.outputs, "truncated") == [False, True, False]
    assert run.text({**run.context.iloc[0], "category": "tool_calls"}).split("\n") == ['{"page":1}', "{}", '{"page":3}']


def test_cleared_thinking_leaves_the_context_turn_by_turn(tmp_path):
    def thought(words):
        return {"role": "assistant", "content": [{"type": "thinking", "thinking": words, "signature": ""}]}

    messages = [user("a"), thought("first"), user("b"), thought("second"), user("c")]
    run = run_of(tmp_path, claude(1, messages, reply=cleared(0, cleared_thinking_turns=1), tools=TOOLS))
    assert run.text({**run.context.iloc[0], "category": "reasoning"}).split() == ["second"]


def test_the_addons_tracker_lets_go_of_old_replies():
    tracker = Tracker(keep=4)

    def add(number, continues):
        return tracker.add(ModelCall(Request("responses", continues=continues, is_kept=True), Reply(id=f"r{number}")))

    steps = [add(number, f"r{number - 1}" if number else None) for number in range(20)]
    assert [(step.ordinal, step.context.gap) for step in steps] == [(number + 1, None) for number in range(20)]
    assert add(20, "r1").context.gap == "r1"
