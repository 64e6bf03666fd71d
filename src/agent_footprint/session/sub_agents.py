"""Telling a sub-agent or an errand from its parent by content, where the client gives it no id of its own."""

import re
from collections.abc import Iterable
from itertools import chain, takewhile

from ..clients.base.habits import offers_tools
from ..model import Part, Reply, Request

_DELEGATING_TOOL = re.compile(r"agent|^task$|^new_task$|delegate", re.IGNORECASE)


def delegates(reply: Reply) -> bool:
    """Whether the model has just called a tool that starts a sub-agent."""
    return any(part.category == "tool_calls" and _DELEGATING_TOOL.search(part.tool or "") for part in reply.parts)


def is_stranger(request: Request, history: list[Part], turn: Request | None) -> bool:
    """Whether `request` is no part of the agent's conversation in which `turn` was made, though it has that one's id.

    A compaction changes the first message, and a resume may change the instructions and the tools. Only another agent
    changes all three.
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
    return _system_prompt(request, history) != _system_prompt(turn, turn.history)


def _first_words(history: Iterable[Part]) -> bytes | None:
    return next((part.key for part in history if part.category == "user"), None)


def _system_prompt(request: Request, history: list[Part]) -> bytes | None:
    """The key of its largest block."""
    leading = takewhile(lambda part: part.role != "user", history)
    blocks = [part for part in chain(request.instructions, leading) if part.category == "instructions"]
    return max(blocks, key=lambda part: part.size).key if blocks else None
