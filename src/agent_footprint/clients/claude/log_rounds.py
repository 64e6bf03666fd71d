"""Claude Code writes a reply as one record for each block, and may write results between them. A round joins them."""

import re
from dataclasses import dataclass, field

from ...wire.values import Json, as_count, as_name, as_object, as_text
from ..base.log import LoggedCall, LogHistory, LogItem

_INPUT_FIGURES = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# An id that Anthropic made is unique. A gateway's may be the same for every reply.
_PROVIDERS_ID = re.compile(r"msg_(?:[a-z]+_)?01[0-9A-Za-z]{22}")


@dataclass(slots=True, eq=False)
class Round:
    """One reply, and what the client sent back for it."""

    call: LoggedCall
    request_id: str | None = None  # the provider's
    request_ref: str | None = None  # the client's
    blocks: list[Json] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    uncut_bytes: dict[str, int] = field(default_factory=dict)
    notes: list[LogItem] = field(default_factory=list)  # what the client added after the results
    has_tool_calls: bool = False
    is_over: bool = False  # the user has spoken since
    _sent_back: LogItem | None = None
    _history: LogHistory | None = None

    def goes_on_with(self, record: Json, message: Json, blocks: list[Json]) -> bool:
        """Whether a record that has this reply's id is more of this reply."""
        request_id, request_ref = as_name(record.get("requestId")), as_name(record.get("requestRef"))
        usage = message.get("usage")
        has_same_input = usage == self.call.usage or _input(usage) == _input(self.call.usage)
        if has_same_input and _PROVIDERS_ID.fullmatch(self.call.reply_id or ""):
            return True
        if request_ref and self.request_ref:
            return request_ref == self.request_ref
        if request_id and self.request_id:
            return request_id == self.request_id
        if self.is_over or record.get("apiBlockIndex") == 0:
            return False
        # A request that holds the results is larger than the one that asked for them.
        return not self.results or (has_same_input and all(block.get("type") == "tool_use" for block in blocks))

    def add_blocks(self, message: Json, blocks: list[Json], at: float | None) -> None:
        call = self.call
        if new := [block for block in blocks if block not in self.blocks]:
            self.blocks = [*self.blocks, *new]
            self.has_tool_calls = self.has_tool_calls or any(block.get("type") == "tool_use" for block in new)
            call.reply, call.ended_at = (LogItem({"role": "assistant", "content": self.blocks}),), at
            self._history = None
        # Each record has the whole usage so far, in which the output may not have been counted yet.
        usage = as_object(message.get("usage"))
        if usage and usage != call.usage and (call.usage is None or _tokens(usage) >= _tokens(call.usage)):
            call.usage = usage
        if _PROVIDERS_ID.fullmatch(call.reply_id or ""):
            call.identity = as_text(call.reply_id)
        else:
            call.identity = f"{call.reply_id} {self.request_id or call.ended_at}"

    def add_result(self, block: Json, uncut_bytes: int | None) -> None:
        self.results = [*self.results, block]
        if uncut_bytes:
            self.uncut_bytes[as_text(block.get("tool_use_id"))] = uncut_bytes
        self._sent_back = self._history = None

    def add_note(self, note: LogItem) -> None:
        self.notes.append(note)
        self._history = None

    def messages(self) -> list[LogItem]:
        """The reply, and the results as one message."""
        if not self.results:
            return list(self.call.reply)
        if self._sent_back is None:
            self._sent_back = LogItem({"role": "user", "content": self.results}, self.uncut_bytes)
        return [*self.call.reply, self._sent_back]

    def history(self) -> LogHistory:
        """That of a request which follows the round."""
        if self._history is None:
            self._history = self.call.history.then(*self.messages(), *self.notes)
        return self._history


def _input(usage: object) -> int:
    figures = as_object(usage)
    return sum(as_count(figures.get(name)) or 0 for name in _INPUT_FIGURES)


def _tokens(usage: Json) -> int:
    return _input(usage) + (as_count(usage.get("output_tokens")) or 0)
