import asyncio
import gzip
import hashlib
import http.client
import json
import socket
import ssl
import time

import aiohttp
import brotli
import pytest
from mitmproxy.net.encoding import encode_zstd

from agent_footprint.errors import FootprintError
from agent_footprint.harness.endpoint import Answer, Endpoint, StepwiseScript, WantedCall
from tests.support.endpoint import REQUESTS, post, send

every_dialect = pytest.mark.parametrize("dialect", REQUESTS)
TERMINAL = {"responses": b"response.completed", "chat": b"[DONE]", "anthropic": b"message_stop", "gemini": b"STOP"}


def ended(served):
    deadline = time.monotonic() + 30
    while served.ended_at is None and time.monotonic() < deadline:
        time.sleep(0.01)
    return served


def over_websocket(endpoint, *messages):
    """The 101's headers, and the last event of each answer."""

    async def talk():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{endpoint.url}/v1/responses") as ws:
            events = []
            for message in messages:
                chained = {"previous_response_id": events[-1]["response"]["id"]} if events else {}
                await ws.send_str(json.dumps({"type": "response.create", "model": "m", **chained, **message}))
                async for received in ws:
                    event = received.json()
                    if event["type"] in ("response.completed", "error"):
                        break
                events.append(event)
            return ws._response.headers, events

    return asyncio.run(talk())


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("identity", bytes), ("gzip", gzip.compress), ("br", brotli.compress), ("zstd", encode_zstd)],
)
def test_the_digest_is_of_the_body_as_sent(encoding, compress):
    raw = compress(b'{"model": "m", "input": "Hello"}')
    with Endpoint() as endpoint:
        response = send(endpoint, "/v1/responses", raw, {"Content-Encoding": encoding})
        assert json.load(response)["output"][0]["content"][0]["text"] == "Done."
    assert response.headers["x-footprint-request-sha256"] == hashlib.sha256(raw).hexdigest()
    assert response.headers["x-footprint-scripted"] == "1"


@pytest.mark.parametrize(
    ("path", "raw", "headers", "status", "cause"),
    [
        ("/v1/responses", b"{", {}, 400, "not JSON"),
        ("/v1/responses", b"[]", {}, 400, "not a JSON object"),
        ("/v1/responses", b"{}", {"Content-Encoding": "gzip"}, 400, "not valid gzip"),
        ("/telemetry", b"{}", {}, 404, "no scripted route"),
    ],
)
def test_a_bad_request_is_told_why(path, raw, headers, status, cause):
    with Endpoint() as endpoint:
        response = send(endpoint, path, raw, headers)
        assert (response.status, response.headers["x-footprint-scripted"]) == (status, "1")
        assert cause in json.load(response)["error"]["message"]


@every_dialect
def test_a_cut_stream_lacks_only_its_end(dialect):
    with Endpoint(StepwiseScript(Answer("Half", end="cut"), "Whole")) as endpoint:
        cut, retried = (send(endpoint, *REQUESTS[dialect]).read() for _ in range(2))
    assert b"Half" in cut
    assert TERMINAL[dialect] not in cut
    assert b"Whole" in retried
    assert TERMINAL[dialect] in retried


@pytest.mark.parametrize("stream", [False, True])
def test_a_dropped_connection_breaks_the_body(stream):
    with Endpoint(StepwiseScript(Answer("Half", end="drop"))) as endpoint, pytest.raises(http.client.IncompleteRead):
        send(endpoint, "/v1/responses", {"input": "Hello", "stream": stream}).read()


def test_a_stalled_stream_shows_the_hang_up():
    with Endpoint(StepwiseScript(Answer("Half", end="stall"))) as endpoint:
        with send(endpoint, *REQUESTS["gemini"]) as response:
            assert b"Half" in response.readline()
            assert endpoint.log[0].ended_at is None
        assert ended(endpoint.log[0]).hung_up


def test_the_endpoint_stops_with_a_stream_still_open():
    with Endpoint(StepwiseScript(Answer("Half", end="stall"))) as endpoint:
        response = send(endpoint, *REQUESTS["chat"])
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_a_paced_stream_takes_its_time():
    with Endpoint(StepwiseScript(Answer(["a", "b", "c"], delay=0.1, pace=0.05))) as endpoint:
        body = send(endpoint, *REQUESTS["gemini"]).read()
        served = ended(endpoint.log[0])
    assert (len(served.sent), b"".join(served.sent), served.hung_up) == (4, body, False)
    assert served.ended_at - served.started_at >= 0.24


def test_the_cap_ends_a_loop():
    with Endpoint(max_requests=2) as endpoint:
        statuses = [send(endpoint, *REQUESTS["chat"]).status for _ in range(4)]
    assert statuses == [200, 200, 400, 400]
    assert endpoint.problems == ["the scripted endpoint has reached its cap of 2 requests"]


def test_a_fault_in_the_script_is_reported():
    with Endpoint(lambda incoming: incoming.outputs[0]) as endpoint:
        assert send(endpoint, *REQUESTS["chat"]).status == 400
    assert endpoint.problems == ["the script failed: IndexError: tuple index out of range"]


def test_an_image_does_not_look_like_a_full_context():
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "AAAA" * 500_000}
    with Endpoint() as endpoint:
        reply = post(endpoint, "/v1/responses", {"input": [{"role": "user", "content": [image]}]})
    assert reply["usage"]["input_tokens"] < 1000


def test_a_websocket_chain_inherits_from_its_prewarm():
    tools = [{"type": "namespace", "name": "mcp__x", "tools": [{"type": "function", "name": "ping"}]}]
    prewarm = {"generate": False, "input": [{"type": "additional_tools", "role": "developer", "tools": tools}]}
    with Endpoint(StepwiseScript(WantedCall("ping"), Answer(status=503))) as endpoint:
        headers, (warm, called, failed) = over_websocket(endpoint, prewarm, {"input": "Hello"}, {"input": []})
    assert headers["x-footprint-scripted"] == "1"
    assert warm["response"]["output"] == []
    assert called["response"]["output"][0]["namespace"] == "mcp__x"
    assert called["footprint_request_sha256"] == hashlib.sha256(endpoint.log[1].raw).hexdigest()
    assert (failed["type"], failed["status"]) == ("error", 503)


def test_a_websocket_can_be_cut_or_refused():
    with Endpoint(StepwiseScript(Answer("Half", end="cut"))) as endpoint:
        assert over_websocket(endpoint, {"input": "Hello"})[1][0]["type"] == "response.output_item.done"
        assert over_websocket(endpoint, {"type": "session.update"})[1][0]["status"] == 400
    with Endpoint(websocket=False) as endpoint, pytest.raises(aiohttp.WSServerHandshakeError, match="426"):
        over_websocket(endpoint)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_tls(host):
    with Endpoint(tls=True) as endpoint:
        context = ssl.create_default_context(cafile=endpoint.ca_file)
        connection = http.client.HTTPSConnection(host, endpoint.port, context=context)
        connection.request("GET", "/v1/models")
        assert json.load(connection.getresponse())["data"][0]["id"] == "scripted-model"
        connection.close()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(FootprintError, match=f"cannot listen on 127.0.0.1:{port}"), Endpoint(port=port):
            pass
