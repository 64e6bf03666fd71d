"""Claude Code, also under the Agent SDK and its ACP adapter."""

from collections.abc import Mapping

from ...model import Request
from ...wire.values import Json, as_name, as_object
from ..base.habits import Habits, embedded_json, marker, offers_tools

_SESSION_HEADER = "x-claude-code-session-id"


class ClaudeHabits(Habits):
    """What Claude Code does on the wire."""

    name = "claude"
    user_agent = "claude-cli/"
    cut_markers = (
        marker("<persisted-output>", r"<persisted-output>\s+Output too large"),
        marker("exceeds maximum allowed tokens", r"result \([^()]{1,80}\) exceeds maximum allowed tokens"),
        marker(" truncated] ...", r"\.\.\. \[[\d,]+ (?:characters|lines) truncated\] \.\.\."),
        marker("[OUTPUT TRUNCATED", r"\[OUTPUT TRUNCATED - exceeded \d+ token limit\]"),
        marker("[Old tool result", r"\A\[Old tool result content cleared\]"),
    )
    prompts = (("[SUGGESTION MODE", "side"), ("CRITICAL: Respond with TEXT ONLY", "compaction"))
    instruction_prefixes = ("<system-reminder>",)

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return super().recognises(headers, settings) or _SESSION_HEADER in headers or bool(_session(settings))

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        super().identify(request, settings, headers)
        request.thread = as_name(headers.get(_SESSION_HEADER)) or _session(settings)
        if request.thread and (agent := as_name(headers.get("x-claude-code-agent-id"))):
            request.thread, request.parent_thread = f"{request.thread}/{agent}", request.thread
        # A request that continues a thread may leave its tools to the server.
        has_tools = offers_tools(request) or request.inherits_preamble
        if request.kind == "turn" and not has_tools and _is_errand(request, settings):
            request.kind = "side"


def _session(settings: Json) -> str | None:
    return as_name(embedded_json(as_object(settings.get("metadata")).get("user_id")).get("session_id"))


def _is_errand(request: Request, settings: Json) -> bool:
    """Titles, quota checks and web look-ups. A session that was started with no tools is none of them."""
    return (
        "format" in as_object(settings.get("output_config"))
        or settings.get("max_tokens") == 1
        or "haiku" in (request.model or "")
        or any(part.origin == "provider" for part in request.tools)
    )
