"""opencode's settings, as of version 1.19.5."""

from collections.abc import Sequence

from ...model import Part
from ..base.remedies import CHARACTERS_PER_TOKEN, Feature, OutputCap, Remedies, add_json, wire_names

_CONFIG = "~/.config/opencode/opencode.json"
_NOTICE_CHARACTERS = 400  # that it adds to an output that it has cut
_SHELL_NOTICE_CHARACTERS = 150


class OpencodeRemedies(Remedies):
    """What the user of opencode can change."""

    name = "opencode"
    memory_file = "AGENTS.md"
    side_prompts = ("You are a title generator",)
    features = (
        Feature(("task",)),
        Feature(("todowrite", "todoread")),
        Feature(("webfetch",), needed_by=("websearch",)),
        Feature(("websearch",)),
        Feature(("codesearch",)),
    )

    def without_features(self, features: Sequence[Feature], tools: Sequence[str]) -> str:
        return _deny(tools)

    def without_server(self, server: str, tools: Sequence[Part], declared: Sequence[str] = ()) -> str:
        # Unlike `mcp.NAME.enabled`, the pattern also fits a server whose name goes on after an underscore.
        return _deny([f"{server}_*"])

    def without_tools(self, tools: Sequence[Part]) -> str:
        return _deny(wire_names(tools))

    def cap_output(self, call: Part | None, tokens: int, characters: int | None = None) -> OutputCap | None:
        if call is None or not (call.origin == "mcp" or call.tool in ("bash", "webfetch")):
            return None  # the tools that read and search have limits of their own
        notice = _SHELL_NOTICE_CHARACTERS if call.tool == "bash" else _NOTICE_CHARACTERS
        limit = (characters or tokens * CHARACTERS_PER_TOKEN) - notice
        return OutputCap(add_json(_CONFIG, {"tool_output": {"max_bytes": limit}}), tokens, "max_bytes")

    def mask_outputs(self) -> str:
        return add_json(_CONFIG, {"compaction": {"prune": True}})

    def compact_at(self, tokens: int, window: int | None = None) -> str:
        return f"Type `/compact` when the context reaches {tokens:,} tokens."

    def clear_context(self) -> str:
        return "Type `/new` before each new task."

    def cache_lifetime(self, seconds: int, *, sub_agent: bool = False) -> None:
        return None

    def fewer_side_requests(self) -> str:
        return add_json(_CONFIG, {"agent": {"title": {"disable": True}}})

    def without_skills(self, skills: Sequence[str]) -> str:
        return add_json(_CONFIG, {"permission": {"skill": dict.fromkeys(skills, "deny")}})


def _deny(tools: Sequence[str]) -> str:
    return add_json(_CONFIG, {"permission": dict.fromkeys(tools, "deny")})
