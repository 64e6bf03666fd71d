"""Faults and options that each need a mitmdump of their own."""

import json
import os
import shutil
import signal
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import pytest
from click.testing import CliRunner

from agent_footprint import load
from agent_footprint.cli import main
from agent_footprint.formats import tags
from agent_footprint.harness.endpoint import Answer, Endpoint
from agent_footprint.harness.proxy import Proxy, addon_script
from agent_footprint.wire.credentials import MADE_UP_KEY
from tests.support.live import BIN, BODY, KEY, Mitmdump, audits, exchanges, fetch, leaks, send, wait_for
from tests.support.upstream import FIRST, LAST, Upstream

KEYED = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


def test_an_upstream_that_is_down_gives_a_502_and_a_flow(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Mitmdump(tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}", "--flow-detail", "3") as proxy:
            assert fetch(proxy.port, KEYED, path=f"/v1/responses?key={KEY}").status == 502
    assert load(proxy.capture).requests[["outcome", "authorization_present"]].values.tolist() == [["error", True]]
    assert leaks(proxy.written()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_proxy_stopped_mid_exchange_keeps_what_had_finished(tmp_path, upstream, number):
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN and number == signal.SIGHUP:
        pytest.skip("run under nohup")
    with Mitmdump(tmp_path, upstream.url) as proxy, socket.create_connection(("127.0.0.1", proxy.port)) as waiting:
        fetch(proxy.port, KEYED)
        streaming = send(proxy.port, KEYED | {"x-act": "stall"})
        assert streaming.read(len(FIRST)) == FIRST
        waiting.sendall(
            f"POST /v1/responses?key={KEY} HTTP/1.1\r\nx-act: silent\r\nContent-Length: 2\r\n\r\n{{}}".encode()
        )
        wait_for(lambda: len(upstream.seen) == 3)
        proxy.stop(number)
    saved = {(e.response_body, tags.audit(e).stopped, tags.audit(e).unchanged) for e in exchanges(proxy.capture)}
    in_flight = set() if number == signal.SIGKILL else {(FIRST, True, True), (None, True, True)}
    assert saved == {(FIRST + LAST, False, True), *in_flight}
    assert leaks(proxy.written()) == []


def test_a_fault_in_our_own_analysis_loses_nothing(tmp_path, upstream):
    sabotage = "import sys\ndef request(flow):\n    sys.modules['agent_footprint.live.labels'].Labeller.label = None"
    with Mitmdump(tmp_path, upstream.url, after=sabotage) as proxy:
        assert fetch(proxy.port, KEYED).body == FIRST + LAST
    assert "could not label an exchange" in proxy.log
    assert load(proxy.capture).requests[["outcome", "proxy_integrity"]].values.tolist() == [["completed", True]]
    assert leaks(proxy.written()) == []


def test_a_reload_good_or_bad_keeps_the_addon_working(tmp_path, upstream):
    script = shutil.copy(addon_script(), tmp_path / "footprint.py")

    def reload(source, count):
        (tmp_path / "next").write_text(source)
        os.utime(tmp_path / "next", (0, script.stat().st_mtime + 10))
        (tmp_path / "next").replace(script)
        wait_for(lambda: proxy.log.count("Loading script") == count)

    with Mitmdump(tmp_path, upstream.url, "--set", "footprint_auth=allow", script=script) as proxy:
        across = send(proxy.port, KEYED | {"x-act": "gated"})
        reload("def (", 2)
        fetch(proxy.port, KEYED)
        reload(addon_script().read_text(), 3)
        fetch(proxy.port, KEYED)
        upstream.gate.release()
        assert across.read() == FIRST + LAST
    assert [(audit.unchanged, audit.auth_mode) for audit in audits(proxy.capture)] == [(True, "allow")] * 3
    assert proxy.log.count("footprint: ") == 3
    assert leaks(proxy.written()) == []


def test_block_refuses_every_credential_before_it_leaves(tmp_path, upstream):
    adding = f"def request(flow):\n    if 'x-add' in flow.request.headers: flow.request.headers['api-key'] = {KEY!r}"
    arguments = ("--set", "footprint_auth=block", "--set", "stream_large_bodies=1")
    with Mitmdump(tmp_path, upstream.url, *arguments, after=adding) as proxy:
        refused = [fetch(proxy.port, headers) for headers in (KEYED, {"Cookie": f"a={KEY}"}, {"x-add": "1"})]
        refused.append(fetch(proxy.port, path=f"/v1/responses?key={KEY}"))
        assert ([response.status for response in refused], upstream.seen) == ([403] * 4, [])
        assert [fetch(proxy.port, headers).status for headers in ({}, {"x-api-key": MADE_UP_KEY})] == [200, 200]
    assert (
        load(proxy.capture).requests.sort_values("started_at").outcome.tolist() == ["blocked"] * 4 + ["completed"] * 2
    )
    assert [audit.made_up_key for audit in audits(proxy.capture)] == [False] * 5 + [True]
    assert leaks(proxy.written()) == []


@pytest.mark.parametrize(
    ("option", "message"), [("footprint_auht=block", "Unknown option footprint_auht"), ("footprint_auth=blok", "blok")]
)
def test_a_mistyped_option_stops_the_start(tmp_path, upstream, option, message):
    proxy = Mitmdump(tmp_path, upstream.url, "--set", option).start()
    try:
        assert proxy.process.wait(90) == 1
    finally:
        proxy.process.kill()
    assert message in proxy.log
    assert "Traceback" not in proxy.log


def test_a_rewrite_beyond_the_proxy_shows_in_the_endpoint_s_digest(tmp_path):
    with (
        Endpoint() as endpoint,
        Mitmdump(tmp_path, endpoint.url, "--modify-body", "/~q ~h x-modify/hello/HELLO") as beyond,
        Proxy(tmp_path / "near.flow", beyond.url) as proxy,
    ):
        fetch(proxy.port)
        fetch(proxy.port, {"x-modify": "1"})
    assert [audit.fault for audit in audits(proxy.capture)] == [None, tags.ENDPOINT_DISAGREES]


def test_https_proxy_with_http2(tmp_path):
    answers = iter([Answer("Hello"), Answer("Hello", end="stall"), Answer("Hello", end="drop")])
    with Endpoint(lambda incoming: next(answers), tls=True) as endpoint:
        trust = ("--set", f"ssl_verify_upstream_trusted_ca={endpoint.ca_file}", "--proxyauth", f"user:{KEY}")
        with Mitmdump(tmp_path, None, *trust, "--flow-detail", "3") as proxy:
            options = {"verify": ssl.create_default_context(cafile=proxy.ca), "http2": True, "timeout": 90}
            request = {"url": f"{endpoint.url}/v1/responses", "content": BODY, "headers": KEYED}
            login = f"http://user:{KEY}@127.0.0.1:{proxy.port}"
            with httpx.Client(proxy=login, **options) as client:
                whole = client.post(**request)
                with client.stream("POST", **request) as stalled:
                    next(stalled.iter_raw())
            wait_for(lambda: len(exchanges(proxy.capture)) == 2)
            with httpx.Client(proxy=login, **options) as client, pytest.raises(httpx.HTTPError):
                client.post(**request)
            stranger = login.replace("user", "other")
            with httpx.Client(proxy=stranger, **options) as client, pytest.raises(httpx.ProxyError):
                client.post(**request)
    assert (whole.http_version, whole.content) == ("HTTP/2", b"".join(endpoint.log[0].sent))
    rows = load(proxy.capture).requests.sort_values("started_at")[["outcome", "proxy_integrity"]].values.tolist()
    assert rows == [["completed", True], ["cancelled", True], ["cut", False]]
    assert leaks(proxy.written()) == []
    assert b"Basic dXNl" not in proxy.written()
    assert b"Basic b3Ro" not in proxy.written()


def test_mitmweb_shows_the_comment_and_not_the_key(tmp_path, upstream):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        web = free.getsockname()[1]
    arguments = ("--no-web-open-browser", "--web-port", str(web), "--set", "web_password=test")
    with Mitmdump(tmp_path, upstream.url, *arguments, program=BIN / "mitmweb") as proxy:
        wait_for(lambda: "Web server listening" in proxy.log)
        assert fetch(proxy.port, KEYED).body == FIRST + LAST
        shown = fetch(web, {"Authorization": "Bearer test"}, None, "/flows", "GET").body
    [flow] = json.loads(shown)
    assert flow["comment"].endswith(f"request 1, {len(BODY)} B; credential forwarded (authorization)")
    assert leaks(shown + proxy.written()) == []
    assert audits(proxy.capture)[0].unchanged


def test_fifty_conversations_at_once_are_each_tagged_rightly(tmp_path, upstream):
    together = threading.Barrier(50)

    def converse(number):
        history = [{"role": "user", "content": f"task {number}"}]
        for turn in range(1, 4):
            history.append({"type": "function_call", "call_id": f"c{turn}", "name": f"t{number}", "arguments": "{}"})
            history.append({"type": "function_call_output", "call_id": f"c{turn}", "output": f"{number}.{turn}"})
            together.wait(90)
            fetch(proxy.port, {"x-case": f"{number} {turn}"}, json.dumps({"model": "m", "input": history}).encode())

    keep = ("--set", "footprint_keep_header=x-case")
    with Proxy(tmp_path / "run.flow", upstream.url, arguments=keep) as proxy, ThreadPoolExecutor(50) as pool:
        list(pool.map(converse, range(50)))
    saved = exchanges(proxy.capture)
    assert (len(saved), len({exchange.tag["conversation"] for exchange in saved})) == (150, 50)
    for exchange in saved:
        number, turn = map(int, exchange.request_headers["x-case"].split())
        outputs = [(o["tool"], o["call_ordinal"], o["new_in_request"]) for o in json.loads(exchange.tag["outputs"])]
        assert outputs == [(f"t{number}", ordinal, ordinal == turn) for ordinal in range(1, turn + 1)]
        assert exchange.tag["request_ordinal"] == turn


@pytest.mark.parametrize(
    ("mode", "key", "code"), [("flag", KEY, 1), ("flag", MADE_UP_KEY, 0), ("allow", KEY, 0), ("block", KEY, 1)]
)
def test_check_follows_the_auth_mode(tmp_path, upstream, mode, key, code):
    with Proxy(tmp_path / "run.flow", upstream.url, auth=mode) as proxy:
        fetch(proxy.port, {"Authorization": f"Bearer {key}"})
    assert CliRunner().invoke(main, ["check", str(proxy.capture)]).exit_code == code
    assert key.encode() not in proxy.capture.read_bytes()


def test_sessions_that_a_cookie_names_stay_apart_and_unnamed(tmp_path, upstream):
    names = ["first-session-id", "other-session-id"]
    with Mitmdump(tmp_path, upstream.url) as proxy:
        for name in names * 2:
            fetch(proxy.port, {"user-agent": "codex", "thread-id": name, "cookie": f"affinity={name}"})
    assert list(load(proxy.capture).requests["request_ordinal"]) == [1, 1, 2, 2]
    assert b"session-id" not in proxy.capture.read_bytes()


def test_a_silent_stream_outlasts_the_idle_timeout_and_an_idle_connection_does_not(tmp_path, upstream):
    with Mitmdump(tmp_path, upstream.url, "--set", "tcp_timeout=2") as proxy:
        silent = send(proxy.port, {"x-act": "gated"})
        for _ in range(2):
            with socket.create_connection(("127.0.0.1", proxy.port), timeout=90) as idle:
                assert idle.recv(1) == b""
        upstream.gate.release()
        assert silent.read() == FIRST + LAST
