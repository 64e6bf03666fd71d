"""The HTTPS proxy of `record`, and the traffic of a working agent that is not its model's."""

import gzip
import json
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2 as httpx
import psutil
import pytest
from h2.connection import H2Connection
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.sync.client import connect
from websockets.sync.server import serve

from agent_footprint.formats import tags
from agent_footprint.harness.proxy import Proxy
from agent_footprint.wire import harmless
from tests.support.live import BODY, KEY, Mitmdump, exchanges, leaks, states, wait_for
from tests.support.servers import QuietHandler, self_signed, serving
from tests.support.upstream import FIRST, LAST, WHOLE

MEGABYTE = 1 << 20
FINAL = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
RAW = {
    "/103": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + FINAL,
    "/102": b"HTTP/1.1 102 Processing\r\n\r\n" * 2 + FINAL,
    "/trailer": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Sum: 1\r\n\r\n",
}


class Handler(QuietHandler):
    """Acts as the request's `x-act` header says."""

    half_way = threading.Semaphore(0)
    together = threading.Barrier(20)

    def do_POST(self):
        getattr(self, f"act_{self.headers.get('x-act', 'ok')}")()

    do_GET = do_PUT = do_PATCH = do_POST

    def act_ok(self):
        self.read_body()
        self.answer(b'{"ok": true}', headers={"Content-Type": "application/json"})

    def act_model(self):
        self.read_body()
        self.answer(WHOLE, headers={"Content-Type": "application/json"})

    def act_together(self):
        self.read_body()
        self.together.wait(60)
        self.answer(FIRST + LAST)

    def act_raw(self):
        self.wfile.write(RAW[self.path])

    def act_upload(self):
        left = int(self.headers["Content-Length"]) - len(self.rfile.read(MEGABYTE))
        self.half_way.release()
        while left:
            left -= len(self.rfile.read(min(left, MEGABYTE)))
        self.answer(b"")

    def act_download(self):
        self.read_body()
        self.answer(b"[" + b" " * 100 * MEGABYTE, headers={"Content-Type": "application/json"})

    def act_refuse(self):
        self.read_body()
        sent = self.headers["x-bf-vk"]
        self.send_response(307, f"Not for {sent}")
        body = gzip.compress(f'{{"error": {{"message": "Unknown key {sent}"}}}}'.encode())
        echoes = {"Location": f"/login/{sent}", "x-request-id": sent, "x-issued": sent[::-1]}
        for name, value in (echoes | {"Content-Encoding": "gzip", "Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def act_garbage(self):
        self.read_body()
        self.wfile.write(f"HTTP/1.1 200 OK\r\nx-issued {KEY[::-1]}\r\n\r\n".encode())


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    trusted, unknown = self_signed(folder, "trusted"), self_signed(folder, "unknown")
    trust = ["--set", f"ssl_verify_upstream_trusted_ca={trusted}"]
    with ExitStack() as stack:
        proxy = Proxy(folder / "run.flow", None, auth="allow", model_only=True, arguments=[*trust, "--verbose"])
        stack.enter_context(proxy)
        yield SimpleNamespace(
            proxy=proxy,
            plain=stack.enter_context(serving(Handler)),
            secure=stack.enter_context(serving(Handler, trusted)),
            trust=trust,
            trusted=trusted,
            unknown=unknown,
        )


@pytest.fixture
def saved(world):
    """The exchanges that the capture has gained during the test."""
    before = len(exchanges(world.proxy.capture))
    return lambda: exchanges(world.proxy.capture)[before:]


@pytest.fixture(scope="module")
def client(world):
    trust = ssl.create_default_context(cafile=world.proxy.ca_certificate)
    with httpx.Client(proxy=world.proxy.url, verify=trust, http2=True, timeout=90, trust_env=False) as opened:
        yield opened


def curl(proxy, *arguments):
    argv = ["curl", "-qs", "-m", "90", "--noproxy", "", "-x", proxy.url, *map(str, arguments)]
    return subprocess.run(argv, capture_output=True)


def tunnel(proxy, url):
    authority = urlsplit(url).netloc
    opened = socket.create_connection(("127.0.0.1", proxy.port), timeout=90)
    opened.sendall(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
    assert opened.recv(100).startswith(b"HTTP/1.1 200")
    return opened


def peak_megabytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) >> 10 for line in status if line.startswith("VmHWM"))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/surveys/7/responses", f"password={KEY}"),
        ("/v1/messages", json.dumps({"to": "+1555", "api_secret": KEY})),
        ("/v1/messages", json.dumps({"messages": [{"to": "+1555"}], "api_secret": KEY})),
        ("/v1/chat/completions", json.dumps([KEY])),
    ],
)
def test_a_path_alone_does_not_make_a_model_request(world, client, saved, path, body):
    assert client.post(world.plain + path, content=body).json() == {"ok": True}
    assert saved() == []


@pytest.mark.parametrize(
    ("method", "path", "body", "unread_api"),
    [
        ("POST", "/api/chat", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}, None),
        ("POST", "/own/path", {"input": "x" * MEGABYTE, "model": "m"}, None),
        ("POST", "/v1/responses", {"prompt": {"id": "stored"}}, None),
        ("GET", "/v1/responses/resp_67cb71b351908190a308f385?stream=true", None, None),
        ("POST", "/v1/responses/resp_67cb71b351908190a308f385/cancel", None, None),
        ("POST", "/model/nova/converse", {"messages": []}, "Bedrock Converse"),
        ("POST", "/v1/completions", {"prompt": "x" * MEGABYTE, "model": "m"}, "legacy completions"),
    ],
)
def test_model_traffic_of_each_kind_is_kept_whole(world, client, saved, method, path, body, unread_api):
    sent = client.request(method, world.secure + path, json=body, headers={"x-act": "model"}).request
    [exchange] = saved()
    assert (exchange.path, exchange.request_body, exchange.response_body) == (path, sent.content, WHOLE)
    assert (exchange.tag.get("unread_api"), tags.audit(exchange).unchanged) == (unread_api, True)


@pytest.mark.parametrize(
    ("method", "path", "start"),
    [("PUT", "/v1/responses", BODY), ("PATCH", "/file", b"\0"), ("POST", "/import", b'{"rows": [[')],
)
def test_an_upload_reaches_its_server_before_it_is_whole(world, client, saved, method, path, start):
    def pieces():
        yield start.ljust(2 * MEGABYTE)
        assert Handler.half_way.acquire(timeout=60)
        yield b" "

    headers = {"x-act": "upload", "Content-Length": str(2 * MEGABYTE + 1)}
    assert client.request(method, world.secure + path, content=pieces(), headers=headers).status_code == 200
    assert saved() == []


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
@pytest.mark.parametrize("reverse", [False, True], ids=["HTTPS proxy", "reverse proxy"])
def test_large_bodies_are_not_held(world, tmp_path, reverse):
    upload = tmp_path / "upload"
    upload.write_bytes(b'{"rows": [' + b"[1]," * 25 * MEGABYTE)
    with Proxy(tmp_path / "run.flow", world.plain if reverse else None, model_only=not reverse) as proxy:
        route = ["--noproxy", "*", f"{proxy.url}/import"] if reverse else [f"{world.plain}/import"]
        idle = peak_megabytes(proxy.pid)
        assert curl(proxy, "-H", "x-act: upload", "-X", "POST", "-T", upload, *route).returncode == 0
        assert Handler.half_way.acquire(timeout=60)
        assert len(curl(proxy, "-H", "x-act: download", "-d", '{"input": 1}', *route).stdout) > 100 * MEGABYTE
        assert peak_megabytes(proxy.pid) < idle + 30
    bodies = [(exchange.request_body, exchange.response_body) for exchange in exchanges(proxy.capture)]
    assert bodies == ([(None, b""), (b'{"input": 1}', None)] if reverse else [])


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_a_download_waits_for_an_http2_client_whose_window_is_shut(world, tmp_path):
    with Proxy(tmp_path / "run.flow", world.secure, arguments=world.trust) as proxy:
        context = ssl.create_default_context(cafile=proxy.ca_certificate)
        context.set_alpn_protocols(["h2"])
        idle = peak_megabytes(proxy.pid)
        with context.wrap_socket(
            socket.create_connection(("127.0.0.1", proxy.port)), server_hostname="127.0.0.1"
        ) as tls:
            http2 = H2Connection()
            http2.initiate_connection()
            target = {":method": "GET", ":scheme": "https", ":authority": "host", ":path": "/"}
            http2.send_headers(1, [*target.items(), ("x-act", "download")], end_stream=True)
            tls.sendall(http2.data_to_send())
            received = 0
            while received < http2.local_settings.initial_window_size:
                received += len(tls.recv(1 << 16))
            threading.Event().wait(3)
            assert peak_megabytes(proxy.pid) < idle + 30


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_an_upload_waits_for_a_server_that_is_slow_to_connect(world, tmp_path):
    class Slow(Handler):
        def setup(self):
            threading.Event().wait(3)
            super().setup()

    (tmp_path / "upload").write_bytes(bytes(100 * MEGABYTE))
    with serving(Slow, world.trusted) as url, Proxy(tmp_path / "run.flow", url, arguments=world.trust) as proxy:
        idle = peak_megabytes(proxy.pid)
        assert curl(proxy, "--noproxy", "*", "-fT", tmp_path / "upload", proxy.url).returncode == 0
        assert peak_megabytes(proxy.pid) < idle + 30


def test_twenty_streams_run_at_once(world, saved):
    options = ["--cacert", world.proxy.ca_certificate, "-H", "x-act: together", "-d", BODY.decode()]
    result = curl(world.proxy, "-Z", *options, f"{world.secure}/v1/responses?[1-20]")
    assert (result.stdout.count(LAST), len(wait_for(lambda: saved()[19:]))) == (20, 1)


@pytest.mark.parametrize("path", RAW)
def test_interim_replies_and_trailers_do_not_hang(world, client, path):
    assert client.get(world.plain + path, headers={"x-act": "raw"}).content == b"hi"


def test_a_server_with_its_own_certificate_is_the_client_s_to_verify(world, saved):
    with serving(Handler, world.unknown) as url:
        request = ["-d", BODY.decode(), f"{url}/v1/responses"]
        for trust in (["-k"], ["--cacert", world.unknown]):
            assert curl(world.proxy, *trust, *request).stdout == b'{"ok": true}'
        assert curl(world.proxy, "--cacert", world.proxy.ca_certificate, *request).returncode == 60
    assert saved() == []
    assert urlsplit(url).netloc in world.proxy.counts["relayed"]


def test_a_server_that_wants_the_client_s_certificate_gets_it(world):
    own = ["--cert", world.unknown, "--key", world.unknown.with_suffix(".key")]
    with serving(Handler, world.trusted, client_ca=world.unknown) as url:
        assert curl(world.proxy, "--cacert", world.trusted, *own, url).stdout == b'{"ok": true}'


def test_a_client_that_refuses_our_certificate_is_relayed_when_it_tries_again(world, tmp_path):
    with Proxy(tmp_path / "run.flow", None, model_only=True, arguments=world.trust) as proxy:
        assert curl(proxy, "--cacert", world.trusted, world.secure).returncode == 60
        wait_for(lambda: proxy.counts["distrusted"])
        assert curl(proxy, "--cacert", world.trusted, world.secure).returncode == 0


def test_block_relays_nothing_unread(world, tmp_path):
    with Proxy(tmp_path / "run.flow", None, auth="block", model_only=True) as proxy:
        request = ["-k", "-w", "%{http_code}", "-H", f"x-api-key: {KEY}", "-T", world.trusted, world.secure]
        assert curl(proxy, *request).stdout.endswith(b"403")


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.readline())


class Greeter(Echo):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        super().handle()


@pytest.mark.parametrize("line", [b"HELO host\r\n", b"\0\1\2\n", b"PRI * HTTP/2.0\r\n", b"SSH-2.0-test\r\n"])
def test_another_protocol_passes_through_a_tunnel(world, line):
    with serving(Echo) as url, tunnel(world.proxy, url) as opened:
        opened.sendall(line)
        assert opened.recv(100) == line


def test_a_server_that_speaks_first_is_heard(world):
    with serving(Greeter) as url, tunnel(world.proxy, url) as opened:
        assert opened.recv(100) == b"220 ready\r\n"
        opened.sendall(b"QUIT\r\n")
        assert opened.recv(100) == b"QUIT\r\n"


def test_a_model_request_that_is_slow_to_start_is_still_recorded(world, saved):
    with tunnel(world.proxy, world.plain) as opened:
        for piece in (b"PO", b"ST /v1/responses HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n" % len(BODY) + BODY):
            threading.Event().wait(0.5)
            opened.sendall(piece)
        assert opened.recv(12) == b"HTTP/1.1 200"
    assert [exchange.request_body for exchange in saved()] == [BODY]


def test_a_tunnel_goes_through_the_user_s_own_proxy_unless_exempt(world, tmp_path):
    options = ("--proxyauth", f"me:{KEY}", "--ignore-hosts", ".*", "--set", "connection_strategy=lazy")
    (tmp_path / "nothing.py").touch()
    with (
        Mitmdump(tmp_path, None, *options, script=tmp_path / "nothing.py") as corporate,
        serving(Handler, world.unknown) as through,
        serving(Handler, world.unknown) as exempt,
    ):
        login = f"http://me:{KEY}@127.0.0.1:{corporate.port}"
        proxies = {"https": login, "no": urlsplit(exempt).netloc}
        with Proxy(tmp_path / "near.flow", None, model_only=True, proxies=proxies) as proxy:
            for url in (through, exempt):
                assert curl(proxy, "--cacert", world.unknown, url).stdout == b'{"ok": true}'
    assert [f"server connect {urlsplit(url).netloc}" in corporate.log for url in (through, exempt)] == [True, False]


def test_a_closed_port_fails_as_it_would_have_and_a_model_request_to_it_is_saved(world, saved):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert curl(world.proxy, url).returncode != 0
        assert curl(world.proxy, "-w", "%{http_code}", "-d", BODY.decode(), url + "/v1/responses").stdout[-3:] == b"502"
    assert [exchange.request_body for exchange in saved()] == [BODY]


@pytest.mark.parametrize(("path", "unread_api"), [("/responses", None), ("/v1/realtime", "OpenAI Realtime")])
def test_a_socket_is_saved_only_if_it_is_a_model_s(world, saved, path, unread_api):
    def echo(connection):
        for message in connection:
            connection.send(message)

    protocols = ["realtime", f"token.{KEY}"]
    with serve(echo, "127.0.0.1", 0, subprotocols=protocols[1:]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, others = f"ws://127.0.0.1:{server.socket.getsockname()[1]}{path}", world.proxy.counts["other"].total()
        with connect(url, proxy=world.proxy.url, subprotocols=protocols, open_timeout=90) as opened:
            for message in ("hello", '{"type": "input_audio_buffer.append"}'):
                opened.send(message)
                assert opened.recv(90) == message
            opened.close(reason=f"token.{KEY}")
        wait_for(lambda: saved() or world.proxy.counts["other"].total() > others)
    assert [exchange.tag["unread_api"] for exchange in saved()] == ([unread_api] if unread_api else [])
    assert leaks(written(world.proxy)) == []


def written(proxy):
    return proxy.capture.read_bytes() + "\n".join(list(proxy.log)).encode()


def test_a_secret_that_the_upstream_repeats_or_issues_is_not_stored(world, client, saved):
    request = {"url": f"{world.plain}/v1/responses", "content": BODY}
    refusal = client.post(**request, headers={"x-act": "refuse", "x-bf-vk": KEY})
    assert (refusal.headers["location"], refusal.json()["error"]["message"]) == (f"/login/{KEY}", f"Unknown key {KEY}")
    assert client.post(**request, headers={"x-act": "garbage"}).status_code == 502
    refused, _ = saved()
    assert json.loads(refused.response_body) == {"error": {"message": "Unknown key [redacted]"}}
    assert (tags.audit(refused).unchanged, tags.audit(refused).authorization_present) == (True, False)
    assert leaks(written(world.proxy)) + leaks(written(world.proxy), KEY[::-1]) == []


def test_half_a_request_is_not_quoted_in_the_log(world):
    with socket.create_connection(("127.0.0.1", world.proxy.port)) as opened:
        opened.sendall(f"POST {world.plain}/ HTTP/1.1\r\nx-bf-vk: {KEY}".encode())
    wait_for(lambda: b"before completing request headers" in written(world.proxy))
    assert leaks(written(world.proxy)) == []


OWN_MEANING = {"connection", "content-length", "content-encoding", "expect", "transfer-encoding", "upgrade", "te"}
NAMES = (
    st.from_regex(r"[a-z][a-z0-9-]{0,20}", fullmatch=True) | st.sampled_from(sorted(harmless.WORD_HEADERS))
).filter(lambda name: name not in OWN_MEANING | harmless.SESSION_HEADERS | harmless.ID_HEADERS)
FORMS = st.sampled_from(["{}", "Token {}", "a=1; b={}", '{{"config":{{"k":"{}"}}}}', "https://host/{}/x"])


@settings(max_examples=25)
@given(st.randoms(), st.dictionaries(NAMES, FORMS, max_size=4), st.dictionaries(NAMES, FORMS))
def test_no_part_of_a_secret_in_any_header_or_parameter_reaches_the_disk_or_the_log(
    world, client, chance, headers, parameters
):
    # Letters that no other part of a capture has in a row, so that any five of them are a leak.
    secret = "".join(chance.choice("QXZJ") + chance.choice("qxzj") + chance.choice("789") for _ in range(8))
    headers = {name: form.format(secret) for name, form in headers.items()}
    parameters = {name: form.format(secret) for name, form in parameters.items()}
    before = len(states(world.proxy.capture))
    client.post(f"{world.secure}/{secret}/v1/responses", content=BODY, headers=headers, params=parameters)
    assert len(states(world.proxy.capture)) == before + 1
    assert leaks(written(world.proxy), secret) == []
