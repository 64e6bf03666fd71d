"""Codex, also under its ACP adapter."""

import re
from collections.abc import Mapping

from ...model import Kind, Request
from ...wire.values import Json, as_name, as_object, as_text, first_name
from ..base.habits import Habits, embedded_json, marker
from . import window
from .instructions import CodexMarkup

_TURN_METADATA = "x-codex-turn-metadata"
_KINDS: dict[str, Kind] = {"turn": "turn", "prewarm": "warmup", "compaction": "compaction", "memory": "side"}


class CodexHabits(Habits):
    """What Codex does on the wire."""

    name = "codex"
    user_agent = "codex"
    markup = CodexMarkup()
    cut_markers = (
        marker(" truncated…", r"…\d+ (?:tokens|chars) truncated…"),
        marker("Warning: truncated output", r"Warning: truncated output \(original token count: \d+\)"),
        marker("[omitted ", r"\[omitted \d+ text items"),
    )
    output_header = re.compile(r"(?:Command|Chunk ID): .*?\nOutput:\n", re.DOTALL)
    prompts = (
        ("Your task is to generate a very short title for a conversation", "side"),
        ("You are performing a CONTEXT CHECKPOINT COMPACTION", "compaction"),
        ("You have exceeded the maximum number of tokens, please stop coding", "compaction"),
        ("You are a summarization assistant. A conversation follows", "compaction"),
        ("## Memory Writing Agent", "side"),
    )
    instruction_prefixes = (
        "<environment_context>",
        "<user_instructions>",
        "# AGENTS.md instructions",
        "<turn_aborted>",
    )

    def recognises(self, headers: Mapping[str, str], settings: Json) -> bool:
        return super().recognises(headers, settings) or _TURN_METADATA in as_object(settings.get("client_metadata"))

    def default_window(self, model: str, peak_tokens: int) -> int | None:
        return window.default_window(model, peak_tokens)

    def identify(self, request: Request, settings: Json, headers: Mapping[str, str]) -> None:
        super().identify(request, settings, headers)
        metadata = as_object(settings.get("client_metadata"))
        turn = embedded_json(metadata.get(_TURN_METADATA) or headers.get(_TURN_METADATA))
        # A sub-agent shares its parent's session id, so that id serves only where no thread is named.
        in_headers = [headers.get(name) for name in ("thread-id", "session-id", "session_id")]
        request.thread = first_name(metadata.get("thread_id"), *in_headers) or request.thread
        request.parent_thread = as_name(turn.get("parent_thread_id") or headers.get("x-codex-parent-thread-id"))
        if request.kind == "turn":
            request.kind = _KINDS.get(as_text(turn.get("request_kind")), "turn")
