"""Gemini CLI. It sends no session id, so its conversations are told apart by their content."""

from collections.abc import Mapping

from ...model import Request
from ...wire.values import Json
from ..base.habits import Habits, ToolName, marker, offers_tools
from .instructions import GeminiMarkup


class GeminiHabits(Habits):
    """What Gemini CLI does on the wire."""

    name = "gemini"
    user_agent = "geminicli"
    markup = GeminiMarkup()
    cut_markers = (
        marker("Output too large.", r"Output too large\. Showing first [\d,]+ and last"),
        marker(
            "to conserve memory", r"\[Tool output (?:truncated|collapsed from previous turn: [\d,]+ bytes omitted) to"
        ),
        marker("<tool_output_masked>", r"\A\s*<tool_output_masked>"),
    )
    prompts = (
        ("You are a specialized Task Routing AI", "side"),
        ("You are a specialized system component responsible for distilling chat history", "compaction"),
        ("You are the component that summarizes internal chat history", "compaction"),
    )
    instruction_prefixes = ("<session_context>",)

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        super().identify(request, settings, headers)
        if request.kind == "turn" and not request.streamed and not offers_tools(request):
            request.kind = "side"

    def split_name(self, name: str | None, namespace: str | None) -> ToolName:
        # `mcp_SERVER_TOOL` is ambiguous when the server's name has an underscore; the first one wins.
        if name and name.startswith("mcp_") and name.count("_") > 1:
            _, server, tool = name.split("_", 2)
            return tool, server, "mcp"
        return super().split_name(name, namespace)
