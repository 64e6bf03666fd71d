"""What the model reads of a request, where that is not what the JSON spells."""

import base64

import pytest

from tests.dialects.exchanges import parsed
from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, prose, run_of, said, tool, user

BULK = base64.b64encode(bytes(range(256)) * 200).decode()
SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}


def claude(*messages, reply=(), **more):
    request = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": list(messages), **more}
    return flow(request, {"content": list(reply)}, path=PATHS["anthropic"])


def by(role, *content):
    return {"role": role, "content": list(content)}


def listed(*names):
    return [{"name": name, "description": prose(100), "input_schema": SCHEMA} for name in names]


def offered(run):
    return dict(zip(run.tools["tool"], run.tools["requests_offered"], strict=True))


def estimates(run):
    return column(run.requests, "estimated_input_tokens")


def hosted_result(content):
    return {"messages": [by("assistant", {"type": "web_fetch_tool_result", "tool_use_id": "s", "content": content})]}


PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": BULK}}
PNG = f"data:image/png;base64,{BULK}"
VIEWED = {"type": "text_editor_code_execution_view_result", "file_type": "image", "content": BULK}


@pytest.mark.parametrize(
    ("dialect", "settings", "kind"),
    [
        ("anthropic", hosted_result({"type": "web_fetch_result", "url": "u", "content": PDF}), "document"),
        ("anthropic", hosted_result(VIEWED), "image"),
        ("anthropic", hosted_result([{"type": "image", "data": BULK}]), "image"),
        (
            "responses",
            {"input": [{"type": "code_interpreter_call", "outputs": [{"type": "image", "url": PNG}]}]},
            "image",
        ),
        (
            "responses",
            {"input": [{"type": "video_read_call_output", "output": {"frames": [{"image_url": PNG}]}}]},
            "image",
        ),
        (
            "responses",
            {"input": [output("a", [{"type": "input_audio", "audio_url": f"data:audio/wav;base64,{BULK}"}])]},
            "audio",
        ),
        ("chat", {"messages": [{"role": "user", "content": "see", "images": [BULK]}]}, "image"),
    ],
)
def test_media_inside_a_result_is_no_text(dialect, settings, kind):
    request, _, contents = parsed(dialect, **settings)
    assert [(c.media.kind, c.media.data) for c in contents.values() if c.media] == [(kind, BULK)]
    assert max(len(content.text) for content in contents.values()) < 20
    assert min(part.size for part in request.history) >= 0


def test_the_signature_of_a_summary_is_no_text():
    _, _, contents = parsed(
        "anthropic", messages=[by("assistant", {"type": "compaction", "content": "So far.", "signature": BULK})]
    )
    assert [content.text for content in contents.values()] == ["So far."]


@pytest.mark.parametrize(("caller", "is_read"), [("direct", True), ("code_execution_20260120", False)])
def test_a_result_for_claudes_code_is_not_in_the_context(tmp_path, caller, is_read):
    use = {"type": "tool_use", "id": "t", "name": "rows", "input": {}, "caller": {"type": caller}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": prose(3000)}
    run = run_of(
        tmp_path, claude(user("go"), reply=[use]), claude(user("go"), by("assistant", use), by("user", result))
    )
    assert (estimates(run)[1] > 3000) is is_read
    assert column(run.calls, "serialized_bytes") == [len(prose(3000)) + 2]


def test_nor_is_one_for_a_program_whose_call_the_server_holds(tmp_path):
    program = {"type": "program", "call_id": "p", "code": "rows()"}
    inner = call("t", "rows", caller={"type": "program", "caller_id": "p"})
    result = {"type": "program_output", "call_id": "p", "result": prose(200)}
    run = run_of(
        tmp_path,
        flow(ask(user("go")), answer(program, inner, id="r1")),
        flow(ask(output("t", prose(3000)), previous_response_id="r1"), answer(result, id="r2")),
        flow(ask(user("more"), previous_response_id="r2"), answer()),
    )
    assert estimates(run)[1] < 100 < estimates(run)[2] < 1000
    assert column(run.calls, "tool") == ["program", "rows"]


def test_a_system_message_that_is_cleared_at_the_next_user_message(tmp_path):
    history = [user("go"), {"role": "system", "content": prose(1000), "clear_at": "next_user_message"}]
    run = run_of(tmp_path, claude(*history), claude(*history, {"role": "assistant", "content": "ok"}, user("more")))
    assert estimates(run)[1] < 100 < 1000 < estimates(run)[0]


def test_tools_that_blocks_add_and_remove(tmp_path):
    def change(kind, name):
        return {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": name}}

    inline = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": listed("late")[0]}}
    history, flows = [], []
    for changes in (
        [],
        [inline],
        [change("removal", "late"), change("removal", "early")],
        [],
        [change("addition", "early")],
    ):
        history += [user("go"), by("system", *changes)]
        flows.append(claude(*history, tools=listed("early", "always")))
        history.append({"role": "assistant", "content": "ok"})
    run = run_of(tmp_path, *flows)
    assert offered(run) == {"always": 5, "early": 3, "late": 1}
    assert estimates(run) == sorted(estimates(run))  # a withdrawn definition stays in the prefix
    assert column(run.requests, "cache_break") == [None] * 5


def test_configuration_updates_in_a_chain(tmp_path):
    updates = [
        {"add": [{"definition": tool("b")}]},
        {"remove": [{"type": "function", "name": "a"}]},
        {},
        {"replace": [{"definition": tool("c")}, {"reference": {"type": "function", "name": "a"}}]},
    ]
    flows = [flow(ask(user("go"), tools=[tool("a")]), answer(id="r0"))]
    for n, update in enumerate(updates):
        items = [{"type": "configuration_update", "tools": update}, user("more")]
        flows.append(flow(ask(*items, tools=[tool("a")], previous_response_id=f"r{n}"), answer(id=f"r{n + 1}")))
    assert offered(run_of(tmp_path, *flows)) == {"a": 3, "b": 3, "c": 1}


@pytest.mark.parametrize("is_chained", [True, False])
def test_a_hosted_listing_is_read_from_the_request_that_fetches_it(tmp_path, is_chained):
    listing = {"type": "mcp_list_tools", "id": "l", "server_label": "wiki", "tools": listed("ask", "edit")}
    server = [{"type": "mcp", "server_label": "wiki"}]
    resent = ask(user("go"), listing, said("ok"), user("more"), tools=server)
    second = ask(user("more"), tools=server, previous_response_id="r1") if is_chained else resent
    run = run_of(
        tmp_path, flow(ask(user("go"), tools=server), answer(listing, said("ok"), id="r1", usage=500)), flow(second)
    )
    rows = run.tools[run.tools["server"] == "wiki"]
    assert (sorted(rows["tool"]), list(rows["requests_offered"])) == (["ask", "edit"], [2, 2])
    assert 0 < estimates(run)[1] - estimates(run)[0] < 30
    assert column(run.requests, "reported_context_tokens")[0] == 500


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_toolsets_settings_pick_from_its_listing(tmp_path, is_pinned):
    toolset = {
        "type": "mcp_toolset",
        "mcp_server_name": "wiki",
        "default_config": {"defer_loading": True},
        "configs": {"ask": {"defer_loading": False}},
    }
    if is_pinned:
        toolset["tools"] = listed("ask", "edit")
    listing = {"type": "mcp_tool_listing", "mcp_server_name": "wiki", "tools": listed("ask", "edit")}
    rows = run_of(
        tmp_path, claude(user("go"), by("assistant", "First:", listing), user("more"), tools=[toolset])
    ).tools.set_index("tool")
    assert list(rows["requests_offered"][["ask", "edit"]]) == [1, 0]
    assert list(rows["carried_tokens"][["ask", "edit"]]) == [rows["definition_tokens"]["ask"], 0]
    assert rows["definition_tokens"]["edit"] > 100


def test_media_resolution_of_the_request_and_of_a_part(tmp_path):
    def request(level, own=None):
        image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}, "mediaResolution": own and {"level": own}}
        return {"contents": [{"parts": [image]}], "generationConfig": {"mediaResolution": level}}

    sent = [request(None), request("MEDIA_RESOLUTION_LOW"), request("MEDIA_RESOLUTION_LOW", "MEDIA_RESOLUTION_MEDIUM")]
    details = [[content.media.detail for content in parsed("gemini", **each)[2].values()] for each in sent]
    assert details == [[None], ["low"], ["medium"]]
    path = "/v1beta/models/gemini-3-flash-preview:generateContent"
    default, low, medium, again = estimates(run_of(tmp_path, *(flow(each, path=path) for each in [*sent, sent[0]])))
    assert low < medium < default == again
