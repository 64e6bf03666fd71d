"""opencode's settings, as of version 1.19.5."""

from collections.abc import Sequence

from ...model import Part
from ..base.remedies import Feature, OutputCut, Remedies, add_json, wire_names

_CONFIG = "~/.config/opencode/opencode.json"


class OpencodeRemedies(Remedies):
    """What the user of opencode can change."""

    name = "opencode"
    memory_file = "AGENTS.md"
    compact_now = "type `/compact`"
    compacts_within_a_task = False  # it has no setting for the size, so the user has to ask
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

    def limit_outputs(self, number: int) -> str:
        return add_json(_CONFIG, {"tool_output": {"max_bytes": number}})

    def cut_of(self, call: Part, *, is_error: bool = False) -> OutputCut | None:
        if call.origin == "client" and call.tool == "bash":
            return OutputCut(notice_tokens=40)
        if is_error or not (call.origin == "mcp" or call.tool == "webfetch"):
            return None  # the tools that read and search have limits of their own
        return OutputCut(notice_tokens=75)

    def compact_at(self, tokens: int) -> str:
        return f"Type `/compact` before your next message whenever the context is above {tokens:,} tokens."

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
