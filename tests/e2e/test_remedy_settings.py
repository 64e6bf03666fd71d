"""Each setting that a remedy names has its effect on a real client, which runs once without it and once with it."""

import re
from pathlib import Path

import pytest

from agent_footprint.clients.claude.remedies import ClaudeRemedies
from agent_footprint.clients.codex.remedies import CodexRemedies
from agent_footprint.clients.gemini.remedies import GeminiRemedies
from agent_footprint.clients.opencode.remedies import OpencodeRemedies
from agent_footprint.harness.endpoint import Answer, WantedCall, offered, resolve
from agent_footprint.isolation.sandbox import containment_available, script_command
from tests.support.settings import user_of

CLAUDE, CODEX, GEMINI, OPENCODE = ClaudeRemedies(), CodexRemedies(), GeminiRemedies(), OpencodeRemedies()
SERVER = script_command(Path(__file__).parents[1] / "support" / "wordy_server.py")
# Left to themselves, Codex waits one second for a server, and Claude Code two.
SLOW_SERVER = ["sh", "-c", 'sleep 4; exec "$@"', "sh", *SERVER]
LOOK_UP = WantedCall("look-up", {"order": 1}, "shop")
GEMINI_MODEL = "gemini-3.8-flash"
CODEX_CONFIG = "~/.codex/config.toml"


def lifetimes_in(value):
    """Those of the `cache_control` marks. One that names none lasts 5 minutes."""
    if isinstance(value, list):
        return {lifetime for each in value for lifetime in lifetimes_in(each)}
    if not isinstance(value, dict):
        return set()
    own = {value["cache_control"].get("ttl", "5m")} if "cache_control" in value else set()
    return own | lifetimes_in(list(value.values()))


def lifetimes(*remedies):
    """Those of Claude Code's main conversation, and those of its sub-agent."""

    def delegate(incoming):
        if (incoming.conversation, incoming.turn) != (1, 0):
            return Answer("Done.")
        task = {"description": "Count", "prompt": "Count the orders.", "subagent_type": "general-purpose"}
        return Answer(calls=[resolve(incoming, WantedCall("Agent", task))])

    with user_of("claude", delegate) as user:
        for remedy in remedies:
            user.follow(remedy)
        requests = user.run()
    return [lifetimes_in([each.body for each in requests if each.conversation == number]) for number in (1, 2)]


def test_claude_has_one_cache_lifetime_for_its_main_conversation_and_one_for_sub_agents():
    main, sub_agent = CLAUDE.cache_lifetime(3600), CLAUDE.cache_lifetime(3600, sub_agent=True)
    assert lifetimes() == [{"5m"}, {"5m"}]
    assert lifetimes(main) == [{"1h"}, {"5m"}]
    assert lifetimes(sub_agent) == [{"5m"}, {"1h"}]
    assert lifetimes(main, sub_agent, CLAUDE.cache_lifetime(300)) == [{"5m"}, {"1h"}]
    assert lifetimes(main, sub_agent, CLAUDE.cache_lifetime(300, sub_agent=True)) == [{"1h"}, {"5m"}]


def sizes_around(limit):
    """What the model reports for its turns: the third is the first above the limit."""
    return [limit // 2, limit - 1000, limit + 1000, 20_000]


def turns_before_compaction(requests):
    kinds = [each.kind for each in requests]
    return kinds[: kinds.index("compaction")].count("turn") if "compaction" in kinds else None


def calling(sizes):
    """A model that reports these sizes, and calls a tool in each turn but the last."""
    left = list(sizes)

    def script(incoming):
        size = left.pop(0)
        return Answer("Done.", [resolve(incoming, LOOK_UP)] if left else [], input_tokens=size)

    return script


@pytest.mark.parametrize("limit", [100_000, 200_000])
@pytest.mark.parametrize("name", ["claude", "codex", "codex-newest"])
def test_a_client_compacts_once_its_context_passes_the_limit(name, limit):
    remedies = CLAUDE if name == "claude" else CODEX
    with user_of(name, calling(sizes_around(limit)), servers={"shop": SERVER}) as user:
        assert turns_before_compaction(user.run()) is None
    with user_of(name, calling(sizes_around(limit)), servers={"shop": SERVER}) as user:
        user.follow(remedies.compact_at(limit))
        assert turns_before_compaction(user.run()) == 3


def test_gemini_compacts_once_its_context_passes_the_limit():
    """It cuts its history only in front of a user's message, so each turn has one."""
    sizes = sizes_around(100_000)
    messages, arguments = ["Go on."] * len(sizes), ("--acp", f"--model={GEMINI_MODEL}")
    reported = iter(sizes * 2)
    with user_of("gemini", lambda incoming: Answer("Done.", input_tokens=next(reported))) as user:
        assert turns_before_compaction(user.chat(messages, *arguments)) is None
        user.follow(GEMINI.compact_at(100_000))
        assert turns_before_compaction(user.chat(messages, *arguments)) == 3


def test_claude_waits_for_a_slow_server():
    with user_of("claude") as user:
        # The launcher would make it wait, and would hide the servers in the user's own file.
        user.env = {name: value for name, value in user.env.items() if not name.startswith("MCP_")}
        user.argv = user.argv[: user.argv.index("--strict-mcp-config")]
        user.change("~/.claude.json", {"mcpServers": {"shop": {"command": SLOW_SERVER[0], "args": SLOW_SERVER[1:]}}})
        assert not offered(user.run()[0], LOOK_UP)
        user.follow(CLAUDE.wait_for_servers())
        assert offered(user.run()[0], LOOK_UP)


@pytest.mark.parametrize("name", ["codex", "codex-newest"])
def test_codex_waits_for_a_slow_server(name):
    with user_of(name) as user:
        user.change(CODEX_CONFIG, {"mcp_servers": {"shop": {"command": SLOW_SERVER[0], "args": SLOW_SERVER[1:]}}})
        assert not offered(user.run()[0], LOOK_UP)
        user.follow(CODEX.wait_for_servers().replace("NAME", "shop"))
        assert offered(user.run()[0], LOOK_UP)


def test_codex_does_not_start_with_the_table_that_the_remedy_warns_of():
    remedy = CODEX.without_server("shop", [])
    assert "add no new table" in remedy
    with user_of("codex") as user:
        user.follow(remedy)
        with pytest.raises(AssertionError, match="invalid transport"):
            user.run()


def skill(name):
    return f"---\nname: {name}\ndescription: It works on orders.\n---\nDo it.\n"


def listed(user, skills):
    prompt = user.run()[0].prompt_text
    return [name for name in skills if f"\n- {name}:" in prompt]


def test_claude_hides_its_own_skills_and_the_users_but_not_a_plugins():
    skills = ["claude-api", "update-config", "loop", "two words", "shop:refund"]
    with user_of("claude") as user:
        user.write(".claude/skills/two words/SKILL.md", skill("two words"))
        user.write("plugin/.claude-plugin/plugin.json", '{"name": "shop"}')
        user.write("plugin/skills/refund/SKILL.md", skill("refund"))
        user.argv += ["--plugin-dir", str(user.path("plugin"))]
        assert listed(user, skills) == skills
        user.follow(CLAUDE.without_skills(skills))
        assert listed(user, skills) == [name for name in skills if not CLAUDE.can_hide_skill(name)] == ["shop:refund"]


def test_codex_hides_its_own_skills_the_users_and_a_plugins():
    if not containment_available():
        pytest.skip("with plugins switched on, Codex would reach for the network")
    hidden, kept = ["imagegen", "Two words", "shop:refund"], ["skill-creator", "shop:ship"]
    plugin = "~/.codex/plugins/cache/local/shop/1.0.0"
    with user_of("codex-newest") as user:
        user.change(CODEX_CONFIG, {"features": {"plugins": True}, "plugins": {"shop@local": {"enabled": True}}})
        user.write(f"{plugin}/.codex-plugin/plugin.json", '{"name": "shop", "version": "1.0.0"}')
        user.write(f"{plugin}/skills/refund/SKILL.md", skill("refund"))
        user.write(f"{plugin}/skills/ship/SKILL.md", skill("ship"))
        user.write(".agents/skills/two/SKILL.md", skill("Two words"))
        assert listed(user, hidden + kept) == hidden + kept
        user.follow(CODEX.without_skills(hidden))
        assert listed(user, hidden + kept) == kept


def side_requests(requests, remedies):
    """For each, whether it has a prompt that the remedy is said to stop."""
    sides = [(*each.instructions, *each.user_texts) for each in requests if each.kind == "side"]
    return [any(text.lstrip().startswith(remedies.side_prompts) for text in texts) for texts in sides]


def test_claude_stops_asking_for_suggestions():
    # It asks for one after two answers, and only if little of the context was outside the cache.
    with user_of("claude", calling([100, 100]), servers={"shop": SERVER}) as user:
        assert side_requests(user.run("--prompt-suggestions"), CLAUDE) == [True]
    with user_of("claude", calling([100, 100]), servers={"shop": SERVER}) as user:
        user.follow(CLAUDE.fewer_side_requests())
        assert side_requests(user.run("--prompt-suggestions"), CLAUDE) == []


def test_gemini_stops_asking_its_router():
    flag = re.search(r"`gemini (--[\w-]+)", GEMINI.fewer_side_requests())[1]
    with user_of("gemini") as user:
        assert side_requests(user.run(), GEMINI) == [True]
        assert side_requests(user.run(flag, GEMINI_MODEL), GEMINI) == []


def test_opencode_stops_asking_for_titles():
    with user_of("opencode") as user:
        assert side_requests(user.run(), OPENCODE) == [True]
        user.follow(OPENCODE.fewer_side_requests())
        assert side_requests(user.run(), OPENCODE) == []
