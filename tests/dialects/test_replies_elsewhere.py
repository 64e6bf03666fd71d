"""Replies that do not follow their requests: in the background, on other lanes, and after steering."""

import json

import pytest
from mitmproxy import io
from mitmproxy.websocket import WebSocketMessage

from agent_footprint import Run
from agent_footprint.analysis.query import read_profile
from agent_footprint.analysis.watch import Watch
from agent_footprint.live.sockets import SocketSplitter
from tests.support.synthetic import (
    answer,
    ask,
    call,
    column,
    flow,
    output,
    prose,
    run_of,
    said,
    socket_flow,
    sse,
    tool,
    user,
    write,
)

QUEUED = {"id": "resp_1", "object": "response", "status": "queued", "output": []}
DONE = answer(said("Looking."), call("a", "find", '{"q":"tides"}'), id="resp_1", usage=70) | {"status": "completed"}


def started(response=QUEUED, **more):
    return flow(ask(user("go"), background=True), response, **more)


def poll(response, ending="", **more):
    made = flow(b"", response, path=f"/v1/responses/resp_1{ending}", **more)
    made.request.method = "POST" if ending == "/cancel" else "GET"
    return made


def ends(run):
    return list(zip(column(run.requests, "outcome"), column(run.requests, "reported_input_tokens"), strict=True))


RESUMED = sse(
    {"type": "response.output_item.done", "output_index": 1, "item": DONE["output"][1]},
    {"type": "response.completed", "response": DONE},
)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([], (None, None)),
        ([(QUEUED | {"status": "in_progress"}, "")], (None, None)),
        ([(QUEUED, ""), (DONE, ""), (DONE, "")], ("completed", 70)),
        ([(RESUMED, "?stream=true&starting_after=4")], ("completed", 70)),
        ([(QUEUED | {"status": "failed"}, "")], ("error", None)),
        ([(QUEUED | {"status": "cancelled"}, "/cancel")], ("cancelled", None)),
    ],
)
def test_a_background_request_ends_as_its_polls_say(tmp_path, later, expected):
    run = run_of(tmp_path, started(), poll({"error": "busy"}, status=503), *(poll(*each) for each in later))
    assert ends(run) == [expected]
    assert column(run.calls, "tool") == (["find"] if expected[1] else [])


def test_a_stream_that_broke_is_resumed(tmp_path):
    broken = started(sse({"type": "response.created", "response": QUEUED}), error="peer closed connection")
    assert ends(run_of(tmp_path, broken, poll(RESUMED, "?stream=true"))) == [("completed", 70)]


def test_a_poll_in_another_file_gives_the_reply_its_text_and_its_place_in_the_chain(tmp_path):
    files = [
        write(tmp_path / "a.flow", [started()]),
        write(
            tmp_path / "b.flow",
            [poll(QUEUED), poll(DONE), flow(ask(output("a", "high"), previous_response_id="resp_1"))],
        ),
    ]
    profile = read_profile(files)
    first, second = profile.session.steps
    assert [c.text for c in profile.session.texts.contents(first.reply.parts)] == ["Looking.", '{"q":"tides"}']
    assert [span.part.category for span in second.context.spans()] == [
        "user",
        "assistant",
        "tool_calls",
        "tool_outputs",
    ]
    assert column(Run(profile).calls, "serialized_bytes") == [len('"high"')]


def test_a_poll_that_arrives_while_the_file_is_followed(tmp_path):
    path = write(tmp_path / "growing.flow", [started()])
    watch = Watch([path], None)
    assert ends(Run(watch.poll())) == [(None, None)]
    with open(path, "ab") as file:
        io.FlowWriter(file).add(poll(DONE))
    assert ends(Run(watch.poll())) == [("completed", 70)]


def create(*items, **more):
    return True, {"type": "response.create", **ask(*items, **more)}


def event(kind, reply_id, usage=None, lane=None, **more):
    return False, {"type": f"response.{kind}", "response": answer(id=reply_id, usage=usage) | more, "stream_id": lane}


def steer(text, target="r1"):
    return True, {"type": "response.steer", "previous_response_id": target, "input": text}


def about_steer(kind, steer_id):
    return False, {"type": f"response.steer.{kind}", "steer": {"id": steer_id, "previous_response_id": "r1"}}


@pytest.fixture(params=["as one flow", "as the addon saves it"])
def socket_run(request, tmp_path):
    def read(*messages):
        if request.param == "as one flow":
            return run_of(tmp_path, socket_flow(*messages))
        splitter, ended = SocketSplitter("/v1/responses"), []
        for at, (from_client, value) in enumerate(messages, 1_800_000_000):
            content = json.dumps(value).encode()
            ended += splitter.add(WebSocketMessage(1, from_client, content, at), content)
        flows = []
        for exchange in [*ended, *splitter.open]:
            flows.append(socket_flow())
            flows[-1].websocket.messages = exchange.messages
        return run_of(tmp_path, *flows)

    return read


def test_lanes_run_side_by_side_and_each_in_order(socket_run):
    run = socket_run(
        create(user("one"), stream_id="x"),
        create(user("two"), stream_id="x"),
        create(user("three")),
        create(user("four"), stream_id="y"),
        event("created", "r1", lane="x"),
        event("created", "r3"),
        (False, {"type": "error", "stream_id": "y", "error": {"message": "busy"}}),
        event("completed", "r3", 30),
        event("completed", "r1", 10, "x"),
        event("created", "r2", lane="x"),
        event("completed", "r2", 20, "x"),
    )
    assert ends(run) == [("completed", 10), ("completed", 20), ("completed", 30), ("error", None)]


@pytest.mark.parametrize("names_its_parent", [True, False])
def test_the_server_starts_a_reply_for_steering_input(socket_run, names_its_parent):
    run = socket_run(
        create(user("go"), tools=[tool("a", prose(300))], instructions=prose(300)),
        event("created", "r1"),
        steer(prose(100)),
        about_steer("accepted", "s1"),
        steer(prose(5000)),
        about_steer("failed", None),
        steer([user(prose(100))]),
        about_steer("accepted", "s2"),
        event("incomplete", "r1", 10, incomplete_details={"reason": "steered"}),
        event("created", "r2", previous_response_id="r1" if names_its_parent else None),
        event("completed", "r2", 20),
        create(user("more"), previous_response_id="r2"),
        event("created", "r3", previous_response_id="r2"),
        event("completed", "r3", 30),
    )
    assert ends(run) == [("completed", 10), ("completed", 20), ("completed", 30)]
    assert (column(run.requests, "request_ordinal"), set(run.requests["model"])) == ([1, 2, 3], {"gpt-5"})
    first, second, _ = column(run.requests, "estimated_input_tokens")
    assert 400 < second - first < 450  # the two accepted inputs, at two tokens a word


def test_steering_input_that_waits_goes_before_the_next_request(socket_run):
    run = socket_run(
        create(user("go")),
        event("created", "r1"),
        steer(prose(100)),
        about_steer("accepted", "s1"),
        event("completed", "r1", 10, output=[call("a")]),
        about_steer("pending", "s1"),
        create(output("a", "ok"), previous_response_id="r1"),
        event("created", "r2", previous_response_id="r1"),
        event("completed", "r2", 20),
    )
    assert ends(run) == [("completed", 10), ("completed", 20)]
    first, second = column(run.requests, "estimated_input_tokens")
    assert 200 < second - first < 250
