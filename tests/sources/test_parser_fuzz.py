"""Whatever a body holds, it gives a row whose parts add up, and never an exception."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.analysis.summary import summarise
from agent_footprint.wire.events import read_events
from agent_footprint.wire.limits import Unreadable
from tests.support.synthetic import PATHS, flow, profile_of, socket_flow, sse

KEYS = """
type role content text input messages contents tools parts output call_id name arguments id usage response item
tool_calls function tool_use_id tool_call_id source data image_url functionCall functionResponse
functionDeclarations choices delta index message candidates usageMetadata input_tokens prompt_tokens
promptTokenCount iterations error model system instructions previous_response_id conversation content_block
parameters input_schema properties namespace encrypted_content defer_loading inlineData mimeType args cmd
finish_reason client_metadata thread_id
""".split()  # noqa: SIM905
WORDS = """
message user assistant system tool function function_call function_call_output tool_use tool_result text image
input_image namespace additional_tools tool_search_output reasoning response.completed response.output_item.done
error message_start content_block_start content_block_delta message_stop response.create mcp_call exec_command gpt-5
c1
""".split()  # noqa: SIM905

leaves = st.sampled_from([*WORDS, "\ud83d", "", "data:,", None, True, 0, -1, 7, 1e300, 10**30, float("nan")])
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=12,
)
typed = st.builds(
    lambda kind, role, rest: {"type": kind, "role": role, **rest},
    st.sampled_from(WORDS),
    st.sampled_from(WORDS[1:5]),
    st.dictionaries(st.sampled_from(KEYS), values, max_size=4),
)
items = st.lists(
    typed
    | st.builds(lambda item, inner: {**item, "content": inner, "parts": inner}, typed, st.lists(typed, max_size=2)),
    max_size=4,
)
HISTORY = {"responses": "input", "chat": "messages", "anthropic": "messages", "gemini": "contents"}
AGENTS = ["", "codex", "claude-cli/", "geminicli", "opencode/"]


def assert_sound(flows, rows):
    with tempfile.TemporaryDirectory() as folder:
        run = profile_of(Path(folder), *flows)
        assert len(run.requests) == rows
        sums = run.context[["bytes", "tokens"]].sum()
        assert list(sums) == list(run.requests[["bytes", "estimated_input_tokens"]].sum())
        assert (run.context[["bytes", "tokens"]].fillna(0) >= 0).all(axis=None)
        assert len(run.outputs) >= run.outputs["new_in_request"].sum()
        json.dumps(summarise(run), allow_nan=False)


@given(
    st.sampled_from(list(PATHS)),
    st.sampled_from(AGENTS),
    st.lists(st.tuples(items, items, typed), min_size=1, max_size=3),
)
def test_any_json_in_any_dialect(dialect, agent, exchanges):
    history, flows = [], []
    for added, events, fields in exchanges:
        history = history + added
        reply = sse(*(json.dumps(event) for event in events)) if len(events) != 1 else events[0]
        body = {"tools": events, **fields, HISTORY[dialect]: history}
        flows.append(flow(body, reply, path=PATHS[dialect], headers={"user-agent": agent}))
    assert_sound(flows, len(flows))


@given(st.lists(typed | values | st.binary(max_size=20), max_size=5), items)
def test_any_websocket_events(events, history):
    turn = [(True, {"type": "response.create", "input": history}), *((False, event or b"") for event in events)]
    assert_sound([socket_flow(*turn, *turn)], 2)


@given(
    st.sampled_from(list(PATHS.values())),
    st.binary(max_size=40),
    st.sampled_from(["", "gzip", "br", "zstd", "deflate", "x"]),
)
def test_any_bytes_in_any_encoding(path, data, encoding):
    headers = {"content-encoding": encoding}
    assert_sound([flow(data, data, path=path, headers=headers), flow({}, data, path=path, response_headers=headers)], 2)


@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5), max_size=2), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_sse_gives_back_its_events(events, newline, spread):
    blocks = [json.dumps(event, ensure_ascii=False, indent=0 if spread else None).split("\n") for event in events]
    body = "".join(": ping\nevent: e\n" + "".join(f"data: {line}\n" for line in block) + "\n" for block in blocks)
    read = read_events(body.replace("\n", newline).encode(), "")
    assert (list(read), list(read.containing(b"{")), read.last()) == (events, events, events[-1])


@given(
    st.lists(st.sampled_from([b"data:", b" ", b"\n", b"\r", b"{", b"}", b"[", b"\xff", b"\0", b"\x10"])),
    st.sampled_from(["", "amazon.eventstream"]),
)
def test_any_stream_gives_objects_or_a_cause(pieces, content_type):
    try:
        events = read_events(b"".join(pieces), content_type)
    except Unreadable as error:
        assert str(error) == "not JSON"
    else:
        assert all(isinstance(event, dict) for event in [*events, *events.containing(b"{"), events.last()])
