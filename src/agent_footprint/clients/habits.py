"""What each agent client does on the wire. An unknown client still gives correct sizes."""

from collections.abc import Mapping

from ..model import Part
from ..wire.values import Json
from .base.details import runs_script
from .base.habits import Habits, ToolName
from .base.instructions import Markup
from .claude.habits import ClaudeHabits
from .codex.habits import CodexHabits
from .gemini.habits import GeminiHabits
from .grok.habits import GrokHabits
from .opencode.habits import OpencodeHabits

CLIENTS: tuple[Habits, ...] = (CodexHabits(), ClaudeHabits(), GeminiHabits(), OpencodeHabits(), GrokHabits())


class _AnyMarkup(Markup):
    """The markers of memory files and hooks, of any client. Its other markers could be in any prompt."""

    markers = tuple(
        marker for client in CLIENTS for marker in client.markup.markers if marker.kind in ("memory", "hook")
    )


class _Unknown(Habits):
    """An application, or a known client behind a gateway that hides its name."""

    cut_markers = tuple(marker for client in CLIENTS for marker in client.cut_markers)
    prompts = tuple(prompt for client in CLIENTS for prompt in client.prompts)
    instruction_prefixes = tuple(prefix for client in CLIENTS for prefix in client.instruction_prefixes)
    markup = _AnyMarkup()


UNKNOWN = _Unknown()


def tools_in_script(call: Part) -> list[tuple[str, ToolName]]:
    """Each tool that a code-mode script calls, by its name there. Any other call has none."""
    if not (runs_script(call.tool, call.form) and call.detail):
        return []
    return [(name, UNKNOWN.split_name(name, None)) for name in call.detail.split(", ")]


def recognise(headers: Mapping[str, str], settings: Json) -> Habits:
    return next((client for client in CLIENTS if client.recognises(headers, settings)), UNKNOWN)


def by_name(name: str | None) -> Habits:
    return next((client for client in CLIENTS if client.name == name), UNKNOWN)
