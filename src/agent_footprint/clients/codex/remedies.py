"""Codex's settings, as of versions 0.162.0 and 0.177.3."""

import json
from collections import defaultdict
from collections.abc import Sequence

from ...model import Part
from ..base.instructions import SUB_AGENTS
from ..base.remedies import Feature, Length, OutputCut, Remedies, hook_remedy

_CONFIG = "~/.codex/config.toml"
# With a table that names no command, Codex does not start.
_NO_NEW_TABLE = "If the table is in a project's .codex/config.toml, set it there, and add no new table."
_SHELL_TOOLS = ("exec_command", "write_stdin")

_AGENT_TOOLS = ("spawn_agent", "send_input", "resume_agent", "wait_agent", "close_agent", "list_agent_models")
# What to write, and where.
_SWITCHES = {
    Feature(("multi_agent_v1", "collaboration", *_AGENT_TOOLS), instructions=(SUB_AGENTS,)): (
        "enabled = false",
        "under `[agents]`",
    ),
    Feature(("goals", "get_goal", "create_goal", "update_goal")): ("goals = false", "under `[features]`"),
    Feature(("image_gen", "image_generation")): ("image_generation = false", "under `[features]`"),
    Feature(("web_search",)): ('web_search = "disabled"', "at the top"),
}


class CodexRemedies(Remedies):
    """What the user of Codex can change."""

    name = "codex"
    memory_file = "AGENTS.md"
    compact_now = "type `/compact`"
    features = tuple(_SWITCHES)
    tools_for_servers = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")

    def without_features(self, features: Sequence[Feature], tools: Sequence[str]) -> str:
        # TOML refuses a table that is opened twice, so each is named once.
        by_place: defaultdict[str, list[str]] = defaultdict(list)
        for setting, place in (_SWITCHES[feature] for feature in features):
            by_place[place].append(f"`{setting}`")
        return _set(*(f"{' and '.join(settings)} {place}" for place, settings in by_place.items()))

    def without_server(self, server: str, tools: Sequence[Part], declared: Sequence[str] = ()) -> str:
        if server.startswith("codex_apps"):
            return _set("`apps = false` under `[features]`") + " That switches off all of ChatGPT's apps."
        return _set(f"`enabled = false` under `[mcp_servers.{server}]`") + _its_table(server)

    def without_tools(self, tools: Sequence[Part]) -> str | None:
        server = tools[0].server
        if server is None or server.startswith("codex_apps"):
            return None
        # The setting takes the server's own names, in which the wire's `_` may have been `-`. It ignores the others.
        names = sorted({str(part.tool).replace("_", joint) for part in tools for joint in "_-"})
        return _set(f"`disabled_tools = {json.dumps(names)}` under `[mcp_servers.{server}]`") + _its_table(server)

    def limit_outputs(self, number: int) -> str:
        return _set(f"`tool_output_token_limit = {number}` at the top")

    def cut_of(self, call: Part, *, is_error: bool = False) -> OutputCut | None:
        if call.origin == "provider":
            return None
        if call.origin == "client" and call.tool in _SHELL_TOOLS:
            return OutputCut(notice_tokens=28, per_number=4)
        return OutputCut(per_number=4.8)

    def compact_at(self, tokens: int) -> str:
        return _set(f"`model_auto_compact_token_limit = {tokens}` at the top")

    def clear_context(self) -> str:
        return "Type `/new` before each new task."

    def cache_lifetime(self, seconds: int, *, sub_agent: bool = False) -> None:
        return None

    def wait_for_servers(self) -> str:
        setting = _set("`required = true` under each server's `[mcp_servers.NAME]`")
        effect = "Codex then waits up to 30 seconds for the server, and does not start without it."
        return f"{setting} {_NO_NEW_TABLE} {effect}"

    def shorter_memory(self, file: str, length: Length) -> str:
        remedy = super().shorter_memory(file, length)
        if file.startswith("~"):
            return remedy
        return f"{remedy} The text may also come from an AGENTS.md further up, as far as the project's root."

    def without_skills(self, skills: Sequence[str]) -> str:
        names = ", ".join(f"`name = {json.dumps(skill, ensure_ascii=False)}`" for skill in skills)
        return f"At the end of {_CONFIG}, add a `[[skills.config]]` with `enabled = false` for each of {names}."

    def shorter_hook(self, event: str, length: Length) -> str:
        return hook_remedy(event, length, f"{_CONFIG} or a hooks.json")


def _set(*settings: str) -> str:
    return f"In {_CONFIG}, set {'; '.join(settings)}."


def _its_table(server: str) -> str:
    spelling = " The file may spell the server's name with - or . in place of _." if "_" in server else ""
    return f"{spelling} {_NO_NEW_TABLE}"
