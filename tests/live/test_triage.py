import gzip
import json

import pytest
from mitmproxy import http

from agent_footprint.live import triage
from agent_footprint.live.triage import GLANCE_BYTES, Likelihood

YES, MAYBE, NO = Likelihood.YES, Likelihood.MAYBE, Likelihood.NO
HELLO = [{"role": "user", "content": "Hello"}]
LONG = "x" * 2 * GLANCE_BYTES
ROWS = [{"id": number, "v": [number, 1.5]} for number in range(20_000)]
CASES = {
    "responses": ("/v1/responses", {"model": "m", "input": "Hi"}, YES),
    "a stored prompt": ("/v1/responses", {"prompt": {"id": "p"}}, MAYBE),
    "a gateway's own path": ("/llm", {"stream": True, "messages": HELLO, "model": "m"}, YES),
    "ollama": ("/api/chat", {"model": "m", "messages": HELLO}, YES),
    "gemini's envelope": ("/v1internal:generateContent", {"request": {"contents": [{"parts": [{}]}]}}, YES),
    "converse": ("/model/nova/converse", {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}, YES),
    "legacy completions": ("/v1/completions", {"model": "m", "prompt": "Hi"}, YES),
    "an image before its role": ("/llm", {"messages": [{"content": [{"data": LONG}], "role": "user"}]}, YES),
    "tools before the history": ("/llm", {"tools": [{"description": LONG}], "messages": HELLO}, YES),
    "a long prompt before its model": ("/v1/responses", {"input": LONG, "model": "m"}, YES),
    "an unknown long field first": ("/v1/responses", {"novelty": LONG, "input": HELLO}, MAYBE),
    "an sms": ("/v1/messages", {"to": "+1555", "text": "Hi"}, NO),
    "many sms": ("/v1/messages", {"messages": [{"to": "+1555", "content": "Hi"}]}, MAYBE),
    "a survey about phones": ("/surveys/7/responses", {"model": "Pixel", "password": "p"}, NO),
    "a form": ("/surveys/7/responses", b"model=m&input=Hi", NO),
    "counting tokens": ("/v1/messages/count_tokens", {"model": "m", "messages": HELLO}, NO),
    "an import": ("/import", {"rows": ROWS}, NO),
    "an import of conversations": ("/import", {"rows": [{"model": "m", "messages": HELLO}] * 9000}, NO),
    "a data set": ("/upload", (json.dumps({"messages": HELLO}).encode() + b"\n") * 9000, NO),
    "an MCP call": ("/v1/messages", {"jsonrpc": "2.0", "params": {"messages": HELLO}}, NO),
    "a broken model request": ("/v1/responses", b'{"model": "m", "input": [', YES),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("case", CASES)
def test_a_request_is_known_by_the_start_of_its_body(case, pack):
    path, body, expected = CASES[case]
    body = pack(body if isinstance(body, bytes) else json.dumps(body).encode())
    request = http.Request.make("POST", f"http://host{path}")
    request.headers["content-encoding"] = "identity" if pack is bytes else "gzip"
    assert triage.of_request(request, body[:GLANCE_BYTES], whole=len(body) <= GLANCE_BYTES) is expected


def test_no_piece_of_a_model_request_is_taken_for_other_traffic():
    body = json.dumps({"metadata": {"a": {}}, "stream": True, "tools": [{}], "messages": HELLO}, indent=1).encode()
    request = http.Request.make("POST", "http://host/llm")
    assert {triage.of_request(request, body[:size], whole=False) for size in range(len(body))} == {MAYBE, YES}


@pytest.mark.parametrize(
    ("method", "path", "expected"),
    [
        ("GET", "/v1/responses/resp_1?stream=true", YES),
        ("POST", "/v1/responses/resp_1/cancel", YES),
        ("GET", "/surveys/responses/7", MAYBE),
        ("PUT", "/v1/responses", NO),
        ("GET", "/v1/models", NO),
    ],
)
def test_a_request_without_a_body(method, path, expected):
    assert triage.of_request(http.Request.make(method, f"http://host{path}"), b"", whole=True) is expected


def test_the_reply_settles_a_doubt_and_nothing_else():
    reply = b'{"id": "1", "object": "response"}'
    assert [triage.is_model_traffic(likelihood, None, reply) for likelihood in (YES, MAYBE, NO)] == [True, True, False]
    assert not triage.is_model_traffic(MAYBE, None, b'{"ok": true}')
