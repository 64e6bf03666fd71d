"""Real mitmdump with the plain command, between scripts that misbehave on request."""

import gzip
import hashlib
import http.client
import json
import socket
import uuid

import brotli
import pytest
from mitmproxy import io

from agent_footprint import load
from agent_footprint.formats import tags
from agent_footprint.wire.decoding import zstd
from tests.support.live import BODY, KEY, Mitmdump, fetch, leaks, send, wait_for
from tests.support.upstream import BURST, FIRST, LAST, WHOLE, Upstream

NEIGHBOUR = """
from mitmproxy import ctx
import json

def asked(flow, mischief):
    return flow.request.headers.get("x-mischief") == f"PLACE {mischief}"

def request(flow):
    if asked(flow, "rewrite-request"):
        flow.request.content = flow.request.content.replace(b"hello", b"HELLO")
    if asked(flow, "backup"):
        flow.backup()
    if asked(flow, "revert"):
        flow.backup()
        flow.revert()
    if asked(flow, "raise-early"):
        raise RuntimeError(f"{flow.request.url} {dict(flow.request.headers)}")

def responseheaders(flow):
    inner = flow.response.stream
    if asked(flow, "wrap-stream"):
        flow.response.stream = lambda chunk: inner(chunk).replace(b"hello", b"HELLO")
    if asked(flow, "replace-stream"):
        flow.response.stream = lambda chunk: b"" if b"hello" in chunk and b"completed" not in chunk else chunk[1:]
    if asked(flow, "break-stream"):
        flow.response.stream = lambda chunk: 1 / 0
    if asked(flow, "export"):
        ctx.master.commands.call("save.file", [flow, flow.copy()], "export.flow")
        ctx.master.commands.call("save.har", [flow], "export.har")

def response(flow):
    if asked(flow, "rewrite-response"):
        flow.response.content = flow.response.content.replace(b"hello", b"HELLO")
    if asked(flow, "raise-late"):
        raise RuntimeError(f"{flow.request.headers} {flow.response.headers}")
"""
CARRIERS = {
    "Authorization": f"Bearer {KEY}",
    "Proxy-Authorization": f"Basic {KEY}",
    "x-api-key": KEY,
    "x-goog-api-key": KEY,
    "api-key": KEY,
    "x-amz-security-token": KEY,
    "Cookie": f"session={KEY}",
    "Referer": f"http://localhost/?token={KEY}",
}
KEYED_PATH = f"/v1/responses?alt=sse&key={KEY}"

# The aborted upload stays in the capture that these tests share.
pytestmark = pytest.mark.filterwarnings("ignore:.*1 request read only in part")


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="module")
def proxy(upstream, tmp_path_factory):
    scripts = {place: NEIGHBOUR.replace("PLACE", place) for place in ("before", "after")}
    arguments = ("--flow-detail", "3", "--set", "hardump=run.har", "--modify-body", "/~q ~h x-modify/hello/HELLO")
    with Mitmdump(tmp_path_factory.mktemp("proxy"), upstream.url, *arguments, **scripts) as running:
        yield running
    # The HAR file is written at the end, and holds every flow of this module.
    assert (running.folder / "run.har").stat().st_size
    assert leaks(running.written()) + leaks(running.written(), KEY[::-1]) == []


class Case:
    """One request that carries the key in every way. Its `saved` exchange must hold no part of it."""

    def __init__(self, proxy):
        self.proxy, self.name = proxy, uuid.uuid4().hex

    def send(self, act="stream", headers=None, **options):
        headers = {**CARRIERS, "x-case": self.name, "x-act": act, **(headers or {})}
        return send(self.proxy.port, headers, **{"path": KEYED_PATH, **options})

    def saved(self):
        exchange = self.proxy.saved(self.name)
        assert leaks(self.proxy.written()) + leaks(self.proxy.written(), KEY[::-1]) == []
        assert tags.audit(exchange).authorization_present
        return exchange

    def row(self):
        flow_id = self.saved().flow_id
        return load(self.proxy.capture).requests.set_index("flow_id").loc[flow_id]


@pytest.fixture
def case(proxy):
    return Case(proxy)


@pytest.mark.parametrize("act", ["gated", "untyped"])
def test_each_chunk_arrives_before_the_next_is_sent(case, upstream, act):
    response = case.send(act)
    assert response.read(len(FIRST)) == FIRST
    upstream.gate.release()
    assert response.read() == LAST
    assert case.saved().response_body == FIRST + LAST
    assert case.row()[["outcome", "transport", "proxy_integrity"]].tolist() == ["completed", "sse", True]


def test_a_gzip_stream_is_forwarded_as_it_came_and_read_from_a_copy(case, upstream):
    response = case.send("gzip")
    first = response.read(20)
    upstream.gate.release()
    assert first + response.read() == gzip.compress(FIRST + LAST, mtime=0) == case.saved().response_body
    assert case.row()[["reported_input_tokens", "proxy_integrity"]].tolist() == [12, True]


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_forwarded_as_it_came_and_tagged(case, upstream, name, pack):
    call = {"type": "function_call", "call_id": "c", "name": f"tool_{name}", "arguments": "{}"}
    body = pack(json.dumps({"input": [call, {"type": "function_call_output", "call_id": "c", "output": "é"}]}).encode())
    case.send(headers={"Content-Encoding": name}, body=body).read()
    tag = case.saved().tag
    assert upstream.seen[-1].body == body
    assert tag["request"]["received"] == hashlib.sha256(body).hexdigest()
    assert [(output["tool"], output["serialized_bytes"]) for output in json.loads(tag["outputs"])] == [
        (f"tool_{name}", 4)
    ]


def test_outputs_are_named_in_the_tag_the_comment_and_one_log_line(proxy):
    history = [{"role": "user", "content": "name the outputs"}]
    for number, tool in enumerate(["read", "odd\x1b[2J\ud83d"], 1):
        history.append({"type": "function_call", "call_id": f"c{number}", "name": tool, "arguments": "{}"})
        history.append({"type": "function_call_output", "call_id": f"c{number}", "output": "x" * number})
        body = json.dumps({"model": "m", "input": history}).encode()
        fetch(proxy.port, {"x-case": f"named{number}", "thread-id": "named", "originator": "codex_exec"}, body)
    exchange = proxy.saved("named2")
    outputs = json.loads(exchange.tag["outputs"])
    assert [(o["call_id"], o["call_ordinal"], o["new_in_request"]) for o in outputs] == [
        ("c1", 1, False),
        ("c2", 2, True),
    ]
    with proxy.capture.open("rb") as file:
        [comment] = [flow.comment for flow in io.FlowReader(file).stream() if flow.id == exchange.flow_id]
    headline, first, second = comment.split("\n")
    assert first == "#1 read 3 B"
    assert second.startswith("#2 odd\\x1b[2J")
    assert second.endswith(" 4 B (new)")
    assert proxy.log.count(f"footprint: {headline}\n") == 1


@pytest.mark.parametrize("act", ["stream", "json", "empty"])
def test_credentials_cross_the_proxy_in_both_directions(case, upstream, act):
    response = case.send(act)
    response.read()
    seen = upstream.seen[-1]
    assert (seen.path, {name: seen.headers[name] for name in CARRIERS}) == (KEYED_PATH, CARRIERS)
    assert response.getheader("Set-Cookie") == f"id={KEY[::-1]}; Path=/"
    assert case.saved().path.startswith("/v1/responses?alt=sse&key=[redacted]-")


def test_other_traffic_passes_untouched(case):
    assert case.send("json", body=None, method="GET", path=f"/v1/models?api_key={KEY}").read() == WHOLE
    exchange = case.saved()
    assert exchange.response_body == WHOLE
    assert "outputs" not in exchange.tag


@pytest.mark.parametrize("status", [429, 500])
def test_an_upstream_error_passes_unchanged(case, status):
    response = case.send("json", {"x-status": status})
    assert (response.status, response.read()) == (status, WHOLE)
    assert case.row()[["outcome", "status"]].tolist() == ["error", status]
    assert tags.audit(case.saved()).unchanged


@pytest.mark.parametrize(
    ("act", "read", "outcome"), [("stall", FIRST, "cancelled"), ("linger", FIRST + LAST, "completed")]
)
def test_a_hang_up_keeps_all_that_was_received(case, act, read, outcome):
    response = case.send(act)
    assert response.read(len(read)) == read
    response.hang_up()
    assert case.saved().response_body == read
    assert tags.audit(case.saved()).client_left
    assert case.row()[["outcome", "proxy_integrity"]].tolist() == [outcome, True]


def test_a_reset_reaches_the_client_and_is_a_fault(case, upstream):
    response = case.send("reset")
    assert response.read(len(FIRST)) == FIRST
    upstream.gate.release()
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        response.read()
    assert case.saved().response_body == FIRST
    assert case.row()[["outcome", "proxy_integrity"]].tolist() == ["cut", False]


def test_a_reply_that_ends_just_before_a_reset_arrives_whole(case):
    assert case.send("burst").read() == BURST
    assert case.saved().response_body == BURST


def test_a_client_that_aborts_its_upload(case):
    with socket.create_connection(("127.0.0.1", case.proxy.port)) as client:
        head = f"POST {KEYED_PATH} HTTP/1.1\r\nHost: h\r\nx-case: {case.name}\r\nx-api-key: {KEY}\r\nContent-Length: 99"
        client.sendall(f"{head}\r\n\r\n{{".encode())
    assert tags.audit(case.saved()).unchanged is None


@pytest.mark.parametrize(
    "request_head",
    [
        f"GET /?key={KEY} two HTTP/1.1\r\nHost: h",
        f"GET http://user:{KEY}@127.0.0.1:x/ HTTP/1.1",
        f"GET / HTTP/1.1\r\nHost: h\r\nAuthorization Bearer {KEY[::2]}{KEY[3:]}",
    ],
    ids=["request line", "login in the URL", "header line"],
)
def test_a_request_that_mitmproxy_cannot_parse_is_not_quoted(proxy, request_head):
    before = proxy.log.count("[redacted]")
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(f"{request_head}\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 400"
    wait_for(lambda: proxy.log.count("[redacted]") > before or leaks(proxy.written()))
    assert leaks(proxy.written()) == []


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("mischief", ["raise-early", "raise-late", "backup", "revert", "export", "break-stream"])
def test_another_addon_s_fault_changes_nothing_and_leaks_nothing(case, upstream, place, mischief):
    assert case.send(headers={"x-mischief": f"{place} {mischief}"}).read() == FIRST + LAST
    assert (upstream.seen[-1].body, upstream.seen[-1].headers["x-api-key"]) == (BODY, KEY)
    assert tags.audit(case.saved()).unchanged
    assert mischief != "export" or (case.proxy.folder / "export.har").stat().st_size


@pytest.mark.parametrize(
    "headers", [{"x-mischief": "before rewrite-request"}, {"x-mischief": "after rewrite-request"}, {"x-modify": "1"}]
)
def test_a_rewritten_request_is_caught(case, upstream, headers):
    case.send(headers=headers).read()
    assert b"HELLO" in upstream.seen[-1].body
    assert case.row()[["proxy_integrity", "integrity_fault"]].tolist() == [False, tags.REQUEST_REWRITTEN]


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(("act", "mischief"), [("json", "rewrite-response"), ("stream", "wrap-stream")])
def test_a_rewritten_response_is_caught(case, place, act, mischief):
    received = case.send(act, {"x-mischief": f"{place} {mischief}"}).read()
    assert b"HELLO" in received
    assert case.saved().response_body == received
    assert tags.audit(case.saved()).fault == tags.RESPONSE_REWRITTEN


def test_a_callback_that_swallows_a_chunk_does_not_end_the_stream(case, upstream):
    response = case.send("gated", {"x-mischief": "after replace-stream"})
    upstream.gate.release()
    assert response.read().endswith(LAST[1:])
    assert tags.audit(case.saved()).fault == tags.RESPONSE_REWRITTEN


def test_a_rewrite_that_came_too_late_for_the_client_is_not_saved(case):
    assert case.send(headers={"x-mischief": "after rewrite-response"}).read() == FIRST + LAST
    assert case.saved().response_body == FIRST + LAST
    assert tags.audit(case.saved()).unchanged


@pytest.mark.parametrize(("old", "new"), [(b'"content": "hello"', b'"content": "jello"'), (b":12,", b":99,")])
def test_a_capture_edited_afterwards_is_caught(case, tmp_path, old, new):
    case.send().read()
    flow_id = case.saved().flow_id
    (tmp_path / "edited.flow").write_bytes(case.proxy.capture.read_bytes().replace(old, new))
    row = load(tmp_path / "edited.flow").requests.set_index("flow_id").loc[flow_id]
    assert row[["proxy_integrity", "integrity_fault"]].tolist() == [False, tags.CAPTURE_EDITED]
