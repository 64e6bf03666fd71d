"""A small body that would become millions of values is refused before it is parsed."""

import base64
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.tokens.savings import format_savings
from agent_footprint.wire import limits
from agent_footprint.wire.decoding import zstd
from agent_footprint.wire.limits import TooManyValues, check_values
from agent_footprint.wire.values import parsed
from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, run_of, socket_flow, user, write

PACKED = {"content-encoding": "zstd"}
VALUES = "over the limit of 1,000,000 JSON values"
IN_ALL = "over the limit of 5,000,000 JSON values"
PARTS = "over the limit of 100,000 messages"
HELLO = {"model": "m", "messages": [user("Hello")]}


def wide(count):
    return b"[" + b"{}," * count + b"{}]"


def request(body, dialect="responses"):
    return flow(zstd.compress(body), answer(), headers=PACKED, path=PATHS[dialect])


def reply(body, content_type=""):
    headers = PACKED | {"content-type": content_type}
    return flow(HELLO, zstd.compress(body), response_headers=headers, path=PATHS["anthropic"])


def aws_frame(event):
    payload = b'{"bytes":"%b"}' % base64.b64encode(event)
    return (len(payload) + 16).to_bytes(4) + bytes(8) + payload + bytes(4)


def turn(*messages):
    return socket_flow((True, {"type": "response.create", **ask(user("go"))}), *((False, each) for each in messages))


BOMBS = {
    "a field": (lambda: request(b'{"input":[],"x":%b}' % wide(600_000)), VALUES),
    "a field before the history": (lambda: request(b'{"x":%b,"input":[]}' % wide(600_000)), VALUES),
    "many fields": (lambda: request(b"{" + b'"a":1,' * 1_200_000 + b'"input":[]}'), VALUES),
    "the history": (lambda: request(b'{"input":%b}' % wide(600_000)), VALUES),
    "many items": (lambda: request(b'{"input":%b}' % wide(110_000)), PARTS),
    "many blocks": (lambda: request(b'{"messages":[{"role":"user","content":%b}]}' % wide(110_000), "chat"), PARTS),
    "many tools": (lambda: request(b'{"input":[],"tools":%b}' % wide(110_000)), PARTS),
    "many blocks in a reply": (lambda: reply(b'{"content":%b}' % wide(110_000)), PARTS),
    "an output": (lambda: request(json.dumps(ask(output("a", wide(3_000_000).decode()))).encode()), IN_ALL),
    "arguments": (lambda: request(json.dumps(ask(call("a", "shell", wide(3_000_000).decode()))).encode()), IN_ALL),
    "a reply": (lambda: reply(b'{"content":%b}' % wide(600_000)), VALUES),
    "an event": (lambda: reply(b'data: {"type":"message_start","x":%b}\n\n' % wide(600_000)), VALUES),
    "many events": (lambda: reply(b"data:{}\n\n" * 1_000_000), "over the limit of 500,000 events"),
    "wide events": (lambda: reply(b'data: {"x":%b}\n\n' % wide(300_000) * 10), IN_ALL),
    "an AWS event": (
        lambda: reply(aws_frame(b'{"type":"message_start","x":%b}' % wide(600_000)), "vnd.amazon.eventstream"),
        VALUES,
    ),
    "a client's message": (lambda: socket_flow((True, b'{"type":"response.create","x":%b}' % wide(600_000))), VALUES),
    "a server's message": (lambda: turn(b'{"x":%b,"type":"response.completed"}' % wide(600_000)), VALUES),
}


@pytest.mark.parametrize("where", BOMBS)
def test_the_row_stays_with_the_limit_as_its_problem(where, tmp_path):
    bomb, cause = BOMBS[where]
    run = run_of(tmp_path, bomb(), flow(ask(user("fine")), answer()))
    problem, none = column(run.requests, "problem")
    assert (cause in problem, none) == (True, None), problem
    assert cause in run.warnings[0]


def test_a_known_history_does_not_hide_what_follows_it(tmp_path):
    start = b'{"model":"m","input":[{"role":"user","content":"go"}'
    bombs = [start + b"]}", start + b",%b]}" % wide(600_000), start + b'],"x":%b}' % wide(600_000)]
    problems = column(run_of(tmp_path, *map(request, bombs)).requests, "problem")
    assert problems == [None, f"the request body is {VALUES}", f"the request body is {VALUES}"]


def test_commas_in_a_long_text_are_no_values(tmp_path):
    table = '1,"a\\",2\n' * 600_000
    run = run_of(tmp_path, flow(ask(call("a"), output("a", table)), answer()))
    assert column(run.requests, "problem") == [None]


def test_json_inside_a_string_is_left_as_text():
    text = wide(600_000).decode()
    assert parsed(text, "not parsed") == "not parsed"
    indented = "[\n" + "  {},\n" * 600_000 + "  {}\n]"
    assert format_savings(indented, len) == ()
    assert [kind for kind, _ in format_savings("[\n" + "  {},\n" * 600 + "  {}\n]", len)] == ["pretty_json"]


@given(st.lists(st.text('\\",[{x', max_size=6), min_size=1, max_size=8))
def test_values_are_counted_exactly_whatever_their_strings_hold(strings):
    text = json.dumps(strings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_VALUES", len(strings))
        check_values(text)
        patch.setattr(limits, "MAX_VALUES", len(strings) - 1)
        with pytest.raises(TooManyValues):
            check_values(text.encode())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.slow
def test_the_largest_body_is_refused_under_a_memory_cap(tmp_path):
    capture = write(tmp_path / "run.flow", [request(b'{"input":[],"x":%b}' % wide(40_000_000))])
    command = ["sh", "-c", 'ulimit -d 1500000; exec "$@"', "sh", sys.executable, "-m", "agent_footprint"]
    result = subprocess.run([*command, "report", capture], capture_output=True, text=True)
    assert (capture.stat().st_size < 50_000, result.returncode, IN_ALL in result.stderr) == (True, 0, True), (
        result.stderr
    )
