"""Replays a Codex rollout: the items of the history in order, and between them the usage of each reply."""

from ...wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig, seconds
from ..base.log import (
    COMPACTION_PROMPT,
    EARLIER_HISTORY,
    NO_HISTORY,
    SYSTEM_PROMPT,
    TOOL_DEFINITIONS,
    LogFiles,
    LoggedCall,
    LogItem,
    Setup,
)
from .log_items import history_item, is_known, is_models, is_prompt, output_limit, text_of, tool_run

# Records that say nothing about what the model read, or that repeat an item.
_NOT_NEEDED = frozenset(
    {"inter_agent_communication", "inter_agent_communication_metadata", "retained_context", "world_state"}
)
_FIGURES = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")
_ITEM_TYPES = ("message", "reasoning", "function_call", "function_call_output", "local_shell_call")

_Figures = tuple[int | None, ...]


class Rollout:
    """Takes the records of one thread in order."""

    def __init__(self, files: LogFiles, thread: str) -> None:
        self.lacks_earlier_history = False
        self._files = files
        self._thread = self._root = thread  # the root is the thread from which all its forks descend
        self._parent_thread: str | None = None
        self._ancestors: set[str] = set()
        self._first_own_ordinal = 0
        self._is_replaying = False  # what it reads may be its origin's

        self._project: str | None = None
        self._model: str | None = None
        self._settings: Json = {}
        self._window: int | None = None
        self._output_bytes: int | None = None
        self._instructions: LogItem | None = None
        self._has_tools = self._has_instructions = False  # in the history
        self._history = NO_HISTORY
        self._at: float | None = None  # of the last record that a request could follow

        self._call: LoggedCall | None = None  # the latest
        self._is_replying = False  # nothing but the model's own items has come since its request
        self._counts_follow_replies = False  # early versions wrote a reply's usage before its items
        self._script: LogItem | None = None  # one that is running
        self._totals: set[_Figures] = set()
        self._recorded: _Figures | None = None  # the usage in a record, which a count is about to repeat
        self._changed: dict[LoggedCall, None] = {}

    def start(self, meta: Json) -> None:
        self._thread = self._root = as_name(meta.get("id")) or self._thread
        spawn = as_object(dig(meta, "source", "subagent", "thread_spawn"))
        self._parent_thread = as_name(meta.get("parent_thread_id") or spawn.get("parent_thread_id"))
        self._first_own_ordinal = as_count(meta.get("subagent_history_start_ordinal")) or 0
        self._project = as_name(meta.get("cwd"))
        if text := as_text(dig(meta, "base_instructions", "text")):
            self._instructions = LogItem(text)
        if origin := as_name(meta.get("forked_from_id")):
            self._root, self._is_replaying = origin, not (self._first_own_ordinal or meta.get("history_base"))
            self._ancestors.add(origin)

    def know_count(self, record: Json) -> None:
        """Note a count of the thread's origin, so that it is not taken for one of this thread."""
        self._totals.add(_figures(dig(record, "payload", "info", "total_token_usage")))

    def changed_calls(self) -> list[LoggedCall]:
        calls, self._changed = list(self._changed), {}
        return calls

    def add(self, record: Json, *, inherited: bool = False) -> None:
        kind, payload = as_text(record.get("type")), record.get("payload")
        if kind in _NOT_NEEDED:
            return
        if not isinstance(payload, dict):
            self._add_bare(record, kind)
            return
        if self._first_own_ordinal and (as_count(record.get("ordinal")) or 0) < self._first_own_ordinal:
            inherited = True
        if kind == "event_msg":
            self._add_event(record, payload, inherited)
        elif kind == "response_item":
            self._add_item(payload, seconds(record.get("timestamp")), inherited)
        elif kind == "token_usage_record":
            self._add_usage_record(payload, seconds(record.get("timestamp")), inherited)
        elif kind == "turn_context":
            self._add_turn_context(payload)
        elif kind == "compacted":
            self._add_compaction(payload, seconds(record.get("timestamp")), inherited)
        elif kind == "session_meta":
            if (thread := as_name(payload.get("id"))) and thread != self._thread:
                self._root, self._is_replaying = thread, not inherited
                self._ancestors.add(thread)
        elif not inherited:
            self._files.not_understood(kind)

    def _add_bare(self, record: Json, kind: str) -> None:
        """The first format had a header and then the items themselves, with no times and no usage."""
        if kind in _ITEM_TYPES:
            self._add_item(record, self._at, inherited=False)
        elif "id" in record and "timestamp" in record and not kind:
            self._at = seconds(record["timestamp"])
        elif "record_type" not in record:
            self._files.not_understood(kind)

    def _add_turn_context(self, context: Json) -> None:
        self._model = as_name(context.get("model")) or self._model
        self._project = self._project or as_name(context.get("cwd"))
        self._output_bytes = output_limit(as_object(context.get("truncation_policy")))
        self._settings = self._settings | {"reasoning": {"effort": context.get("effort")}}

    def _add_event(self, record: Json, event: Json, inherited: bool) -> None:
        kind = event.get("type")
        if kind == "token_count":
            self._add_count(as_object(event.get("info")), seconds(record.get("timestamp")), inherited)
        elif kind == "task_started":
            self._window = as_count(event.get("model_context_window")) or self._window
            self._at, self._call, self._script = seconds(record.get("timestamp")), None, None
        elif kind == "thread_settings_applied":
            self._settings = self._settings | {"service_tier": dig(event, "thread_settings", "service_tier")}
        elif kind == "turn_aborted":
            self._cancel()
        elif kind == "thread_rolled_back":
            self._roll_back(as_count(event.get("num_turns")) or 0)
        elif self._script and (tool := tool_run(event)):
            self._script.script_calls = [*self._script.script_calls, tool]

    def _cancel(self) -> None:
        if self._call and self._call.outcome is None and not self._is_replaying:
            self._call.outcome = "cancelled"
            self._changed[self._call] = None
        self._call = None

    def _add_item(self, value: Json, at: float | None, inherited: bool) -> None:
        kind = value.get("type")
        if kind == "ghost_snapshot":  # for the client's own undo
            return
        if not is_known(value):
            self._files.not_understood(kind)
            return
        item = history_item(value, self._output_bytes)
        if is_models(value) and not inherited:
            self._add_to_reply(item, at)
        else:
            self._is_replying, self._at = False, at or self._at
            self._note(value)
        self._history = self._history.then(item)

    def _note(self, value: Json) -> None:
        """Some models get their tools and their system prompt as items of the history."""
        if value.get("type") == "additional_tools":
            self._has_tools = self._has_instructions = True
        elif value.get("role") == "developer" and self._instructions:
            self._has_instructions |= text_of(value) == self._instructions.value
        elif self._script and value.get("call_id") == self._script.value.get("call_id"):
            self._script = None

    def _add_to_reply(self, item: LogItem, at: float | None) -> None:
        call = self._call
        if call is None or not self._is_replying or (call.usage and self._counts_follow_replies):
            call = self._new_call()
        call.reply, call.ended_at = [*call.reply, item], at
        if call.usage or not self._is_replaying:
            self._changed[call] = None
        if item.value.get("type") == "custom_tool_call" and item.value.get("name") == "exec":
            self._script = item

    def _new_call(self) -> LoggedCall:
        omitted = [] if self._has_tools else [TOOL_DEFINITIONS]
        if not (self._instructions or self._has_instructions):
            omitted.append(SYSTEM_PROMPT)
        if self.lacks_earlier_history:
            omitted.append(EARLIER_HISTORY)
        instructions = None if self._has_instructions else self._instructions
        setup = Setup(self._model, self._settings, tuple(omitted), None, instructions, self._window)
        identity = f"{self._thread} {self._at} {self._history.length}"
        self._call = LoggedCall(
            identity, self._thread, self._parent_thread, self._project, setup, self._history, self._at
        )
        self._is_replying = True
        return self._call

    def _add_usage_record(self, record: Json, at: float | None, inherited: bool) -> None:
        usage, reply_id = as_object(record.get("usage")), as_name(record.get("response_id"))
        if not usage:
            self._files.not_understood("token_usage_record")
            return
        self._recorded = figures = _figures(usage)
        if inherited or as_text(record.get("thread_id")) in self._ancestors:
            self._call = None
            return
        call = self._call
        # The record may come after the count of the same reply, or be written twice.
        if not (call and call.usage and _figures(call.usage) == figures and call.reply_id in (None, reply_id)):
            self._model = self._model or as_name(record.get("model"))
            call = self._answered(usage, at)
        call.reply_id, call.reply_model = reply_id, as_name(record.get("model"))
        call.identity = f"{self._root} {reply_id} {figures}"
        self._changed[call] = None

    def _add_count(self, info: Json, at: float | None, inherited: bool) -> None:
        """A count is repeated until the next reply, so only one that moves the running total tells of a reply."""
        if not info:
            return
        self._window = as_count(info.get("model_context_window")) or self._window
        usage, total = as_object(info.get("last_token_usage")), _figures(info.get("total_token_usage"))
        if total[0] is None or _figures(usage)[0] is None:
            self._files.not_understood("token_count")
            return
        if total in self._totals:
            return
        figures, recorded, self._recorded = _figures(usage), self._recorded, None
        # A fork's total starts at its origin's, which it may report before its own first reply.
        is_first_count = not (self._is_replaying or self._totals or self._call)
        if self._ancestors and is_first_count and total != figures:
            inherited = True
        self._totals.add(total)
        if not inherited and figures != recorded and any(figures):
            call = self._answered(usage, at)
            call.identity, call.is_copy = f"{self._root} {total} {figures}", self._root != self._thread

    def _answered(self, usage: Json, at: float | None) -> LoggedCall:
        call = self._call
        if call is None or call.outcome is not None:
            call = self._new_call()
        self._counts_follow_replies |= bool(call.reply)
        if call.setup.window is None:
            call.setup = call.setup._replace(window=self._window)
        call.usage, call.outcome, call.ended_at = usage, "completed", call.ended_at or at
        self._changed[call] = None
        self._is_replaying, self._at = False, at or self._at
        return call

    def _add_compaction(self, compaction: Json, at: float | None, inherited: bool) -> None:
        summary = as_text(compaction.get("message"))
        if not (inherited or self._is_replaying):
            call = self._call
            if not (call and self._is_replying and _wrote_summary(call, summary)):
                call = self._new_call()  # older versions keep nothing of a compaction on the server
                call.outcome, call.ended_at = "completed", at
            call.kind, call.setup = "compaction", call.setup._replace(omitted=(*call.setup.omitted, COMPACTION_PROMPT))
            self._changed[call] = None
        if isinstance(compaction.get("replacement_history"), list):
            items = [history_item(value) for value in as_objects(compaction["replacement_history"])]
        else:
            items = [item for item in self._history.items() if item.value.get("role") in ("user", "developer")]
            items.append(LogItem({"role": "user", "content": [{"type": "input_text", "text": summary}]}))
        for item in items:
            self._note(item.value)
        self._history, self.lacks_earlier_history = NO_HISTORY.then(*items), False
        self._call, self._is_replying, self._at = None, False, at or self._at

    def _roll_back(self, turns: int) -> None:
        history = self._history
        while turns and history.before is not None:
            if is_prompt(history.item.value):
                turns, self._history = turns - 1, history.before
            history = history.before
        self._call = None


def _figures(usage: object) -> _Figures:
    figures = as_object(usage)
    return tuple(as_count(figures.get(name)) for name in _FIGURES)


def _wrote_summary(call: LoggedCall, summary: str) -> bool:
    """A compaction on the server leaves no item in the log, and the client's own leaves the summary."""
    if not call.reply:
        return True
    text = text_of(call.reply[-1].value).strip()
    return bool(text) and text in summary
