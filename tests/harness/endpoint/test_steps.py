"""Which answer each request gets."""

import json

import pytest

from agent_footprint.harness.endpoint import (
    Answer,
    Endpoint,
    IncomingRequest,
    OfferedTool,
    ScriptedCall,
    StepwiseScript,
    WantedCall,
    resolve,
    searches,
)
from tests.support.endpoint import post

CHAT = "/v1/chat/completions"


def offering(*tools, dialect="responses", **more):
    tools = tuple(OfferedTool(tool) if isinstance(tool, str) else tool for tool in tools)
    return IncomingRequest(dialect, "http", "/", {}, {}, "m", tools=tools, **more)


class Chat:
    """A client that sends no conversation id."""

    def __init__(self, endpoint):
        self.endpoint, self.messages = endpoint, []

    def turn(self):
        last = self.messages[-1] if self.messages else {}
        outputs = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in last.get("tool_calls", ())]
        messages = [*self.messages, *(outputs or [{"role": "user", "content": "Go on."}])]
        reply = post(self.endpoint, CHAT, {"model": "m", "messages": messages})
        if "error" in reply:
            return reply["error"]["message"]
        message = reply["choices"][0]["message"]
        self.messages = [*messages, message]
        return message["content"] or message["tool_calls"][0]["function"]["name"]


@pytest.mark.parametrize(
    ("names", "wanted", "expected"),
    [
        (["get_sum", "get-sum"], WantedCall("get-sum"), "get-sum"),
        (["mcp__demo__get-sum"], WantedCall("get-sum"), "mcp__demo__get-sum"),
        (["mcp_demo_get-sum"], WantedCall("get-sum"), "mcp_demo_get-sum"),
        (["demo_get-sum"], WantedCall("get-sum"), "demo_get-sum"),
        (["read", "demo_read"], WantedCall("read"), "read"),
        (["read", "demo_read"], WantedCall("read", server="demo"), "demo_read"),
        (["mcp__a__t", "mcp__my_srv__t"], WantedCall("t", server="my.srv"), "mcp__my_srv__t"),
        (["t"], WantedCall("t", server="demo"), "t"),
        (["mcp__files__read_file"], WantedCall("file"), "file"),
        ([], WantedCall("unknown"), "unknown"),
    ],
)
def test_a_plain_name_finds_the_offered_one(names, wanted, expected):
    assert resolve(offering(*names, dialect="chat"), wanted) == ScriptedCall(expected)


def test_a_namespaced_tool_keeps_its_namespace():
    incoming = offering(OfferedTool("get_sum", "mcp__demo"), OfferedTool("apply_patch", form="custom"))
    assert resolve(incoming, WantedCall("get-sum", {"a": 1})) == ScriptedCall("get_sum", {"a": 1}, "mcp__demo")
    assert resolve(incoming, WantedCall("apply_patch", "***")) == ScriptedCall("apply_patch", "***", form="custom")


def test_code_mode_gets_a_script():
    call = resolve(offering(OfferedTool("exec", form="custom")), WantedCall("get-sum", {"a": "é"}, "demo"))
    assert call == ScriptedCall("exec", 'text(await tools.mcp__demo__get_sum({"a":"é"}))', form="custom")


def test_deferred_tools_are_searched_for_by_their_listed_names():
    incoming = offering("ToolSearch", "Bash", instructions=("Deferred:\nWebFetch\nmcp__demo__get-sum\n",))
    (search,) = searches(incoming, [WantedCall("Bash"), WantedCall("get-sum"), WantedCall("WebFetch")])
    assert search.arguments["query"] == "select:mcp__demo__get-sum,WebFetch"
    assert searches(incoming, [WantedCall("Bash")]) == []


def test_a_search_that_finds_nothing_is_not_repeated():
    steps, incoming = StepwiseScript(WantedCall("nope")), offering(OfferedTool("tool_search", form="tool_search"))
    assert [[call.name for call in steps(incoming).calls] for _ in range(3)] == [["tool_search"], ["nope"], []]


def test_identical_conversations_each_get_the_script_from_its_start():
    with Endpoint(StepwiseScript("one", WantedCall("two"), "three", "four")) as endpoint:
        chats = {name: Chat(endpoint) for name in "abc"}
        said = {name: [] for name in chats}
        for name in "abbacabccabcabc":
            said[name].append(chats[name].turn())
    assert list(said.values()) == [["one", "two", "three", "four", "Done."]] * 3


def test_a_retry_gets_the_step_after_the_error():
    with Endpoint(StepwiseScript(Answer("busy", status=503), "one", Answer("again", status=500), "two")) as endpoint:
        for chat in Chat(endpoint), Chat(endpoint):
            assert [chat.turn() for _ in range(4)] == ["busy", "one", "again", "two"]


def test_a_thread_keeps_its_place_through_side_requests_and_a_compaction():
    def say(system):
        body = {"messages": [{"role": "system", "content": system}, {"role": "user", "content": "Hello"}]}
        reply = post(endpoint, CHAT, body, {"x-opencode-session-id": "s"})
        return reply["choices"][0]["message"]["content"].split("The")[0]

    with Endpoint(StepwiseScript("one", "two")) as endpoint:
        systems = ["You are a title generator", "Work", "You are a context summarization agent", "Work"]
        assert [say(system) for system in systems] == ["Done.", "one", "<summary>", "two"]
    assert [incoming.kind for incoming in endpoint.requests] == ["side", "turn", "compaction", "turn"]


def test_a_forced_tool_is_called():
    title = {"name": "title", "parameters": {"type": "object", "properties": {"text": {"type": "string"}}}}
    body = {"messages": [], "tools": [{"type": "function", "function": title}], "tool_choice": {"function": title}}
    with Endpoint(StepwiseScript("one")) as endpoint:
        (call,) = post(endpoint, CHAT, body, {"x-grok-client-version": "1"})["choices"][0]["message"]["tool_calls"]
    assert (call["function"]["name"], json.loads(call["function"]["arguments"])) == ("title", {"text": "Scripted"})


@pytest.mark.parametrize(
    ("path", "items"), [("/v1/responses/compact", []), ("/v1/responses", [{"type": "compaction_trigger"}])]
)
def test_remote_compaction_gets_an_opaque_item(path, items):
    with Endpoint(StepwiseScript("one")) as endpoint:
        assert [item["type"] for item in post(endpoint, path, {"input": items})["output"]] == ["compaction"]


def test_a_gateways_path_is_known_by_shape():
    with Endpoint() as endpoint:
        reply = post(endpoint, "/gateway/llm", {"model": "m", "messages": [{"role": "user", "content": "Hello"}]})
    assert reply["object"] == "chat.completion"
