import pytest

from tests.support.synthetic import ask, flow, profile_of, user


def estimate(folder, body, path="/v1/responses"):
    return profile_of(folder, flow(body, path=path)).steps[0].estimate


@pytest.mark.parametrize(
    ("tool", "documented"),
    [
        ({"type": "computer_toolset_20260801"}, 4520),
        ({"type": "computer_toolset_20260801", "configs": {"zoom": {"enabled": False}}}, 4520 - 410),
        ({"type": "browser_toolset_20260801"}, 6610),
        ({"type": "browser_toolset_20260801", "configs": {"read_console": {"enabled": True}}}, 6610 + 880 / 4),
        ({"type": "browser_toolset_20260801", "configs": {"read_console": {"enabled": False}, "key": None}}, 6610),
        ({"type": "bash_20250124", "name": "bash"}, 290 + 325),
    ],
)
def test_anthropic_s_own_tools(tmp_path, tool, documented):
    body = {"model": "claude-opus-5", "messages": [user("go")], "tools": [tool]}
    assert estimate(tmp_path, body, "/v1/messages") == pytest.approx(documented, abs=15)


def test_a_reasoning_model_s_web_search_is_a_whole_browsing_tool(tmp_path):
    tools = [{"type": "web_search"}, {"type": "image_generation"}]
    assert estimate(tmp_path, ask(user("go"), model="gpt-5.5", tools=tools)) == pytest.approx(3000, rel=0.05)
    assert estimate(tmp_path, ask(user("go"), model="gpt-4.1", tools=tools[:1])) == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize(
    ("model", "context", "is_read"),
    [
        ("gpt-5.5", None, False),
        ("gpt-5.5", "all_turns", True),
        ("gpt-5.6-sol", "auto", True),
        ("gpt-5.6", "current_turn", False),
        ("gpt-6-astra", None, True),
    ],
)
def test_whether_earlier_reasoning_is_read(tmp_path, model, context, is_read):
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "A" * 20_000}
    body = ask(user("go"), thought, user("on"), model=model, reasoning={"context": context})
    assert (estimate(tmp_path, body) > 3000) == is_read
