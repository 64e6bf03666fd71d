"""Claude Code, also under the Agent SDK and its ACP adapter."""

from collections.abc import Mapping

from ...dialects.parts import text_part
from ...model import Request
from ...wire.values import Json, as_name, as_object, as_text
from ..base.habits import Habits, embedded_json, marker, offers_tools
from . import window
from .instructions import ClaudeMarkup

_SESSION_HEADER = "x-claude-code-session-id"
# Version 2.0 sends this to each of its sub-agents at the start, under the session's own id.
_SUB_AGENT_WARM_UP = text_part("user", "Warmup").key


class ClaudeHabits(Habits):
    """What Claude Code does on the wire."""

    name = "claude"
    user_agent = "claude-cli/"
    markup = ClaudeMarkup()
    cut_markers = (
        marker("<persisted-output>", r"<persisted-output>\s+Output too large"),
        marker("exceeds maximum allowed tokens", r"result \([^()]{1,80}\) exceeds maximum allowed tokens"),
        marker(" truncated] ...", r"\.\.\. \[[\d,]+ (?:characters|lines) truncated\] \.\.\."),
        marker("[OUTPUT TRUNCATED", r"\[OUTPUT TRUNCATED - exceeded \d+ token limit\]"),
        marker("[Old tool result", r"\A\[Old tool result content cleared\]"),
    )
    prompts = (
        ("CRITICAL: Respond with TEXT ONLY", "compaction"),
        ("Your task is to create a detailed summary of ", "compaction"),
        ("You are a helpful AI assistant tasked with summarizing conversations", "compaction"),
        ("[SUGGESTION MODE", "side"),
        ("<system-reminder>This is a side question", "side"),
        ("The user stepped away and is coming back", "side"),
        ("You are now acting as the memory extraction subagent", "side"),
        ("A user kicked off a Claude Code agent", "side"),
        ("Generate a concise, sentence-case title", "side"),
        ("Generate a short kebab-case name", "side"),
        ("Summarize this coding conversation in under", "side"),
        ("Analyze if this message indicates a new conversation topic", "side"),
        ("Extract any file paths that this command reads or modifies", "side"),
        ("Your task is to process Bash commands that an AI coding agent wants to run", "side"),
        ("You are a security monitor for autonomous AI coding agents", "side"),
        ("You are an assistant for performing a web search tool use", "side"),
    )
    instruction_prefixes = ("<system-reminder>",)

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return super().recognises(headers, settings) or _SESSION_HEADER in headers or bool(_session(settings))

    def default_window(self, model: str, peak_tokens: int) -> int | None:
        return window.default_window(model, peak_tokens)

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        super().identify(request, settings, headers)
        request.thread = as_name(headers.get(_SESSION_HEADER)) or _session(settings)
        if request.thread and (agent := as_name(headers.get("x-claude-code-agent-id"))):
            request.thread, request.parent_thread = f"{request.thread}/{agent}", request.thread
        if window.LONG_WINDOW_BETA in headers.get("anthropic-beta", "") + str(settings.get("anthropic_beta")):
            request.client_window = window.LONG_WINDOW
        if request.kind == "turn" and _is_errand(request, settings):
            request.kind = "side"


def _session(settings: Json) -> str | None:
    """From `metadata.user_id`, which is JSON in newer versions and `user_..._session_ID` in older ones."""
    user = as_text(as_object(settings.get("metadata")).get("user_id"))
    if user.startswith("user_") and "_account_" in user:
        return as_name(user.partition("_session_")[2])
    return as_name(embedded_json(user).get("session_id"))


def _is_errand(request: Request, settings: Json) -> bool:
    """Warm-ups, titles, quota checks and web look-ups. A session that was started with no tools is none of them."""
    if request.history and request.history[-1].key == _SUB_AGENT_WARM_UP:
        return True
    return not offers_tools(request) and (
        "format" in as_object(settings.get("output_config"))
        or settings.get("max_tokens") == 1
        or "haiku" in (request.model or "")
        or any(part.origin == "provider" for part in request.tools)
    )
