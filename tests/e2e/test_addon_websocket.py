"""Real mitmdump between a WebSocket client and the scripted endpoint."""

import json
import signal

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from agent_footprint import load
from agent_footprint.formats import tags
from agent_footprint.harness.endpoint import Answer, Endpoint, ScriptedCall
from agent_footprint.harness.proxy import Proxy
from tests.support.live import KEY, Mitmdump, audits, exchanges, leaks, states, wait_for

REWRITER = """
def websocket_message(flow):
    message = flow.websocket.messages[-1]
    message.content = message.content.replace(b"rewrite-me", b"REWRITE-ME")
    if b"drop-me" in message.content and b"output_text.delta" in message.content:
        message.drop()
"""


def script(incoming):
    """The last user text is the way to end, or else the text to answer with, reversed."""
    wish = incoming.user_texts[-1]
    return Answer("Hi", end=wish) if wish in ("stall", "drop") else Answer(wish[::-1], [ScriptedCall("look")])


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint(script) as running:
        yield running


def open_socket(proxy):
    url = f"ws://127.0.0.1:{proxy.port}/v1/responses?key={KEY}"
    return connect(url, additional_headers={"Authorization": f"Bearer {KEY}"}, proxy=None, open_timeout=90)


def ask(socket, text, previous=None):
    request = {"type": "response.create", "model": "m", "input": [{"role": "user", "content": text}]}
    if previous:
        output = {"type": "function_call_output", "call_id": previous["output"][-1]["call_id"], "output": "seen"}
        request |= {"previous_response_id": previous["id"], "input": [output, *request["input"]]}
    socket.send(json.dumps(request))


def turn(socket, text, previous=None):
    ask(socket, text, previous)
    while (event := json.loads(socket.recv(90)))["type"] != "response.completed":
        pass
    return event["response"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_each_turn_is_on_disk_when_it_ends(tmp_path, endpoint, number):
    with Mitmdump(tmp_path, endpoint.url, "--flow-detail", "2") as proxy, open_socket(proxy) as socket:
        response = None
        for count in (1, 2, 3):
            response = turn(socket, "go", response)
            assert len(states(proxy.capture)) == count
        ask(socket, "stall", response)
        socket.recv(90)
        proxy.stop(number)
    expected = [(True, False)] * 3 + [(True, True)] * (number == signal.SIGTERM)
    assert [(audit.unchanged, audit.stopped) for audit in audits(proxy.capture)] == expected
    tagged = [json.loads(exchange.tag["outputs"]) for exchange in exchanges(proxy.capture)[:3]]
    assert [[(o["tool"], o["call_ordinal"]) for o in outputs] for outputs in tagged] == [
        [],
        [("look", 1)],
        [("look", 2)],
    ]
    assert leaks(proxy.written()) == []


def test_turns_that_a_close_cuts_are_kept(tmp_path, endpoint):
    with Mitmdump(tmp_path, endpoint.url, "--set", "hardump=run.har") as proxy:
        with open_socket(proxy) as socket:
            turn(socket, "go")
            ask(socket, "stall")
            socket.recv(90)
        wait_for(lambda: len(exchanges(proxy.capture)) == 2)
        with open_socket(proxy) as socket, pytest.raises(ConnectionClosed):
            turn(socket, "drop")
        wait_for(lambda: len(exchanges(proxy.capture)) == 3)
    rows = load(proxy.capture).requests.sort_values("started_at")[["outcome", "proxy_integrity"]].values.tolist()
    assert rows == [["completed", True], ["cancelled", True], ["cut", False]]
    assert len(load(tmp_path / "run.har").requests) == 3
    assert leaks(proxy.written()) == []


def test_each_fault_is_pinned_to_its_own_turn(tmp_path, endpoint):
    wishes = ["go", "rewrite-me", "rewrite-me"[::-1], "drop-me"[::-1], "edit-me", "go"]
    with Mitmdump(tmp_path, endpoint.url, before=REWRITER) as proxy, open_socket(proxy) as socket:
        for wish in wishes:
            turn(socket, wish)
    proxy.capture.write_bytes(proxy.capture.read_bytes().replace(b"edit-me", b"EDIT-ME"))
    rewritten = [tags.REQUEST_REWRITTEN, tags.RESPONSE_REWRITTEN, tags.RESPONSE_REWRITTEN]
    assert [audit.fault for audit in audits(proxy.capture)] == [None, *rewritten, tags.CAPTURE_EDITED, None]


def test_a_rewrite_beyond_the_proxy_shows_in_the_endpoint_s_digest(tmp_path, endpoint):
    with (
        Mitmdump(tmp_path, endpoint.url, after=REWRITER) as beyond,
        Proxy(tmp_path / "near.flow", beyond.url) as proxy,
        open_socket(proxy) as socket,
    ):
        turn(socket, "go")
        turn(socket, "rewrite-me")
    assert [audit.fault for audit in audits(proxy.capture)] == [None, tags.ENDPOINT_DISAGREES]


def test_block_refuses_the_upgrade(tmp_path):
    with (
        Endpoint() as endpoint,
        Proxy(tmp_path / "run.flow", endpoint.url, auth="block") as proxy,
        pytest.raises(InvalidStatus, match="403"),
    ):
        open_socket(proxy)
    assert endpoint.log == []
    assert [audit.blocked for audit in audits(proxy.capture)] == [True]
