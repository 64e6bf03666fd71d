"""Puts a chat reply together from its chunks. A reply that is not streamed is a single chunk."""

from dataclasses import dataclass, field

from ...model import Part, Reply
from ...wire.events import Events
from ...wire.limits import check_parts
from ...wire.sizes import compact
from ...wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig, parsed
from .. import billing, parts
from ..base import error_text

_OLLAMA_COUNTS = {
    "prompt_eval_count": "prompt_tokens",
    "prompt_eval_cached_count": "cached_tokens",
    "eval_count": "completion_tokens",
}


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Completion:
    """The reply, with its usage object."""

    def __init__(self, events: Events) -> None:
        self.reply = Reply(finished=not events.streamed or events.says_done())
        self.usage: Json = {}
        self.used_hosted_tool = False
        self._text: list[str] = []
        self._calls: list[_PartialCall] = []
        self._by_index: dict[int | None, _PartialCall] = {}
        last: Json = {}
        for last in events:
            self._add_chunk(last)
        self.usage = self.usage or billing.bedrock_usage(last)
        billing.add_terms(self.reply, last)
        self.reply.parts = self._parts()

    def _add_chunk(self, chunk: Json) -> None:
        reply = self.reply
        reply.id = reply.id or as_name(chunk.get("id"))
        reply.model = reply.model or as_name(chunk.get("model"))
        if error := error_text(chunk.get("error")):
            reply.error, reply.finished = error, True
        if reply.terms is None and chunk.get("service_tier"):
            billing.add_terms(reply, chunk)
        for choice in as_objects(chunk.get("choices")):
            reply.finished |= bool(choice.get("finish_reason"))
            if "error" in choice:
                reply.error = reply.error or error_text(choice["error"])
            if not choice.get("index"):
                delta = as_object(choice.get("delta") or choice.get("message"))
                self._add_delta(delta)
                if "usage" in choice or "usage" in delta:
                    self._add_usage(choice.get("usage") or delta.get("usage"))
        if "done" in chunk:  # Ollama's own API
            reply.finished = chunk["done"] is True or bool(reply.error)
            self._add_delta(as_object(chunk.get("message")))
            self._add_usage({name: chunk[own] for own, name in _OLLAMA_COUNTS.items() if own in chunk})
        if "usage" in chunk or "x_groq" in chunk:
            self._add_usage(chunk.get("usage") or dig(chunk, "x_groq", "usage"))

    def _add_usage(self, news: object) -> None:
        """Figures are cumulative, and may come in several chunks. A later zero or null only holds a place."""
        if isinstance(news, dict):
            self.usage |= {name: value for name, value in news.items() if _says_more(value, self.usage.get(name))}

    def _add_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if isinstance(content, list):
            content = "".join(as_text(block.get("text")) for block in as_objects(content))
        self._text.append(as_text(content or delta.get("refusal")))
        self.used_hosted_tool |= bool(delta.get("executed_tools"))
        legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for position, piece in enumerate(as_objects(delta.get("tool_calls")) or legacy):
            self._add_call_piece(piece, follows_another=position > 0)

    def _add_call_piece(self, piece: Json, *, follows_another: bool) -> None:
        index, call_id = as_count(piece.get("index")), as_text(piece.get("id"))
        spec = as_object(piece.get("function") or piece.get("custom"))
        name, arguments = as_text(spec.get("name")), spec.get("arguments", spec.get("input"))
        text = arguments if isinstance(arguments, str) else compact(arguments)
        call = self._by_index.get(index)
        # Some services give every call the same index, or none, and some repeat the name in each piece.
        if call and name and call.name:
            is_another = call_id != call.id if call_id else name != call.name or _both_are_whole(call, text)
            if is_another or (follows_another and index is None):
                call = None
        if call is None:
            call = self._by_index[index] = _PartialCall(call_id)
            self._calls.append(call)
            check_parts(len(self._calls))
        call.id, call.name = call.id or call_id, call.name or name
        if arguments is not None and text:
            if _both_are_whole(call, text):  # an empty object came first, or the last piece repeats them all
                call.arguments.clear()
            call.arguments.append(text)

    def _parts(self) -> list[Part]:
        said = [parts.text_part("assistant", text)] if (text := "".join(self._text)) else []
        return said + [parts.call_part("function", call.id, call.name, "".join(call.arguments)) for call in self._calls]


def _says_more(value: object, known: object) -> bool:
    if isinstance(value, dict):
        return any(value.values()) or not known
    return value is not None and (bool(value) or not known)


def _both_are_whole(call: _PartialCall, text: str) -> bool:
    """Whether the arguments so far are a whole object, and `text` starts another."""
    if not (text.startswith("{") and call.arguments and call.arguments[-1].endswith("}")):
        return False
    return isinstance(parsed("".join(call.arguments)), dict)
