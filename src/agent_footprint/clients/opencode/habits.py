"""opencode, in whichever dialect its provider speaks."""

from collections.abc import Mapping

from ...model import Request
from ...wire.values import Json, as_name, first_name
from ..base.habits import Habits, ToolName, marker
from .instructions import OpencodeMarkup

_SESSION_HEADER = "x-opencode-session-id"
# An MCP tool is `SERVER_TOOL` with no other sign, so these are the exceptions.
_BUILT_IN_WITH_UNDERSCORE = frozenset(
    {"apply_patch", "plan_enter", "plan_exit", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
)


class OpencodeHabits(Habits):
    """What opencode does on the wire."""

    name = "opencode"
    user_agent = "opencode/"
    markup = OpencodeMarkup()
    cut_markers = (
        marker(" truncated...", r"\.\.\.\d+ (?:bytes|lines) truncated\.\.\."),
        marker("...output truncated...", r"\A\.\.\.output truncated\.\.\.\n\nFull output saved to"),
        marker("[Old tool result", r"\A\[Old tool result content cleared\]"),
    )
    prompts = (("You are a title generator", "side"), ("You are a context summarization agent", "compaction"))
    instruction_prefixes = ("<system-reminder>",)

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return super().recognises(headers, settings) or _SESSION_HEADER in headers

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        super().identify(request, settings, headers)
        ids = [headers.get(name) for name in (_SESSION_HEADER, "x-session-id", "x-session-affinity")]
        request.thread = first_name(*ids) or request.thread
        request.parent_thread = as_name(headers.get("x-parent-session-id"))

    def split_name(self, name: str | None, namespace: str | None) -> ToolName:
        server, _, tool = (name or "").partition("_")
        if server and tool and name not in _BUILT_IN_WITH_UNDERSCORE:
            return tool, server, "mcp"
        return super().split_name(name, namespace)
