import pytest

from agent_footprint.harness.endpoint import OfferedTool
from agent_footprint.probe.names import DeclaredTool, pair

LONG = "long_" + "n" * 70 + "_end"


def paired(declared, offered):
    tools = {DeclaredTool("my.demo-srv", name): {"description": about} for name, about in declared.items()}
    found = pair(tools, [OfferedTool(name, description=about) for name, about in offered.items()])
    return {key.tool: tool.name for key, tool in found.items()}


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("a.b", "mcp__my_demo-srv__a_b"),
        ("a.b", "mcp_my.demo-srv_a.b"),
        ("a.b", "my_demo-srv_a_b"),
        (LONG, f"mcp_my.demo-srv_{LONG[:14]}...{LONG[-30:]}"),
        (LONG, f"mcp__my_demo_srv__{LONG[:30]}_0123456789ab"),
    ],
)
def test_each_way_of_renaming(name, offered):
    assert paired({name: "Does it."}, {"shell": "Does it.", offered: "Does it."}) == {name: offered}


def test_colliding_names_go_by_their_descriptions():
    offered = {"mcp__my_demo_srv__a_b_0123456789ab": "Deletes.", "mcp__my_demo_srv__a_b_ba9876543210": "Reads."}
    assert paired({"a-b": "Reads.", "a_b": "Deletes."}, offered) == dict(zip(["a_b", "a-b"], offered, strict=True))


def test_tools_that_cannot_be_told_apart_stay_unpaired():
    offered = {"mcp__my_demo_srv__a_b_0123456789ab": "", "mcp__my_demo_srv__a_b_ba9876543210": ""}
    assert paired({"a-b": "", "a_b": ""}, offered) == {}


def test_a_tool_that_is_not_offered_is_not_taken_for_a_similar_one():
    assert paired({"delete": "", "delete_all": ""}, {"mcp__my_demo-srv__delete_all": ""}) == {
        "delete_all": "mcp__my_demo-srv__delete_all"
    }
