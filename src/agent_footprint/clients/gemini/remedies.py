"""Gemini CLI's settings, as of version 0.72.0."""

from collections.abc import Sequence

from ...model import Part
from ..base.instructions import SUB_AGENTS
from ..base.remedies import Feature, Length, OutputCut, Remedies, add_json, hook_remedy, wire_names

_SETTINGS = "~/.gemini/settings.json"
_WINDOW = 1_048_576  # that it assumes for every Gemini model


class GeminiRemedies(Remedies):
    """What the user of Gemini CLI can change."""

    name = "gemini"
    memory_file = "GEMINI.md"
    compact_now = "type `/compress`"
    compacts_within_a_task = False
    side_prompts = ("You are a specialized Task Routing AI",)
    features = (
        Feature(("google_web_search",)),
        Feature(("web_fetch",), needed_by=("google_web_search",)),
        Feature(("invoke_agent",), instructions=(SUB_AGENTS,)),
    )

    def without_features(self, features: Sequence[Feature], tools: Sequence[str]) -> str:
        return add_json(_SETTINGS, {"tools": {"exclude": list(tools)}})

    def without_server(self, server: str, tools: Sequence[Part], declared: Sequence[str] = ()) -> str:
        settings: dict[str, object] = {"mcp": {"excluded": list(declared or [server])}}
        # In `mcp_SERVER_TOOL`, what looks like the first word of each tool may be the end of the server's name.
        if list(declared) != [server] and all("_" in (part.tool or "") for part in tools):
            settings["tools"] = {"exclude": wire_names(tools)}
        return add_json(_SETTINGS, settings)

    def without_tools(self, tools: Sequence[Part]) -> str:
        return add_json(_SETTINGS, {"tools": {"exclude": wire_names(tools)}})

    def limit_outputs(self, number: int) -> str:
        return add_json(_SETTINGS, {"tools": {"truncateToolOutputThreshold": number}})

    def cut_of(self, call: Part, *, is_error: bool = False) -> OutputCut | None:
        if is_error or not (call.origin == "mcp" or call.tool == "run_shell_command"):
            return None
        return OutputCut(notice_tokens=115, unit="characters")

    def compact_at(self, tokens: int) -> str:
        setting = add_json(_SETTINGS, {"model": {"compressionThreshold": round(tokens / _WINDOW, 4)}})
        return f"{setting} That is a share of {_WINDOW:,} tokens. It summarises only in front of one of your messages."

    def clear_context(self) -> str:
        return "Type `/clear` before each new task."

    def cache_lifetime(self, seconds: int, *, sub_agent: bool = False) -> None:
        return None

    def fewer_side_requests(self) -> str:
        return "Name a model with `gemini --model`, so that no router is asked to choose one."

    def without_skills(self, skills: Sequence[str]) -> str:
        return add_json(_SETTINGS, {"skills": {"disabled": list(skills)}})

    def shorter_hook(self, event: str, length: Length) -> str:
        return hook_remedy(event, length, "a .gemini/settings.json, and `/hooks` lists them")
