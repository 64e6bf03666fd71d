"""Conversations, ordinals and first sightings, where ids help and where they do not."""

from itertools import chain

from agent_footprint.model import ModelCall, Reply, Request
from agent_footprint.session.tracker import Tracker
from tests.support.synthetic import (
    PATHS,
    answer,
    ask,
    call,
    column,
    flow,
    output,
    run_of,
    said,
    session,
    size,
    socket_flow,
    user,
)


def ordinals(run):
    names = list(dict.fromkeys(run.requests["conversation"]))
    return [f"{'ABCD'[names.index(row.conversation)]}{row.request_ordinal}" for row in run.requests.itertuples()]


def sightings(run):
    new = run.outputs[run.outputs["new_in_request"]]
    return list(zip(column(new, "request_ordinal"), column(new, "call_ordinal"), column(new, "tool"), strict=True))


def retimed(flows):
    flows = list(flows)
    for at, each in enumerate(flows, 1_790_000_000):
        each.request.timestamp_start = at
    return flows


def test_calls_are_numbered_as_issued_whatever_order_the_outputs_take(tmp_path):
    calls = [call("a", "first"), call("b", "second")]
    run = run_of(
        tmp_path,
        flow(ask(user("go")), answer(*calls)),
        flow(ask(user("go"), *calls, output("b", "B"), output("a", "A"), output("lost", "?"))),
    )
    assert sightings(run) == [(2, 2, "second"), (2, 1, "first"), (2, None, None)]
    assert column(run.calls, "tool") == ["first", "second"]


def test_a_retry_adds_nothing_new(tmp_path):
    body = ask(user("go"), call("a"), output("a", "x"))
    opening = [flow(ask(user("go")), {}, status=429), flow(ask(user("go")), answer(call("a")))]
    run = run_of(tmp_path, *opening, flow(body, {}, status=500), flow(body, answer()), flow(body, answer()))
    assert ordinals(run) == ["A1", "A2", "A3", "A4", "A5"]
    assert column(run.requests, "newly_added_output_bytes") == [0, 0, 3, 0, 0]
    assert column(run.calls, "requests_carried") == [3]


def test_twins_with_the_same_prompt_and_ids_stay_apart(tmp_path):
    twins = [session([("search", "x"), ("fetch", "y")]) for _ in range(2)]
    run = run_of(tmp_path, *retimed(chain.from_iterable(zip(*twins, strict=True))))
    assert ordinals(run) == ["A1", "B1", "A2", "B2", "A3", "B3"]
    assert column(run.calls, "call_ordinal") == [1, 1, 2, 2]
    assert column(run.calls, "serialized_bytes") == [3] * 4


def test_twins_are_told_apart_by_the_reply_that_each_got(tmp_path):
    run = run_of(
        tmp_path,
        flow(ask(user("go")), answer(call("a"))),
        flow(ask(user("go")), answer(call("b"))),
        flow(ask(user("go"), call("b"), output("b", "")), answer()),
        flow(ask(user("go"), call("a"), output("a", "")), answer()),
    )
    assert ordinals(run) == ["A1", "B1", "B2", "A2"]


def test_other_prompts_with_the_same_call_ids_are_other_conversations(tmp_path):
    run = run_of(tmp_path, *(flow(ask(user(prompt), call("a"), output("a", "x")), answer()) for prompt in "pq"))
    assert ordinals(run) == ["A1", "B1"]


def test_shared_examples_do_not_join_conversations(tmp_path):
    run = run_of(tmp_path, *(flow(ask(user("2+2"), said("4"), user(task)), answer(said("?"))) for task in "pq"))
    assert ordinals(run) == ["A1", "B1"]


def test_a_conversation_on_cached_content_is_followed_by_its_history(tmp_path):
    turns = [{"role": role, "parts": [{"text": "x"}]} for role in ("user", "model", "user")]
    bodies = ({"cachedContent": "cachedContents/1", "contents": turns[:length]} for length in (1, 3))
    assert ordinals(run_of(tmp_path, *(flow(body, {}, path=PATHS["gemini"]) for body in bodies))) == ["A1", "A2"]


def test_one_constant_id_with_equal_arguments(tmp_path):
    history, flows = [user("go")], []
    for result in ("a", "bb", "ccc", "end"):
        flows.append(flow(ask(*history), answer(call("same"))))
        history += [call("same"), output("same", result)]
    run = run_of(tmp_path, *flows)
    assert sightings(run) == [(2, 1, "search"), (3, 2, "search"), (4, 3, "search")]
    assert column(run.calls, "serialized_bytes") == [3, 4, 5, None]
    assert column(run.calls, "requests_carried") == [3, 2, 1, 0]


def test_one_id_for_parallel_calls(tmp_path):
    run = run_of(tmp_path, flow(ask(user("go"), call("x", "a"), call("x", "b"), output("x", "1"), output("x", "22"))))
    assert (column(run.calls, "tool"), column(run.calls, "serialized_bytes")) == (["a", "b"], [3, 4])


def test_a_rewritten_output_is_not_new_and_keeps_its_own_size(tmp_path):
    start = [user("go"), call("a")]
    run = run_of(
        tmp_path,
        flow(ask(*start, output("a", "long result")), answer(said("ok"))),
        flow(ask(*start, output("a", "-"), said("ok"), user("on")), answer()),
    )
    assert column(run.outputs, "serialized_bytes") == [13, 3]
    assert column(run.outputs, "new_in_request") == [True, False]
    assert column(run.calls, "carried_bytes") == [16]


def test_a_sliding_window_without_ids_is_one_conversation(tmp_path):
    rounds = [[call(f"c{n}"), output(f"c{n}", "x")] for n in range(5)]
    flows = [flow(ask(*chain(*rounds[max(n - 1, 0) : n + 1])), answer(rounds[n + 1][0])) for n in range(4)]
    run = run_of(tmp_path, *flows)
    assert ordinals(run) == ["A1", "A2", "A3", "A4"]
    assert [ordinal for _, ordinal, _ in sightings(run)] == [1, 2, 3, 4]


def test_a_chain_inherits_its_context_and_sends_only_what_is_new(tmp_path):
    run = run_of(
        tmp_path,
        flow(ask(user("go")), answer(call("a"), id="r1")),
        flow(ask(output("a", "first " * 50), previous_response_id="r1"), answer(call("b"), id="r2")),
        flow(ask(output("b", "x"), previous_response_id="r2"), answer(id="r3")),
    )
    whole = run_of(tmp_path, flow(ask(user("go"), call("a"), output("a", "first " * 50), call("b"), output("b", "x"))))
    assert column(run.outputs, "sent") == [True, False, True]
    assert column(run.requests, "input_bytes")[2] == size([output("b", "x")])
    assert column(run.requests, "estimated_input_tokens")[2] == column(whole.requests, "estimated_input_tokens")[0]
    assert (column(run.calls, "requests_carried"), column(run.calls, "carried_bytes")) == ([2, 1], [302, 3])


def test_a_stored_conversation_is_a_chain_too(tmp_path):
    run = run_of(
        tmp_path,
        flow(ask(user("go"), conversation="conv_1"), answer(call("a"))),
        flow(ask(output("a", "x"), conversation={"id": "conv_1"}), answer()),
    )
    assert (ordinals(run), sightings(run)) == (["A1", "A2"], [(2, 1, "search")])


def test_a_chain_that_starts_outside_the_capture_says_so(tmp_path):
    run = run_of(tmp_path, flow(ask(output("a", "x"), previous_response_id="elsewhere"), answer(usage=5000)))
    assert "server-side state that is not in the capture" in run.warnings[0]
    assert run.context.set_index("category")["attributed_tokens"]["unseen"] > 4900


def test_a_reconnection_continues_the_conversation(tmp_path):
    def turn(*items, reply, **more):
        done = {"type": "response.completed", "response": answer(*reply, id=f"r{len(items)}")}
        return (True, {"type": "response.create", **ask(*items, **more)}), (False, done)

    first = socket_flow(
        *turn(user("go"), reply=[call("a")]),
        (True, {"type": "response.create", **ask(output("a", "x"), previous_response_id="r1")}),
        closed_by_client=False,
    )
    run = run_of(tmp_path, first, socket_flow(*turn(user("go"), call("a"), output("a", "x"), reply=[])))
    assert (ordinals(run), sightings(run)) == (["A1", "A2", "A3"], [(2, 1, "search")])
    assert column(run.requests, "outcome") == ["completed", "cut", "completed"]


def test_a_side_request_leaves_the_main_ordinals_alone(tmp_path):
    headers = {"user-agent": "codex", "thread-id": "t"}
    history = [user("go"), call("a"), output("a", "x")]
    title = user("Your task is to generate a very short title for a conversation")
    bodies = [history, [*history, title], [*history, said("ok"), user("on")]]
    run = run_of(tmp_path, *(flow(ask(*body), answer(), headers=headers) for body in bodies))
    assert (ordinals(run), sightings(run)) == (["A1", "B1", "A2"], [(1, 1, "search")])
    assert column(run.requests, "parent_conversation") == [None, "t", None]
    assert column(run.calls, "requests_carried") == [3]


def test_a_live_tracker_forgets_the_oldest_conversations():
    tracker = Tracker(keep=2)
    turns = [
        tracker.add(ModelCall(Request("responses", thread=name, is_kept=True), Reply(id=name))) for name in "abacab"
    ]
    assert [turn.ordinal for turn in turns] == [1, 1, 2, 1, 3, 1]
