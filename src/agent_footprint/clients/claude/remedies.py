"""Claude Code's settings, as of version 2.1.358."""

from collections.abc import Sequence

from ...model import Part
from ..base.remedies import Feature, Length, OutputCut, Remedies, add_json, hook_remedy, lifetime_name, wire_names

_SETTINGS = "~/.claude/settings.json"
_COMPACTION_BUFFER = 33_000  # it compacts this far below its window, as `/context` shows
_AGENT = ("Agent", "Task")  # core, since plan mode and many of the client's own commands run through it


class ClaudeRemedies(Remedies):
    """What the user of Claude Code can change."""

    name = "claude"
    memory_file = "CLAUDE.md"
    compact_now = "type `/compact`"
    agents_without_memory = ("Explore", "Plan")
    side_prompts = ("[SUGGESTION MODE", "The user stepped away and is coming back")
    features = (
        Feature(("Workflow",)),
        Feature(("ScheduleWakeup",)),
        Feature(("ReportFindings",)),
        Feature(("Monitor",)),
        Feature(("NotebookEdit", "NotebookRead")),
        Feature(("WebFetch",), needed_by=("WebSearch",)),
        Feature(("WebSearch",)),
        Feature(("CronCreate", "CronDelete", "CronList")),
        Feature(("EnterWorktree", "ExitWorktree")),
        Feature(("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate")),
        Feature(("ListAgents", "SendMessage", "TeamCreate", "TeamDelete"), needed_by=_AGENT),
        Feature(("RemoteTrigger",)),
        Feature(("PushNotification",)),
        Feature(("Artifact",)),
        Feature(("DesignSync",)),
    )

    def without_features(self, features: Sequence[Feature], tools: Sequence[str]) -> str:
        remedy = add_json(_SETTINGS, {"permissions": {"deny": list(tools)}})
        return f"{remedy} In the Agent SDK, give that list as the disallowed tools."

    def without_server(self, server: str, tools: Sequence[Part], declared: Sequence[str] = ()) -> str:
        if server.startswith(("plugin_", "claude_ai_")):  # no settings file has them under this name
            menu = f"type `/mcp`, choose {_as_shown(server)}, and disable it"
            return f"In Claude Code's terminal, {menu}. That holds for one project, so repeat it in each."
        # Only the first setting also removes the server's instructions, but it needs the name as it was configured.
        # The wire has `_` for every other character, and the second setting takes that spelling.
        settings: dict[str, object] = {"deniedMcpServers": [{"serverName": server}]}
        if "_" in server:
            settings["permissions"] = {"deny": [f"mcp__{server}"]}
        return add_json(_SETTINGS, settings)

    def without_tools(self, tools: Sequence[Part]) -> str:
        return add_json(_SETTINGS, {"permissions": {"deny": wire_names(tools)}})

    def limit_outputs(self, number: int) -> str:
        setting = add_json(_SETTINGS, {"env": {"BASH_MAX_OUTPUT_LENGTH": str(number)}})
        return f"{setting} Remove any bashOutputMaxChars, which would overrule it."

    def cut_of(self, call: Part, *, is_error: bool = False) -> OutputCut | None:
        if call.origin != "client" or call.tool != "Bash":
            return None
        # An output over the limit goes to a file, and the model gets its start. That of a failed command is only cut.
        return OutputCut() if is_error else OutputCut(notice_tokens=140, preview_characters=2000)

    def compact_at(self, tokens: int) -> str:
        setting = add_json(_SETTINGS, {"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(tokens + _COMPACTION_BUFFER)}})
        return f"{setting} Claude Code compacts {_COMPACTION_BUFFER:,} tokens below that. It needs 2.1.75 or later."

    def clear_context(self) -> str:
        return "Type `/clear` before each new task."

    def cache_lifetime(self, seconds: int, *, sub_agent: bool = False) -> str:
        setting = {"subagentPromptCacheTtl" if sub_agent else "promptCacheTtl": lifetime_name(seconds)}
        return f"{add_json(_SETTINGS, setting)} It needs Claude Code 2.1.243 or later."

    def wait_for_servers(self) -> str:
        setting = add_json(_SETTINGS, {"env": {"MCP_CONNECTION_NONBLOCKING": "0"}})
        return f"{setting} Claude Code then waits up to 5 seconds for its servers when it starts."

    def fewer_side_requests(self) -> str:
        return add_json(_SETTINGS, {"promptSuggestionEnabled": False, "awaySummaryEnabled": False})

    def can_hide_skill(self, skill: str) -> bool:
        return ":" not in skill  # a plugin's skills go only with the whole plugin

    def without_skills(self, skills: Sequence[str]) -> str | None:
        settings = {"skillOverrides": dict.fromkeys(skills, "user-invocable-only")}
        by_hand = "You can still start each by typing / and its name."
        return f"{add_json(_SETTINGS, settings)} It needs Claude Code 2.1.129 or later. {by_hand}"

    def shorter_hook(self, event: str, length: Length) -> str:
        own = hook_remedy(event, length, "a .claude/settings.json, and `/hooks` lists them")
        plugins = "Disable the plugin in `/plugin` only if you can also do without its skills and servers."
        return f"{own} If the hook is a plugin's, ask its author to shorten it. {plugins}"


def _as_shown(server: str) -> str:
    if server.startswith("plugin_"):
        return server.replace("_", ":", 2)
    return server.replace("claude_ai_", "claude.ai ", 1).replace("_", " ")
