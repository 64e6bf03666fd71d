"""The scripted model against built requests: what it loads, calls, leaves out and finds absent."""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent_footprint.clients.base.launcher import plainly_named
from agent_footprint.clients.claude.launcher import ClaudeLauncher
from agent_footprint.formats.probe_scenario import Expectation, ProbeCall, ProbeScenario
from agent_footprint.harness.endpoint import IncomingRequest, OfferedTool
from agent_footprint.probe import script as script_module
from agent_footprint.probe.absences import absences, declared_twice, unlisted
from agent_footprint.probe.loading import LOOK_AGAIN, listed_tools
from agent_footprint.probe.script import ProbeScript
from agent_footprint.probe.transcript import RpcCall, Transcript

LONG = "a_long_start_that_two_names_share_{}_and_a_long_end_that_they_share_too"


class Desk:
    """A server's side of a run, and the script that watches it."""

    def __init__(self, tools, calls=(), *, may_change=True, left_out=(), **page):
        self.transcript = Transcript("lib")
        self.answer("initialize", {"capabilities": {"tools": {"listChanged": may_change}}})
        self.list(tools, **page)
        calls = [ProbeCall(tool=call) if isinstance(call, str) else call for call in calls]
        launcher = ClaudeLauncher(Path(sys.executable))
        self.script = ProbeScript(ProbeScenario(calls=calls), launcher, lambda: [self.transcript], left_out)

    def answer(self, method, result, **params):
        self.transcript.rpcs.append(RpcCall("lib", method, params, len(self.transcript.rpcs), {"result": result}))

    def list(self, tools, **page):
        valid = {"inputSchema": {"type": "object"}}
        tools = [valid | ({"name": tool} if isinstance(tool, str) else tool) for tool in tools]
        self.answer("tools/list", {"tools": tools, **page})

    def serve(self, tool, *, changes=False):
        self.answer("tools/call", {"content": []}, name=tool)
        if changes:
            self.transcript.tools_changed_at = len(self.transcript.rpcs)

    def ask(self, *offered, context=""):
        """The call that the script answers a request with."""
        tools = tuple(OfferedTool(name if name == "ToolSearch" else f"mcp__lib__{name}") for name in offered)
        incoming = IncomingRequest("anthropic", "sse", "", {}, {}, "m", tools=tools, instructions=(context,))
        return next(iter(self.script(incoming).calls), None)

    def absent(self):
        return [(loss.rule, loss.tool, loss.detail, loss.reason) for loss in absences(self.script.inventory)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(script_module, "_RELIST_SECONDS", 0)


def test_a_search_that_loads_only_some_is_followed_by_one_for_the_rest():
    names = [f"shelf_{number}" for number in range(70)]
    desk, context = Desk(names, ["shelf_69"]), "\n".join(f"mcp__lib__{name}" for name in names)
    assert desk.ask("ToolSearch", context=context).arguments["max_results"] == 70
    second = desk.ask("ToolSearch", *names[:64], context=context)
    assert second.arguments["query"] == "select:" + ",".join(f"mcp__lib__{name}" for name in names[64:])
    assert desk.ask("ToolSearch", *names, context=context).name == "mcp__lib__shelf_69"
    assert desk.absent() == []


def test_a_search_that_brings_nothing_is_not_repeated():
    desk = Desk(["lend"])
    assert desk.ask("ToolSearch", context="mcp__lib__lend").name == "ToolSearch"
    assert not desk.script.inventory.is_complete
    assert desk.ask("ToolSearch", context="mcp__lib__lend") is None
    assert desk.script.inventory.is_complete


def test_a_listing_joins_a_long_description_across_pages():
    lines = [{"name": "mcp__a", "description": "one ", "more": True}, {"name": "mcp__a", "description": "two"}]
    first, second = (json.dumps(line, separators=(",", ":")) for line in lines)
    assert listed_tools([first]) == []
    assert listed_tools([first, second]) == [OfferedTool("mcp__a", description="one two")]


def test_a_tool_that_a_call_adds_is_looked_up_at_its_turn_even_if_the_request_is_older_than_the_list():
    desk = Desk(["sign_in"], ["sign_in", "my_loans"])
    assert desk.ask("sign_in").name == "mcp__lib__sign_in"
    desk.serve("sign_in", changes=True)
    desk.list(["sign_in", "my_loans"])
    assert desk.ask("sign_in").name == LOOK_AGAIN.name
    assert desk.ask("sign_in", "my_loans").name == "mcp__lib__my_loans"


def test_a_change_that_is_told_after_the_result_is_waited_for(monkeypatch):
    desk = Desk(["sign_in"], ["sign_in", "my_loans"])
    desk.ask("sign_in")
    desk.serve("sign_in")

    def change_meanwhile(seconds):
        desk.transcript.tools_changed_at = len(desk.transcript.rpcs)
        desk.list(["sign_in", "my_loans"])

    monkeypatch.setattr(script_module, "_RELIST_SECONDS", 60)
    monkeypatch.setattr(script_module, "time", SimpleNamespace(monotonic=time.monotonic, sleep=change_meanwhile))
    assert desk.ask("sign_in").name == LOOK_AGAIN.name


def test_a_tool_that_is_withdrawn_before_the_first_request_is_no_loss():
    desk = Desk(["draft"])
    desk.list(["lend"])
    desk.ask("lend")
    assert desk.absent() == []


@pytest.mark.parametrize("expect", [Expectation(), Expectation(error=False)])
def test_a_client_that_ignores_a_change_fails_only_an_expectation(expect):
    desk = Desk(["sign_in"], ["sign_in", ProbeCall(tool="my_loans", expect=expect)])
    desk.ask("sign_in")
    desk.serve("sign_in", changes=True)
    assert desk.ask("sign_in") is None
    if expect.error is None:
        assert (desk.script.problem, desk.script.never_listed) == (None, [("lib", "my_loans")])
    else:
        assert "ignores list_changed" in desk.script.problem.message


def test_a_misspelt_tool_is_refused_at_once_unless_the_server_may_add_tools():
    fixed, changing = Desk(["lend"], ["lend", "lent"], may_change=False), Desk(["lend"], ["lend", "lent"])
    assert fixed.ask("lend") is None
    assert changing.ask("lend").name == "mcp__lib__lend"
    changing.serve("lend")
    changing.ask("lend")
    assert {desk.script.problem.message for desk in (fixed, changing)} == {"unknown tool 'lent'; did you mean 'lend'?"}


def test_a_tool_beyond_the_pages_that_were_read_is_not_called_misspelt():
    desk = Desk(["stack_1"], ["stack_9"], nextCursor="1")
    desk.ask("stack_1")
    assert "reads only the first page of tools" in desk.script.problem.message
    assert [loss.tool for loss in unlisted(desk.transcript, {"stack_9": {}})] == ["stack_9"]
    assert [loss.tool for loss in unlisted(desk.transcript, None)] == [None]
    assert list(unlisted(desk.transcript, {})) == []


def test_the_calls_for_a_broken_server_are_left_out_and_the_rest_are_made():
    desk = Desk(["lend"], ["annex/lend", "lend"], left_out=["annex"])
    assert desk.ask("lend").name == "mcp__lib__lend"


def test_a_hidden_tool_has_the_client_s_reason():
    desk = Desk(["lend", "find"], ["find"])
    desk.ask("lend", context='Excluded:\n- "find" (MCP server "lib"): "a key is not allowed"\n')
    assert desk.absent() == [("hidden_tool", "find", None, "a key is not allowed")]
    assert "a key is not allowed" in desk.script.problem.message


def test_a_collision_names_both_tools():
    desk = Desk(["card.renew", "card_renew"])
    desk.ask("card_renew")
    assert desk.absent() == [
        ("collided_tool", "card.renew", "it and 'card_renew' both become mcp__lib__card_renew", None)
    ]


def test_two_names_that_are_shortened_to_one_collide():
    desk = Desk(["lend", LONG.format("x"), LONG.format("y")])
    desk.ask("lend", f"{LONG[:20]}...{LONG[-30:]}")
    assert [rule for rule, *_ in desk.absent()] == ["collided_tool"] * 2


def test_two_tools_of_one_name_collide_unless_they_are_the_same():
    desk = Desk(["lend", "lend", "find", {"name": "find", "description": "Another."}])
    assert [(loss.rule, loss.tool) for loss in declared_twice(desk.transcript)] == [("collided_tool", "find")]


def test_twins_that_are_both_offered_are_no_loss():
    desk = Desk(["card.renew", "card-renew"])
    desk.ask("card_renew_0123456789ab", "card_renew_ba9876543210")
    assert desk.absent() == []


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"inputSchema": {}}, 'inputSchema.type must be "object"'),
        ({"inputSchema": None}, "inputSchema must be an object"),
        ({"inputSchema": {"type": "object", "properties": {"a": True}}}, "inputSchema.properties.a must be an object"),
        ({"inputSchema": {"type": "object", "required": None}}, "inputSchema.required must be a list of names"),
        ({"outputSchema": {"type": "array"}}, 'outputSchema.type must be "object"'),
        ({"description": None}, "description must be a string"),
    ],
)
def test_the_tool_that_breaks_the_protocol_is_named(fields, fault):
    dropped, hidden = (Desk(["lend", {"name": "weed", **fields}]) for _ in range(2))
    dropped.ask()
    hidden.ask("lend")
    assert dropped.absent() == [("dropped_server", None, f"in its tool 'weed', {fault}", None)]
    assert hidden.absent() == [("hidden_tool", "weed", fault, None)]


def test_plain_names_stay_apart():
    assert plainly_named({"a b": 1, "a-b": 2, "a/b": 3, "c.d": 4}) == {"a-b-": 1, "a-b": 2, "a-b--": 3, "c.d": 4}
