"""Telling a sub-agent or an errand from its parent by content, where the client gives it no id of its own."""

import re
from collections.abc import Iterable
from itertools import chain, takewhile

from ..clients.base.habits import offers_tools
from ..model import Part, Reply, Request

_DELEGATING_TOOL = re.compile(r"agent|^task$|^new_task$|delegate", re.IGNORECASE)
# These name an agent and start none.
_OTHER_TOOL = re.compile(
    r"user.?agent|^(?:get|list|read|describe|set|update|delete)(?:[_-]|(?-i:[A-Z]))", re.IGNORECASE
)
# How much a new date or working folder may change the size of a system prompt.
_PROMPT_DRIFT = 0.05


def delegates(reply: Reply) -> bool:
    """Whether the model has just called a tool that starts a sub-agent."""
    tools = (part.tool or "" for part in reply.parts if part.category == "tool_calls")
    return any(_DELEGATING_TOOL.search(tool) and not _OTHER_TOOL.search(tool) for tool in tools)


def is_stranger(request: Request, history: list[Part], turn: Request | None) -> bool:
    """Whether `request` is no part of the agent's conversation in which `turn` was made, though it has that one's id.

    A compaction changes the first message, and a resume may change the instructions and the tools. Another agent
    changes all three; so does a resume after a compaction, which `resembles` tells apart.
    """
    if turn is None or request.problem or request.continues or request.stored or not offers_tools(turn):
        return False
    if _first_words(history) in (None, _first_words(turn.history)):
        return False
    if not offers_tools(request):
        return not any(part.category in ("assistant", "tool_calls") for part in history)
    same_tools = [part.name for part in request.tools] == [part.name for part in turn.tools]
    if same_tools and request.model == turn.model:
        return False
    prompt, earlier = _system_prompt(request, history), _system_prompt(turn, turn.history)
    return (prompt and prompt.key) != (earlier and earlier.key)


def resembles(request: Request, history: list[Part], turn: Request) -> bool:
    """Whether `request` keeps two of these from `turn`: the model, every tool, and the size of the system prompt."""
    prompt, earlier = _system_prompt(request, history), _system_prompt(turn, turn.history)
    same_size = bool(prompt and earlier and abs(prompt.size - earlier.size) <= _PROMPT_DRIFT * earlier.size)
    keeps_tools = {part.name for part in request.tools} >= {part.name for part in turn.tools}
    return sum((request.model == turn.model, keeps_tools, same_size)) >= 2


def _first_words(history: Iterable[Part]) -> bytes | None:
    return next((part.key for part in history if part.category == "user"), None)


def _system_prompt(request: Request, history: list[Part]) -> Part | None:
    """Its largest block."""
    leading = takewhile(lambda part: part.role != "user", history)
    blocks = [part for part in chain(request.instructions, leading) if part.category == "instructions"]
    return max(blocks, key=lambda part: part.size, default=None)
