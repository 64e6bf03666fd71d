"""The one place that decides a model call's conversation, ordinal, context and first sightings, live and offline."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..clients.base.log import EARLIER_HISTORY, TOOL_DEFINITIONS
from ..model import ByCategory, Kind, ModelCall, Reply, Request
from .conversations import Conversation, Conversations
from .server_state import ServerState, View
from .spans import Context, Span
from .tool_call import ToolCall

# A live tracker keeps only the replies that a client is likely to continue from.
_LIVE_REPLIES = 8
_NO_CONTEXT = Context()


@dataclass(slots=True, eq=False)
class Step:
    """A model call at its place in a conversation: one row of the `requests` table."""

    call: ModelCall
    conversation: str
    parent: str | None
    ordinal: int
    kind: Kind  # the request's own, unless its place shows it to be a side request
    context: Context
    has_context: bool = False  # false if the request could not be read, or the server had lost what it continues
    uses_server_state: bool = False
    new_calls: Sequence[ToolCall] = ()  # first seen in the history or in the reply
    new_outputs: Sequence[Span] = ()

    # A session fills these in.
    tokens: ByCategory | None = None  # the estimate; None without a context
    estimate: int | None = None  # the sum of those
    baseline: "Step | None" = None  # the earlier step whose context a prompt cache should still hold

    # The call's own. They are read so often that properties would slow every table.
    request: Request = field(init=False, repr=False)
    reply: Reply = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.request, self.reply = self.call.request, self.call.reply

    @property
    def is_whole(self) -> bool:
        """Whether the source holds all that the model read."""
        return self.has_context and not (self.request.omitted or self.context.gap)

    @property
    def lacks_tools(self) -> bool:
        """Whether the source omits the definitions, as most logs do."""
        return TOOL_DEFINITIONS in self.request.omitted

    @property
    def lacks_history(self) -> bool:
        """Whether the source starts in the middle of its conversation."""
        return bool(self.context.gap) or EARLIER_HISTORY in self.request.omitted

    @property
    def was_refused(self) -> bool:
        """Whether it failed before the model read it, so that it left nothing in a cache."""
        return bool(self.reply.error) and self.reply.usage is None

    @property
    def problem(self) -> str | None:
        """Why this step is known only in part."""
        if self.request.problem:
            return f"the request body is {self.request.problem}"
        if self.reply.problem:
            return f"the response body is {self.reply.problem}"
        return "it continues server-side state that is not in the capture" if self.context.gap else None


class Tracker:
    """Takes model calls in the order in which they started."""

    def __init__(self, keep: int | None = None) -> None:
        """`keep` bounds how many conversations are remembered, for a proxy that runs for days."""
        self._keep = keep
        self._conversations = Conversations()
        self._server = ServerState()
        self._replied_in: dict[str, Conversation] = {}  # by the id of each reply that the server holds

    def add(self, call: ModelCall) -> Step:
        request, reply = call.request, call.reply
        resolved = self._server.resolved(request.history)
        history = request.history if resolved is None else resolved
        conversation, kind = self._conversations.find(call, history, self._replied_in.get(request.continues or ""))
        conversation.requests += 1
        parent = conversation.parent.name if conversation.parent else request.parent_thread
        step = Step(call, conversation.name, parent, conversation.requests, kind, _NO_CONTEXT)
        step.uses_server_state = bool(request.continues or request.stored or resolved)

        continues = request.continues
        if request.stored and not continues and conversation.reply_ids:
            continues = conversation.reply_ids[-1]  # a stored conversation goes on from its latest reply
        view = self._server.view(request, reply, history, continues)
        if request.extends:
            view = _with_kept_history(view, request, conversation)
        step.has_context = not (request.problem or reply.refuses_to_continue)
        if not step.has_context:
            view = view._replace(gap=reply.id)  # for a request that continues this one
        else:
            if conversation.thread and not conversation.ledger.issued:
                conversation.ledger.adopt(view.parts, self._conversations.ledgers())
            _place(step, conversation, view)
        if reply.parts or reply.finished:
            step.new_calls = [*step.new_calls, *conversation.ledger.issue(reply.parts)]
        if step.has_context:
            self._conversations.note(conversation, call, kind)
        # A stored conversation gains its items only when a reply completes.
        if reply.id and request.is_kept and not (request.stored and reply.error):
            self._hold(reply.id, step, conversation, view)
        while self._keep and len(self._conversations) > self._keep:
            self._release(self._conversations.forget_oldest())
        return step

    def _hold(self, reply_id: str, step: Step, conversation: Conversation, view: View) -> None:
        conversation.item_ids += self._server.hold(reply_id, step.request, step.reply, view, step.context.history)
        conversation.reply_ids.append(reply_id)
        self._replied_in[reply_id] = conversation
        if self._keep and len(conversation.reply_ids) > _LIVE_REPLIES:
            self._forget_reply(conversation.reply_ids.pop(0), conversation)

    def _release(self, conversation: Conversation) -> None:
        for reply_id in conversation.reply_ids:
            self._forget_reply(reply_id, conversation)
        for item_id in conversation.item_ids:
            self._server.forget_item(item_id)
        if conversation.side:
            self._release(conversation.side)

    def _forget_reply(self, reply_id: str, owner: Conversation) -> None:
        # Some servers give every reply one id, which then belongs to whoever got it last.
        if self._replied_in.get(reply_id) is owner:
            del self._replied_in[reply_id]
            self._server.forget_reply(reply_id)


def _with_kept_history(view: View, request: Request, conversation: Conversation) -> View:
    if request.extends is not conversation.last:
        return view._replace(parts=request.whole_history())
    base = conversation.history.spans[request.kept - 1] if request.kept else None
    return View(view.tools, view.instructions, base, view.parts, view.inherited, view.gap, view.is_marked)


def _place(step: Step, conversation: Conversation, view: View) -> None:
    """Make `view` the conversation's context."""
    preamble, history = conversation.preamble, conversation.history
    # Another model counts the same parts differently, so they all enter again.
    anew = conversation.last is not None and conversation.last.model != step.request.model
    entered_history = history.change_to(view.base, view.parts, step.ordinal, anew=anew)
    # Deferred definitions that nothing has loaded are left out.
    visible = [part for part in view.tools if not part.deferred or part.name in history.loaded]
    visible += view.instructions
    entered_preamble = preamble.change_to(None, visible, step.ordinal, anew=anew)
    step.context = Context(
        view.tools, preamble.top, history.top, entered_preamble, entered_history, view.inherited, view.gap
    )
    step.new_calls, step.new_outputs = conversation.ledger.advance(history, len(history.spans) - len(entered_history))
    for span in step.new_outputs:
        span.new_in = step.ordinal
