"""Who the viewer answers. Every request here goes to the server that this module starts."""

import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest

from agent_footprint.analysis.query import query_of
from agent_footprint.viewer.analyst import Analyst
from agent_footprint.viewer.server import Viewer
from tests.support.browser import viewing
from tests.support.invoke import footprint
from tests.support.synthetic import session, write

PROMPT = "a-private-prompt"
PARTS = "answers/parts?conversation=conversation-1&request=1"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewed")
    (folder / "beside.txt").write_text(PROMPT)
    return write(folder / "run.flow", session([("find", "found")], prompt=PROMPT))


@pytest.fixture(scope="module")
def url(capture):
    with viewing(capture) as address:
        yield urlsplit(address)


def ask(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=120)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        is_endless = response.headers["Content-Type"] == "text/event-stream"
        body = response.readline() if is_endless else response.read()
        return response.status, body.decode(), response.headers
    finally:
        connection.close()


def test_it_listens_on_loopback_alone_and_answers_its_own_page(url):
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == url.port] == ["127.0.0.1"]
    own = {"Origin": f"http://{url.netloc}", "Sec-Fetch-Site": "same-origin"}
    status, body, _ = ask(url, url.path + PARTS, **own)
    assert (status, PROMPT in body) == (200, True)
    assert ask(url, f"{url.path}changes", **own)[:2] == (200, 'data: {"version":0,"trouble":null}\n')


def test_each_viewer_has_a_long_secret_of_its_own(url, capture):
    with viewing(capture) as other:
        assert urlsplit(other).path != url.path
        assert ask(urlsplit(other), url.path)[0] == 403
    assert len(url.path.strip("/")) >= 32


@pytest.mark.parametrize("prefix", ["/", "//", "/{short}/", "/{secret}x/", "/x/{secret}/", "/%FF/", "/?{secret}&"])
@pytest.mark.parametrize("route", ["", PARTS, "changes"])
def test_without_the_secret_nothing_is_answered(url, prefix, route):
    secret = url.path.strip("/")
    status, body, _ = ask(url, prefix.format(secret=secret, short=secret[:-1]) + route)
    assert (status, PROMPT in body, secret in body) == (403, False, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "viewer.example:{port}"},
        {"Host": "localhost:{port}"},
        {"Host": "127.0.0.1"},
        {"Host": "127.0.0.1:{port}.example"},
        {"Origin": "http://viewer.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
    ids=str,
)
def test_another_host_name_or_origin_is_refused_even_with_the_secret(url, headers):
    headers = {name: value.format(port=url.port) for name, value in headers.items()}
    assert [ask(url, url.path + route, **headers)[0] for route in ("", PARTS, "changes")] == [403] * 3


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "OPTIONS", "MADEUP"])
def test_nothing_can_be_changed(url, capture, method):
    before = capture.read_bytes()
    status, _, headers = ask(url, url.path + PARTS, method)
    assert (status, headers["Access-Control-Allow-Origin"], capture.read_bytes()) == (405, None, before)


@pytest.mark.parametrize(
    "route", ["beside.txt", "run.flow", "../beside.txt", "%2e%2e/beside.txt", "{folder}/beside.txt"]
)
@pytest.mark.parametrize("under", ["", "answers/", "answers/text?conversation=", "answers/table?name="])
def test_no_file_is_served_by_its_name(url, capture, under, route):
    status, body, _ = ask(url, url.path + under + route.format(folder=capture.parent))
    assert PROMPT not in body
    assert status in (403, 404) or list(json.loads(body)) == ["error"]


@pytest.mark.parametrize(
    ("question", "error"),
    [
        ("request?conversation=conversation-1&request=9", "no request 9: conversation-1 has 2 requests"),
        ("request?conversation=conversation-1&request=-1", "request: '-1' is no whole number"),
        ("request?request=1", "there is no conversation ''"),
        ("text?conversation=conversation-1&request=1&place=7", "request 1 has no part 8"),
        ("call?conversation=conversation-1&call=2", "no call 2: conversation-1 has 1 call"),
        ("table?name=session", "there is no table 'session'"),
        ("finding?finding=gone", "this finding no longer holds"),
        ("whatif?cache-lifetime=2h", "cache-lifetime: '2h' is neither 5m nor 1h"),
        ("probe?probe=0", "there is no such probe"),
    ],
)
def test_a_question_with_no_answer_is_told_why(url, question, error):
    assert json.loads(ask(url, f"{url.path}answers/{question}")[1]) == {"error": error}


@pytest.mark.parametrize("route", ["", PARTS, "changes", "nothing"])
def test_every_response_forbids_other_scripts_frames_caching_and_referrers(url, route):
    headers = ask(url, url.path + route)[2]
    policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert (policy["connect-src"], policy["script-src"][:8], " " in policy["script-src"]) == (
        "'self'",
        "'sha256-",
        False,
    )
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")


@pytest.mark.parametrize("route", ["", PARTS, "changes"])
def test_head_gets_no_body(url, route):
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(f"HEAD {url.path}{route} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode())
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", b"")


def test_the_page_loads_while_its_questions_wait_for_the_input(capture):
    with Viewer() as viewer, ThreadPoolExecutor(1) as pool:
        early = urlsplit(viewer.url)
        asked = pool.submit(ask, early, early.path + PARTS)
        assert (ask(early, early.path)[0], asked.done()) == (200, False)
        viewer.answer_with(Analyst(query_of([capture]), [capture]))
        assert PROMPT in asked.result()[1]


def test_with_no_logs_no_url_is_printed():
    result = footprint("view", "--no-open")
    assert (result.exit_code, result.stdout, "no session log was found" in result.stderr) == (2, "", True)


def test_bad_input_and_a_taken_port_are_refused_before_a_url_is_printed(url, capture):
    for arguments, cause in (
        ([capture.parent / "absent.flow"], "no such file"),
        ([capture.parent / "beside.txt"], "not a capture"),
        ([capture, "--conversation", "other"], "no conversation 'other'"),
        ([capture, "--port", url.port], f"cannot listen on 127.0.0.1:{url.port}"),
    ):
        result = footprint("view", "--no-open", *arguments)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (2, "", True)
