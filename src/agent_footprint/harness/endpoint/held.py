"""Contexts that the server holds, so that a request need send only what is new.

Responses continues one with `previous_response_id`, and Anthropic's message threads with `previous_message_id`.
"""

from dataclasses import dataclass, replace

from ...wire.values import dig
from .dialects.base import compact
from .model import Answer, IncomingRequest
from .reading import plausible_tokens
from .recent import RecentItems

_HISTORY_FIELDS = ("input", "messages")


def continued_id(incoming: IncomingRequest) -> str | None:
    """The id of the reply that the request continues from."""
    if continues_thread(incoming):
        return str(dig(incoming.body, "thread", "previous_message_id"))
    previous = incoming.body.get("previous_response_id")
    return previous if isinstance(previous, str) else None


def continues_thread(incoming: IncomingRequest) -> bool:
    return bool(dig(incoming.body, "thread", "type") == "continue")


def _asks_to_be_held(incoming: IncomingRequest) -> bool:
    if incoming.dialect == "responses":
        # A WebSocket holds its last reply even with `store: false`.
        return incoming.transport == "websocket" or incoming.body.get("store") is not False
    return dig(incoming.body, "thread", "type") in ("create", "continue")


@dataclass(slots=True, frozen=True)
class _HeldContext:
    request: IncomingRequest  # with what it inherited and with its reply, but without its body
    field_tokens: dict[str, int]  # of the tools, the system prompt and each other field beside the history


class HeldContexts:
    """The contexts that later requests may continue, each under the id of the reply that ended it."""

    def __init__(self) -> None:
        self._by_reply = RecentItems[str | None, _HeldContext]()

    def holds(self, reply_id: str | None) -> bool:
        return reply_id in self._by_reply

    def inherit(self, incoming: IncomingRequest) -> None:
        """Add to the request what it leaves to the server."""
        held = self._by_reply.get(continued_id(incoming))
        if held is None:
            return
        earlier = held.request
        tools = {(tool.namespace, tool.name): tool for tool in earlier.tools + incoming.tools}
        incoming.tools = tuple(tools.values())
        incoming.outputs = earlier.outputs + incoming.outputs
        incoming.instructions = tuple(dict.fromkeys(earlier.instructions + incoming.instructions))
        incoming.user_texts = earlier.user_texts + incoming.user_texts
        incoming.assistant_texts = earlier.assistant_texts + incoming.assistant_texts
        incoming.tokens += earlier.tokens
        # A client may send the tools and the system prompt again, but the model reads them once.
        for name, tokens in _field_tokens(incoming).items():
            incoming.tokens -= min(tokens, held.field_tokens.get(name, 0))

    def hold(self, incoming: IncomingRequest, answer: Answer, reply_id: str, output_tokens: int) -> None:
        """Keep the request and its answer, if the request asks for that."""
        if not (answer.held and _asks_to_be_held(incoming)):
            return
        field_tokens = _field_tokens(incoming)
        if earlier := self._by_reply.get(continued_id(incoming)):
            for name, tokens in earlier.field_tokens.items():
                field_tokens[name] = max(tokens, field_tokens.get(name, 0))
        request = replace(incoming, body={}, tokens=incoming.tokens + output_tokens)
        if answer.pieces:
            request.assistant_texts += (answer.whole_text,)
        self._by_reply[reply_id] = _HeldContext(request, field_tokens)


def _field_tokens(incoming: IncomingRequest) -> dict[str, int]:
    return {
        name: plausible_tokens(compact({name: value}).encode())
        for name, value in incoming.body.items()
        if name not in _HISTORY_FIELDS
    }
