"""State that a provider's server holds, and what the model therefore reads in place of what was sent.

A request may continue an earlier reply or a stored conversation, leave out its tools and instructions, or refer to an
earlier item by id. The server may read on from a summary, and may hide old outputs. Dialects say which of these
apply, and this module applies them, live and offline.
"""

from operator import attrgetter
from typing import NamedTuple

from ..model import LISTED_TOOL, REFERENCE, SUMMARY, Content, Options, Part, Reply, Request
from ..tokens.estimate import opens_turn
from ..wire.sizes import digest
from . import unshown
from .spans import Span, length_up_to, spans_up_to

# Assumed: the provider does not publish the words that it puts in a cleared output's place.
CLEARED_OUTPUT = Content("[This tool result was cleared by the server.]")
_NOTHING = Content()

_form = attrgetter("form")


class View(NamedTuple):
    """What the model reads: the tools, the instructions, the spans up to `base`, and then `parts`."""

    tools: tuple[Part, ...]
    instructions: tuple[Part, ...]
    base: Span | None
    parts: list[Part]
    inherited: int = 0  # how many leading parts of the history were not sent
    gap: str | None = None  # names state that we never saw
    is_marked: bool = False  # some of its parts hide or withdraw others


class ServerState:
    """What the server holds after each reply, by the reply's id."""

    def __init__(self) -> None:
        self._after: dict[str, View] = {}
        self._items: dict[str, list[Part]] = {}

    def view(self, request: Request, reply: Reply, history: list[Part], continues: str | None) -> View:
        """`history` is the request's own, with its references resolved."""
        view = View(request.tools, request.instructions, None, history, 0, continues or request.stored)
        if held := self._after.get(continues or ""):
            view = _continued(held, request, history)
        # The server lists a hosted MCP server's tools before the model starts, and only the reply shows them.
        if listed := [part for part in reply.parts if part.form == LISTED_TOOL]:
            view = view._replace(parts=view.parts + listed)
        forms = set(map(_form, view.parts))
        if REFERENCE in forms:
            view = view._replace(gap=view.gap or REFERENCE)
        if SUMMARY in forms and request.options.reads_from_summary:
            view = _from_last_summary(view)
        if reply.cleared_outputs or reply.cleared_reasoning_turns:
            view = _with_edits(view, request.options, reply)
        if view.is_marked or forms & unshown.TELLING_FORMS:
            tools, parts = unshown.marked(view.tools, [span.part for span in spans_up_to(view.base)] + view.parts)
            view = view._replace(tools=tools, base=None, parts=parts, is_marked=True)
        return view

    def resolved(self, history: list[Part]) -> list[Part] | None:
        """`history` with each known reference replaced by its item, or None if it has no reference."""
        if REFERENCE not in map(_form, history):
            return None
        parts = []
        for part in history:
            parts += self._items.get(part.item_id or "", [part]) if part.form == REFERENCE else [part]
        return parts

    def hold(self, reply_id: str, request: Request, reply: Reply, view: View, history: Span | None) -> list[str]:
        """Remember the state after a reply. `history` is the request's. Returns the ids of the reply's items."""
        held = view._replace(base=history, parts=[part for part in reply.parts if part.form != LISTED_TOOL])
        if SUMMARY in map(_form, reply.parts):
            # A request for a summary is answered with the whole new history; otherwise it starts at the summary.
            held = held._replace(base=None, gap=None) if request.kind == "compaction" else _from_last_summary(held)
        self._after[reply_id] = held
        items: dict[str, list[Part]] = {}
        for part in reply.parts:
            if part.item_id:
                items.setdefault(part.item_id, []).extend((part, *part.nested))
        self._items |= items
        return list(items)

    def forget_reply(self, reply_id: str) -> None:
        self._after.pop(reply_id, None)

    def forget_item(self, item_id: str) -> None:
        self._items.pop(item_id, None)


def _continued(held: View, request: Request, history: list[Part]) -> View:
    tools, instructions = request.tools, request.instructions
    if request.inherits_preamble:
        tools = tools or held.tools
        if all(part.is_nonce for part in instructions):
            has_own_nonce = bool(instructions)
            instructions += tuple(part for part in held.instructions if not (part.is_nonce and has_own_nonce))
    inherited = length_up_to(held.base) + len(held.parts)
    return View(tools, instructions, held.base, held.parts + history, inherited, held.gap, held.is_marked)


def _from_last_summary(view: View) -> View:
    """Nothing from before a summary is read, so a gap there no longer matters, unless it hid the tools too."""
    start = max(index for index, part in enumerate(view.parts) if part.form == SUMMARY)
    inherited = max(view.inherited - length_up_to(view.base) - start, 0)
    return view._replace(base=None, parts=view.parts[start:], inherited=inherited, gap=None if view.tools else view.gap)


def _with_edits(view: View, options: Options, reply: Reply) -> View:
    """Each hidden part leaves a stand-in, so that positions hold and the same edit can be applied again."""
    parts = [span.part for span in spans_up_to(view.base)] + view.parts
    _clear_outputs(parts, reply.cleared_outputs, options)
    _clear_reasoning(parts, reply.cleared_reasoning_turns)
    return view._replace(base=None, parts=parts)


def _clear_outputs(parts: list[Part], count: int, options: Options) -> None:
    call_positions: dict[str | None, int] = {}
    for position, part in enumerate(parts):
        if part.category == "tool_calls":
            call_positions[part.call_id] = position
        if part.category != "tool_outputs" or count == 0:
            continue
        call_at = call_positions.get(part.call_id)
        name = None if call_at is None else parts[call_at].name
        if name in options.spared_tools:
            continue
        count -= 1
        parts[position] = _stand_in(part, CLEARED_OUTPUT)._replace(truncated=True, structured_key_present=False)
        for at, inner in enumerate(part.nested, position + 1):
            if inner.category == "media":
                parts[at] = _stand_in(inner, _NOTHING)
        named = options.clears_arguments
        if call_at is not None and (named is True or name in (named or ())):
            parts[call_at] = _stand_in(parts[call_at], Content("{}", {}))


def _clear_reasoning(parts: list[Part], turns: int) -> None:
    reasoned = False  # in the current turn
    for position, part in enumerate(parts):
        if reasoned and opens_turn(part):
            turns, reasoned = turns - 1, False
        if turns <= 0:
            return
        if part.category == "reasoning":
            parts[position], reasoned = _stand_in(part, _NOTHING), True


def _stand_in(part: Part, content: Content) -> Part:
    """It carries its own content, which no source holds."""
    if part.content is not None:
        return part
    content_id = digest("cleared", part.category, part.name, str(part.opens_message))
    return part._replace(key=digest("cleared", part.key.hex()), content=content, content_id=content_id, nested=())
