"""`footprint record` around small programs: signals, exit codes, files and faults."""

import base64
import os
import pty
import re
import resource
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from agent_footprint import load
from agent_footprint.harness.endpoint import Endpoint
from agent_footprint.harness.proxy import Proxy
from agent_footprint.isolation.sandbox import Sandbox
from agent_footprint.wire.decoding import zstd
from tests.support.live import KEY, audits, exchanges, fetch, leaks, send, wait_for
from tests.support.recording import corporate_proxy, record, run_in
from tests.support.upstream import FIRST, LAST, Upstream

PRELUDE = """
import json, os, signal, sys, urllib.request
def post(url, body={"model": "m", "input": "hello"}, **headers):
    return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read()
def ask(*body):
    return post(os.environ["OPENAI_BASE_URL"] + "/responses", *body)
"""
ENV = {"PATH": os.environ["PATH"], "COLUMNS": "120"}
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "100%d.flow"


def python(source):
    return ["--", sys.executable, "-u", "-c", PRELUDE + source]


def run(argv, env=None, **options):
    return subprocess.run(argv, env=ENV | (env or {}), capture_output=True, text=True, timeout=200, **options)


def test_the_client_owns_stdin_stdout_and_the_exit_code(capture, upstream):
    capture.write_text("old")
    capture.chmod(0o644)
    client = python("ask(); print(input().upper()); sys.exit(7)")
    result = run(record(capture, "--force", "--upstream", upstream.url, *client), input="json\n")
    assert (result.returncode, result.stdout) == (7, "JSON\n")
    assert "1 request" in result.stderr
    assert capture.stat().st_mode & 0o777 == 0o600
    assert [(audit.unchanged, audit.recording) for audit in audits(capture)] == [(True, "reverse proxy")]


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["--", "true"], {}, "exists. Choose another name"),
        (["--force", "--", "no-such-client"], {}, "cannot start no-such-client"),
        (["--force", "--upstream", "api.openai.com"], {}, "expected a URL"),
        (["--force", "--upstream", f"https://me:{KEY}@host"], {}, "takes no login"),
        (["--force", "--", "true"], {"ALL_PROXY": f"socks5://me:{KEY}@127.0.0.1"}, "no other kind"),
        (["--force", "--port", "BUSY", "--", "true"], {}, "address already in use"),
    ],
)
def test_a_refusal_leaves_the_old_capture_alone(capture, arguments, env, message):
    capture.write_text("old")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = run(record(capture, *(a.replace("BUSY", str(busy.getsockname()[1])) for a in arguments)), env)
    assert (result.returncode, capture.read_text()) == (2, "old")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert leaks(result.stderr.encode()) == []


def test_likely_causes_when_nothing_arrived(capture):
    client = """
import ssl
try:
    urllib.request.urlopen("https://localhost:9/v1/responses", context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
finally:
    os.kill(os.getpid(), signal.SIGKILL)"""
    result = run(record(capture, *python(client)))
    assert result.returncode == 137
    for cause in ("No model request arrived", "code 137", "did not trust the proxy's certificate for localhost"):
        assert cause in result.stderr


WAITS_FOR_CTRL_C = """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", sys.stdin.isatty())
signal.sigwait([signal.SIGINT])
ask()
sys.exit(40 + len(signal.sigpending()))"""


def test_ctrl_c_at_a_terminal_reaches_the_client_once_and_not_the_proxy(capture, upstream):
    keyboard, terminal = pty.openpty()
    login = [sys.executable, "-c", "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"]
    argv = record(capture, "--upstream", upstream.url, *python(WAITS_FOR_CTRL_C))
    with subprocess.Popen([*login, *argv], env=ENV, stdin=terminal) as process, open(keyboard, "r+b", 0) as screen:
        os.close(terminal)
        assert screen.readline().split() == [b"ready", b"True"]
        screen.write(b"\x03")
        assert process.wait(90) == 40
    assert len(exchanges(capture)) == 1


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_sigint_without_a_terminal_does_the_same(capture, upstream, kill):
    argv = record(capture, "--upstream", upstream.url, *python(WAITS_FOR_CTRL_C))
    with subprocess.Popen(argv, env=ENV, start_new_session=True, **PIPES) as process:
        assert process.stdout.readline() == "ready False\n"
        kill(process.pid, signal.SIGINT)
        process.communicate(timeout=90)
    assert (process.returncode, len(exchanges(capture))) == (40, 1)


def test_without_a_client_it_says_how_to_point_one(capture, upstream):
    with subprocess.Popen(record(capture), env=ENV, **PIPES) as process:
        assert "until Ctrl-C" in process.stderr.readline()
        exports = ""
        while "GRPC_" not in exports:
            exports += process.stderr.readline()
        client = python(f"post('{upstream.url}/v1/responses')")[1:]
        assert run(["sh", "-c", f'{exports}exec "$@"', "sh", *client]).returncode == 0
        ca = re.search(r"SSL_CERT_FILE=(\S+)", exports)[1]
        assert os.path.exists(ca)
        process.terminate()
        process.communicate(timeout=90)
    assert (process.returncode, len(exchanges(capture)), os.path.exists(ca)) == (0, 1, False)


def test_the_proxy_of_a_killed_record_saves_what_is_in_flight_and_ends(capture, upstream):
    argv = record(capture, "--upstream", upstream.url)
    with subprocess.Popen(argv, env=ENV | {"TMPDIR": str(capture.parent)}, **PIPES) as process:
        process.stderr.readline()
        [proxy] = psutil.Process(process.pid).children()
        port = next(each.laddr.port for each in proxy.net_connections() if each.status == psutil.CONN_LISTEN)
        streams = [send(port, {"x-act": "stall"}) for _ in range(3)]
        assert [stream.read(len(FIRST)) for stream in streams] == [FIRST] * 3
        process.kill()
    wait_for(lambda: not proxy.is_running() or proxy.status() == psutil.STATUS_ZOMBIE)
    assert [exchange.response_body for exchange in exchanges(capture)] == [FIRST] * 3


def test_codex_from_pypi_needs_no_command_on_the_path(capture):
    with Sandbox() as sandbox:
        argv = sandbox.contain(record(capture, "--", "codex", "--version"))
        assert "0.162.0" in run(argv, env=sandbox.environment({"PATH": "/nowhere"})).stdout


def test_the_https_proxy_keeps_the_corporate_one_and_leaves_logins_out(capture, tmp_path):
    password = KEY[::-1]
    with Endpoint() as endpoint, corporate_proxy(tmp_path, endpoint, "--proxyauth", f"me:{password}") as corporate:
        client = f"""
try:
    post("https://login.example/oauth/token", {{"refresh_token": "{KEY}"}})
except urllib.error.HTTPError as error:
    assert error.code == 404
for url in ("https://secure.example/v1/responses", "http://plain.example/v1/responses", "{endpoint.url}/v1/responses"):
    post(url, authorization="Bearer {KEY}")"""
        through = f"http://me:{password}@127.0.0.1:{corporate.port}"
        env = {"https_proxy": through, "HTTP_PROXY": through, "NO_PROXY": "127.0.0.0/8"}
        result = run(record(capture, *python(client)), env | {"REQUESTS_CA_BUNDLE": str(corporate.ca)})
    assert result.returncode == 0, result.stderr
    passed = [served.headers.get("x-meant-for") for served in endpoint.log]
    assert passed == ["login.example", "secure.example", "plain.example", None]
    assert [exchange.host for exchange in exchanges(capture)] == ["secure.example", "plain.example", "127.0.0.1"]
    assert [audit.auth_mode for audit in audits(capture)] == ["allow", "allow", "flag"]
    written = capture.read_bytes() + result.stderr.encode()
    assert leaks(written) + leaks(written, password) == []
    assert base64.b64encode(f"me:{password}".encode())[:8] not in written


@pytest.mark.parametrize("name", ["run.flow", "run.flow.zst"])
def test_on_a_full_disk_it_warns_and_keeps_forwarding(tmp_path, upstream, name):
    client = """
for text in ("small", os.urandom(4_000_000).hex(), "small again"):
    assert b"completed" in ask({"model": "m", "input": text})"""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    result = run(record(tmp_path / name, "--upstream", upstream.url, *python(client)), preexec_fn=limit)
    assert (result.returncode, len(upstream.seen)) == (0, 3)
    assert "File too large. Traffic is still forwarded" in result.stderr
    assert load(tmp_path / name).requests.proxy_integrity.tolist() == [True, True]


def test_a_compressed_capture_is_whole_after_a_kill(tmp_path, upstream):
    with Proxy(tmp_path / "run.flow.zst", upstream.url) as proxy:
        for _ in range(3):
            fetch(proxy.port)
        assert send(proxy.port, {"x-act": "stall"}).read(len(FIRST)) == FIRST
        os.kill(proxy.pid, signal.SIGKILL)
    (tmp_path / "run.flow").write_bytes(zstd.decompress(proxy.capture.read_bytes()))
    assert [exchange.response_body for exchange in exchanges(tmp_path / "run.flow")] == [FIRST + LAST] * 3


def test_the_tag_says_when_tool_search_was_kept_on(capture):
    client = """
assert os.environ["ENABLE_TOOL_SEARCH"] == "true"
try:
    post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {"model": "m", "messages": []}, authorization="Bearer k")
except urllib.error.HTTPError as error:
    sys.exit(error.code - 400)"""
    argv = record(capture, "--upstream", "https://api.anthropic.com", "--auth", "block", *python(client))
    with Sandbox() as sandbox:
        assert run_in(sandbox, argv).returncode == 3
    assert [(a.recording, a.blocked) for a in audits(capture)] == [("reverse proxy, ENABLE_TOOL_SEARCH=true", True)]


@pytest.mark.parametrize("name", ["run.flow", "run.flow.zst"])
def test_a_capture_that_the_agent_deletes_or_empties_ends_whole_with_a_warning(tmp_path, upstream, name):
    client = f"import shutil; ask(); os.truncate('out/{name}', 0); ask(); shutil.rmtree('out')"
    result = run(record(f"out/{name}", "--upstream", upstream.url, *python(client)), cwd=tmp_path)
    for message in ("was cut short", "was deleted or moved", "2 requests"):
        assert message in result.stderr
    assert load(tmp_path / "out" / name).requests.proxy_integrity.tolist() == [True, True]


def test_a_second_recording_cannot_take_the_file_even_by_force(capture, upstream):
    with Proxy(capture, upstream.url) as first:
        fetch(first.port)
        result = run(record(capture, "--force", "--", "true"))
        fetch(first.port)
    assert (result.returncode, len(exchanges(capture))) == (2, 2)
    assert "is being written by another recording" in result.stderr


def test_the_ca_s_key_is_off_the_disk_before_the_client_starts_and_a_kill_leaves_no_folder(capture, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    client = 'grep -rl "PRIVATE KEY" "$TMPDIR"; ls "$TMPDIR"/*/*ca*; kill -9 $PPID'
    result = run(record(capture, "--", "sh", "-c", client), {"TMPDIR": str(scratch)})
    names = [os.path.basename(line) for line in result.stdout.split()]
    assert {name.partition(".")[0] for name in names} == {"mitmproxy-ca-cert"}
    wait_for(lambda: not any(scratch.iterdir()))


def test_a_header_that_the_user_wants_is_kept(capture, upstream):
    client = python("post(os.environ['OPENAI_BASE_URL'] + '/responses', team='research', tenant='acme')")
    run(record(capture, "--keep-header", "team", "--upstream", upstream.url, *client))
    [exchange] = exchanges(capture)
    assert (exchange.request_headers["team"], exchange.request_headers["tenant"][:10]) == ("research", "[redacted]")


JOB_CONTROL = """
import os, signal, subprocess, sys
os.login_tty(int(sys.argv[1]))
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
job = subprocess.Popen(sys.argv[2:], process_group=0, stderr=subprocess.DEVNULL)
os.tcsetpgrp(0, job.pid)
status = os.waitpid(job.pid, os.WUNTRACED)[1]
if not os.WIFSTOPPED(status):
    sys.exit(1)
os.killpg(job.pid, signal.SIGCONT)
sys.exit(100 + os.WSTOPSIG(status) + job.wait())
"""


@pytest.mark.parametrize(
    ("whom", "number"), [("os.getpid()", signal.SIGTSTP), ("os.getpid()", signal.SIGSTOP), ("0", signal.SIGTSTP)]
)
def test_a_client_that_suspends_itself_gives_the_terminal_back_and_goes_on(capture, upstream, whom, number):
    argv = record(capture, "--upstream", upstream.url, *python(f"os.kill({whom}, {int(number)}); ask()"))
    keyboard, terminal = pty.openpty()
    try:
        shell = run([sys.executable, "-c", JOB_CONTROL, str(terminal), *argv], pass_fds=[terminal])
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert (shell.returncode, len(exchanges(capture))) == (100 + number, 1)
