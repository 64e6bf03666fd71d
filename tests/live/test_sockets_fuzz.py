"""The live split of a WebSocket must lose nothing, and agree with the split that is made when the capture is read."""

import json

from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.websocket import WebSocketMessage

from agent_footprint.live.sockets import SocketSplitter
from agent_footprint.wire import flows
from agent_footprint.wire.exchange import Exchange

HANDSHAKE = Exchange("id", "GET", "host", "/v1/responses", {}, b"")
TYPES = ["response.create", "response.cancel", "response.created", "response.completed", "error", "delta", 5, []]
CONTENTS = (
    st.sampled_from(TYPES).map(lambda kind: json.dumps({"type": kind}).encode())
    | st.sampled_from(TYPES).map(lambda kind: json.dumps({"item": {"type": "error"}, "type": kind}).encode())
    | st.sampled_from([b'"error"', b'["error"', b"[" * 5000 + b'"error"'])
    | st.builds(
        lambda kind, lane, target: json.dumps(
            {
                "type": kind,
                "stream_id": lane,
                "previous_response_id": target,
                "steer": {"previous_response_id": target},
                "response": {"previous_response_id": target},
            }
        ).encode(),
        st.sampled_from([*TYPES[:4], "response.steer", "response.steer.accepted", "response.steer.failed"]),
        st.sampled_from([None, "a", "b"]),
        st.sampled_from([None, "resp_1", "resp_2"]),
    )
    | st.binary(max_size=8)
)


def split(messages, path="/v1/responses"):
    splitter = SocketSplitter(path)
    ended = [exchange for message in messages for exchange in splitter.add(message, message.content)]
    return ended, splitter


def script(*steps):
    """`>type` is from the client and `<type` from the server."""
    return [WebSocketMessage(1, step[0] == ">", json.dumps({"n": 1, "type": step[1:]}).encode()) for step in steps]


@given(st.lists(st.builds(WebSocketMessage, st.just(1), st.booleans(), CONTENTS), max_size=25))
def test_each_message_is_saved_once_and_each_exchange_reads_back_as_it_was_sealed(messages):
    ended, splitter = split(messages)
    every = [*ended, *splitter.open]
    saved = [message for exchange in every for message in exchange.messages] + splitter.unplaced
    assert sorted(map(id, saved)) == sorted(map(id, messages))
    for exchange in every:
        [read] = flows.socket_exchanges(
            HANDSHAKE, (flows.Message(m.from_client, m.content, 0) for m in exchange.messages)
        )
        assert (read.request_body, read.events) == (exchange.create_received, exchange.events_forwarded)


def test_strays_go_in_front_of_the_next_exchange():
    messages = script("<rate_limits", ">response.create", ">response.cancel", "<response.failed", "<rate_limits")
    [exchange], splitter = split(messages)
    assert (exchange.messages, splitter.strays) == (messages[:4], messages[4:])


def test_requests_sent_without_waiting_get_their_own_answers():
    messages = script(*[">response.create"] * 2, *["<response.created", "<response.completed"] * 2)
    ended, _ = split(messages)
    assert [exchange.messages for exchange in ended] == [[messages[0], *messages[2:4]], [messages[1], *messages[4:]]]


def test_an_exchange_without_an_end_is_closed_by_the_next_answer():
    ended, _ = split(script(*[">response.create", "<response.created"] * 2, "<response.completed"))
    assert [(len(exchange.messages), exchange.abandoned) for exchange in ended] == [(2, True), (3, False)]


def test_another_kind_of_socket_has_no_exchanges():
    ended, splitter = split([WebSocketMessage(1, True, b"ping"), *script("<error")], "/chat-room")
    assert (ended, splitter.seen_any) == ([], False)
