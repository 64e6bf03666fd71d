"""The `instructions` table, and the tokens of calls' arguments. Real clients are in tests/e2e/test_remedies.py."""

import pytest

from agent_footprint import load
from agent_footprint.tokens.counting import count
from tests.support import session_logs
from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, prose, run_of, session, tool, user

CLAUDE, CODEX, GEMINI = ({"user-agent": name} for name in ("claude-cli/2", "codex", "GeminiCLI"))
MEMORY = prose(400)


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


def claude(*messages, system="You are an agent.", tools=()):
    request = {"model": "claude-sonnet-4-5", "system": system, "messages": list(messages), "tools": list(tools)}
    return flow(request, path=PATHS["anthropic"], headers=CLAUDE)


def texts(run):
    assert run.instructions.carried_tokens.sum() == run.context.query("category == 'instructions'").tokens.sum()
    assert run.context.tokens.min() >= 0
    keys = zip(column(run.instructions, "kind"), column(run.instructions, "name"), strict=True)
    return dict(zip(keys, map(run.text, run.instructions.itertuples()), strict=True))


def test_a_memory_file_has_its_own_tokens_in_each_request_that_held_it(tmp_path):
    agents = f"# AGENTS.md instructions for /srv/app\n\n<INSTRUCTIONS>\nBe kind.\n\n--- project-doc ---\n\n{MEMORY}"
    run = run_of(tmp_path, *session([("a", "ok")], prompt=agents, idle_turns=1, instructions="Work.", headers=CODEX))
    assert list(texts(run)) == [("memory", "/srv/app/AGENTS.md"), ("memory", "~/.codex/AGENTS.md"), ("base", None)]
    project = run.instructions.iloc[0]
    assert project.tokens == pytest.approx(count(MEMORY), abs=20)
    assert (project.requests_carried, project.carried_tokens) == (3, 3 * project.tokens)
    assert column(run.instructions, "cost_usd") == [None] * 3


def test_a_heading_in_a_servers_instructions_is_no_server(tmp_path):
    servers = "# MCP Server Instructions\n\n## shop\nBuy.\n\n## usage\nTwice.\n\n## claude.ai Mail\nWrite."
    tools = [{"name": f"mcp__{name}__go", "input_schema": {}} for name in ("shop", "claude_ai_Mail")]
    found = texts(run_of(tmp_path, claude(user(reminder(servers)), tools=tools)))
    assert {name for kind, name in found if kind == "mcp"} == {None, "shop", "claude_ai_Mail"}
    assert found["mcp", "shop"] == "## shop\nBuy.\n\n## usage\nTwice.\n\n"


def test_a_plugins_server_has_its_own_instructions_even_without_a_known_tool(tmp_path):
    servers = "# MCP Server Instructions\n\n## shop\nBuy.\n\n## plugin:atlas:maps\nLook it up."
    tools = [{"name": "mcp__shop__go", "input_schema": {}}]
    found = texts(run_of(tmp_path, claude(user(reminder(servers)), tools=tools)))
    assert found["mcp", "shop"] == "## shop\nBuy.\n\n"
    assert ("mcp", "plugin_atlas_maps") in found


def test_only_the_reminders_that_end_an_output_are_instructions(tmp_path):
    shown = f"A file that speaks of\n{reminder('tags')}\nand goes on.\n"
    added = reminder("PostToolUse:Read hook additional context: Lint.") + "\n" + reminder("Contents of /a/CLAUDE.md:\n")
    read = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "Read", "input": {}}]}
    result = user([{"type": "tool_result", "tool_use_id": "t", "content": shown + added}])
    run = run_of(tmp_path, claude(user("go"), read, result))
    found = texts(run)
    assert set(found) == {("base", None), ("hook", "PostToolUse"), ("memory", "/a/CLAUDE.md")}
    assert found["hook", "PostToolUse"] + found["memory", "/a/CLAUDE.md"] == added
    embedded = run.instructions.query("kind != 'base'").tokens.sum()
    assert run.context.query("category == 'tool_outputs'").tokens.sum() == run.outputs.tokens.sum() - embedded


def test_a_later_system_message_is_no_part_of_the_base_prompt(tmp_path):
    run = run_of(tmp_path, claude(user("go"), {"role": "system", "content": "Say what you are doing."}))
    assert texts(run) == {("base", None): "You are an agent.", ("reminder", None): "Say what you are doing."}


def test_a_namespaces_description_is_its_servers_instructions_unless_codex_made_it_up(tmp_path):
    descriptions = {"mcp__shop": "Buy twice.", "mcp__mail": "Tools in the mcp__mail namespace."}
    tools = [{"type": "namespace", "name": n, "description": d, "tools": [tool("go")]} for n, d in descriptions.items()]
    run = run_of(tmp_path, flow(ask(user("go"), tools=tools), answer(), headers=CODEX))
    assert texts(run) == {("mcp", "shop"): "Buy twice."}


def test_a_hooks_words_are_taken_out_of_the_users_message(tmp_path):
    request = {"contents": [{"role": "user", "parts": [{"text": "<hook_context>Lint.</hook_context>\n\nHello"}]}]}
    run = run_of(tmp_path, flow(request, path=PATHS["gemini"], headers=GEMINI))
    assert texts(run) == {("hook", None): "<hook_context>Lint.</hook_context>\n\n"}


def test_a_response_schema_has_a_row(tmp_path):
    text = {"format": {"type": "json_schema", "name": "x", "schema": {"type": "object", "description": prose(20)}}}
    run = run_of(tmp_path, flow(ask(user("go"), instructions="Work.", text=text), answer()))
    assert list(texts(run)) == [("other", "response schema"), ("base", None)]


@pytest.mark.parametrize(
    "text", ["<system-reminder>", "</system-reminder>", reminder(""), "Contents of /\n" * 3, "<env>"]
)
def test_a_marker_that_is_empty_or_never_closed_keeps_the_sums(tmp_path, text):
    assert texts(run_of(tmp_path, claude(user(text), system=text)))


def test_an_older_logs_attachments_are_told_apart(tmp_path):
    records = session_logs.ClaudeRecords()
    records.user("go")
    for attachment in (
        {"type": "skill_listing", "content": "- pdf: Reads them.\nAlso scans.\n- kit:review: Reviews."},
        {"type": "mcp_instructions_delta", "addedBlocks": ["## plugin:kit:docs\nAsk.\n## Usage\nOften."]},
        {"type": "deferred_tools_delta", "addedLines": ["Monitor", "mcp__plugin_kit_docs__ask", "WebFetch"]},
        {"type": "hook_additional_context", "hookName": "SessionStart", "content": ["Lint."]},
        {"type": "hook_success", "hookName": "Stop", "hookEvent": "Stop", "content": "Only for the screen."},
        {"type": "nested_memory", "path": "/srv/app/CLAUDE.md", "content": {"content": MEMORY}},
    ):
        records.add("attachment", attachment=attachment)
    records.reply("one", session_logs.text("Done."), 5000)
    found = texts(load(session_logs.write(tmp_path / "log.jsonl", records)))
    assert {key for key in found if key[1]} == {
        ("skills", "pdf"),
        ("skills", "kit:review"),
        ("mcp", "plugin_kit_docs"),
        ("other", "deferred tools"),
        ("other", "deferred tools of plugin_kit_docs"),
        ("hook", "SessionStart"),
        ("memory", "/srv/app/CLAUDE.md"),
    }
    assert found["skills", "pdf"] == "- pdf: Reads them.\nAlso scans.\n"


def test_arguments_are_carried_by_each_later_request(tmp_path):
    first, last = call("a", "write", f'{{"text":"{MEMORY}"}}'), call("b", "write", f'{{"text":"{prose(50)}"}}')
    history = [user("go"), first, output("a", "ok")]
    flows = [flow(ask(history[0]), answer(first)), flow(ask(*history), answer())]
    run = run_of(tmp_path, *flows, flow(ask(*history, user("more")), answer(last)))
    tokens = column(run.calls, "argument_tokens")
    assert tokens == pytest.approx([count(first["arguments"]), count(last["arguments"])], abs=15)
    assert column(run.calls, "carried_argument_tokens") == [2 * tokens[0], 0]
    assert run.context.query("category == 'tool_calls'").tokens.sum() == 2 * tokens[0]
