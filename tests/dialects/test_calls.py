"""Calls that are streamed in pieces or written as text."""

import pytest

from tests.dialects.exchanges import calls_in
from tests.support.synthetic import PATHS, column, flow, prose, run_of, size, sse, user

TEACHING = "Tool use is written in XML tags.\n\n<weigh_parcel>\n<label>its label</label>\n</weigh_parcel>"
WEIGH = "<weigh_parcel>\n<label>P-7</label>\n</weigh_parcel>"


def piece(**call):
    return {"candidates": [{"content": {"parts": [{"functionCall": call}]}}]}


def at(path, **value):
    return piece(partialArgs=[{"jsonPath": path, **value}], willContinue=True)


def test_vertex_streams_arguments_by_path():
    stream = sse(
        piece(name="ship", willContinue=True),
        at("$.to.city", stringValue="Os", willContinue=True),
        at("$.to.city", stringValue="lo"),
        at("$.items[0].kg", numberValue=2.5),
        at("$.items[1]['fragile?']", boolValue=False),
        at("$.items[999999999]", numberValue=1),
        at("$.note", nullValue=None),
        piece(),
        piece(name="ship", partialArgs=[{"jsonPath": "$.to", "stringValue": "Rome"}]),
        piece(name="log", args={"n": 1}),
    )
    assert calls_in("gemini", stream) == [
        ("ship", {"to": {"city": "Oslo"}, "items": [{"kg": 2.5}, {"fragile?": False}], "note": None}),
        ("ship", {"to": "Rome"}),
        ("log", {"n": 1}),
    ]


def chunk(arguments, name=None, **call):
    return {"choices": [{"delta": {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **call}]}}]}


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([chunk('{"n"', "a", index=0, id="1"), chunk(":1}", "a", index=0)], ["a"]),
        ([chunk('{"n"', "a", index=0, id="1"), chunk(":1}", index=0, id="2")], ["a"]),
        ([chunk("{}", "a", index=0, id="1"), chunk('{"n":1}', index=0)], ["a"]),
        ([chunk('{"n":1}', "a", index=0, id="1"), chunk('{"n":1}', "a", index=0, id="1")], ["a"]),
        ([chunk('{"n":1}', "a", index=0, id="1"), chunk('{"n":1}', "a", index=0, id="2")], ["a", "a"]),
        ([chunk('{"n":1}', "a"), chunk('{"n":1}', "a"), chunk('{"n":1}', "b")], ["a", "a", "b"]),
        ([chunk("{", "a", index=0), chunk('{"n":1}', "b", index=1), chunk('"n":1}', index=0)], ["a", "b"]),
    ],
)
def test_the_ways_that_chat_services_cut_a_call(chunks, expected):
    assert calls_in("chat", sse(*chunks)) == [(name, '{"n":1}') for name in expected]


def test_a_block_that_anthropic_leaves_out_is_no_call():
    start = {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "a"}}
    assert calls_in("anthropic", sse(start, {"type": "content_block_stop", "index": 0, "incomplete": True})) == []


def written_calls(text, system=TEACHING, **more):
    messages = [{"role": "system", "content": system}, user("go")]
    return calls_in("chat", {"choices": [{"message": {"content": text}}]}, messages=messages, **more)


@pytest.mark.parametrize(
    "text", [WEIGH, f"First this.\n{WEIGH}\nThen more.", f"Now:{WEIGH}\n", f"```\nx\n```\n{WEIGH}"]
)
def test_a_written_call(text):
    assert written_calls(text) == [("weigh_parcel", {"label": "P-7"})]


def test_a_written_call_may_hold_markup_and_fences():
    content = "```\n<content>a</content>\n<read_file><path>b</path></read_file>"
    text = f"<write_to_file>\n<path>a.md</path>\n<content>\n{content}\n</content>\n</write_to_file>"
    assert written_calls(text) == [("write_to_file", {"path": "a.md", "content": content})]


@pytest.mark.parametrize(
    ("text", "more"),
    [
        (f"Like this:\n```xml\n{WEIGH}\n```", {}),
        (f"Write `{WEIGH}` to weigh it.", {}),
        ("<order_line>\n<label>P-7</label>\n</order_line>", {}),
        ("<weigh_parcel>is a tool</weigh_parcel>", {}),
        ("<weigh_parcel>\n<label>P-7", {}),
        ("<read_file><path>a</path></read_file>", {"system": "You explain XML."}),
        (WEIGH, {"system": f"Answer in XML, as in {WEIGH}"}),
        (WEIGH, {"tools": [{"type": "function", "function": {"name": "a"}}]}),
    ],
)
def test_other_xml_is_no_call(text, more):
    assert written_calls(text, **more) == []


def blocks(*texts):
    return [{"type": "text", "text": text} for text in texts]


@pytest.mark.parametrize("is_taught", [True, False])
@pytest.mark.parametrize("is_joined", [True, False])
@pytest.mark.parametrize("dialect", ["chat", "anthropic"])
def test_a_result_message_is_the_output_of_its_call(tmp_path, dialect, is_joined, is_taught):
    mcp = "<use_mcp_tool>\n<server_name>post</server_name>\n<tool_name>track</tool_name>\n</use_mcp_tool>"
    steps = [
        ("Listing.\n<execute_command>\n<command>ls -l</command>\n</execute_command>", "execute_command for 'ls -l'"),
        (mcp, "use_mcp_tool for 'post'"),
    ]
    system = TEACHING if is_taught else "Be brief."
    history, settings = ([{"role": "system", "content": system}], {}) if dialect == "chat" else ([], {"system": system})
    history.append(user("go"))
    flows = []
    for said, heading in [*steps, ("Done.", None)]:
        reply = {"choices": [{"message": {"content": said}}]} if dialect == "chat" else {"content": blocks(said)}
        flows.append(flow({"model": "m", "messages": history, **settings}, reply, path=PATHS[dialect]))
        texts = [f"[{heading}] Result:", prose(50), "<environment_details>\ntime\n</environment_details>"]
        history = [
            *history,
            {"role": "assistant", "content": said},
            user("\n".join(texts) if is_joined else blocks(*texts)),
        ]
    run = run_of(tmp_path, *flows)
    assert (column(run.calls, "tool"), column(run.calls, "server")) == (["execute_command", "track"], [None, "post"])
    assert column(run.calls, "serialized_bytes") == [size(prose(50) + "\n" if is_joined else prose(50))] * 2
    assert column(run.requests, "request_ordinal") == [1, 2, 3]
    assert column(run.requests, "input_bytes")[-1] == size(history[:-2])
