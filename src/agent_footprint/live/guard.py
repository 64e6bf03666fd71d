"""Keeps credentials out of everything that mitmproxy writes or prints, without touching what it forwards."""

import logging
import traceback
from collections.abc import Iterable
from typing import Any, cast

from mitmproxy import ctx, http

from ..formats import tags
from ..wire import credentials, flows, mitmproxy_internals
from ..wire.credentials import Credential
from ..wire.decoding import decode_start
from ..wire.limits import Unreadable
from ..wire.redaction import Redactor

Fields = tuple[tuple[bytes, bytes], ...]

_REMEMBERED_SECRETS = 1024
_LONGEST_ERROR_BODY = 4 << 20


class LogFilter(logging.Filter):
    """Removes the secrets seen lately from every log line, other addons' messages and tracebacks included."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: dict[str, None] = {}

    def remember(self, values: Iterable[str]) -> None:
        for value in values:
            self._recent.pop(value, None)
            self._recent[value] = None
        while len(self._recent) > _REMEMBERED_SECRETS:
            del self._recent[next(iter(self._recent))]

    def filter(self, record: logging.LogRecord) -> bool:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # a filter that raises would break the caller
            text = str(record.msg)
        if mitmproxy_internals.is_streaming_notice(text):
            return False  # we cause one of these for each reply
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(*record.exc_info)).rstrip()
        if mitmproxy_internals.may_quote_input(record):
            text = mitmproxy_internals.without_quoted_input(text)
        record.msg, record.args, record.exc_info = credentials.scrub(text, self._recent), None, None
        return True


class GuardedFlow(http.HTTPFlow):
    """A flow whose saved form never holds a credential, whoever saves it and whenever."""

    redactor: Redactor
    learned: dict[tuple[Fields, str | None], list[Credential]]  # a flow is asked about a dozen times

    def get_state(self) -> Any:
        state = self._redacted_state(super().get_state())
        for side in ("client_conn", "server_conn"):
            if state[side]["error"]:
                state[side]["error"] = self._redacted_error(state[side]["error"])
        if state["response"] and state["response"]["status_code"] >= 300:
            self._remove_keys_from_error_body(state)
        return state

    def exchange_state(self) -> Any:
        """The part of the state that labels need. The connections, left out here, take most of `get_state`'s time."""
        messages = {name: getattr(self, name) for name in ("request", "response", "websocket")}
        state = {name: message and message.get_state() for name, message in messages.items()}
        rest: dict[str, Any] = {"type": self.type, "id": self.id, "metadata": {}, "comment": "", "error": None}
        return self._redacted_state(state | rest)

    def backup(self, force: bool = False) -> None:
        # Whole, so that a revert restores what the client sent. `get_state` leaves it out.
        mitmproxy_internals.keep_backup(self, super().get_state())

    def copy(self) -> "GuardedFlow":
        twin = guarded(http.HTTPFlow.copy(self))
        twin.redactor = self.redactor
        return twin

    def learn(self, message: http.Request | http.Response | None) -> list[Credential]:
        """The plain credentials in `message`. All that it hides is from now on removed wherever else it turns up."""
        if message is None:
            return []
        fields = message.headers.fields + (message.trailers.fields if message.trailers else ())
        path = message.data.path.decode("latin-1") if isinstance(message, http.Request) else None
        if (fields, path) not in self.learned:
            self.learned[fields, path] = self.redactor.learn(_as_text(fields), path)
        return self.learned[fields, path]

    def forget_request_credentials(self) -> None:
        """For when the request has left: from then on the UIs and their exports need not hold them either."""
        self.learn(self.request)
        self.request.headers.fields = self._redacted_fields(self.request.headers.fields)
        self.request.data.path = self._redacted_path(self.request.data.path)
        self.metadata.pop("proxyauth", None)
        mitmproxy_internals.drop_backup(self)

    def _redacted_state(self, state: Any) -> Any:
        state["backup"] = None
        state["metadata"].pop("proxyauth", None)
        self.learn(self.request)
        self.learn(self.response)
        request, response, socket = state["request"], state["response"], state["websocket"]
        for message in (request, response or {}):
            for part in ("headers", "trailers"):
                if message.get(part):
                    message[part] = self._redacted_fields(message[part])
        request["path"] = self._redacted_path(request["path"])
        request["authority"] = request["authority"].rpartition(b"@")[2]
        if response:
            response["reason"] = self._redacted_bytes(response["reason"])
        if socket and socket["close_reason"]:
            socket["close_reason"] = self.redactor.text(socket["close_reason"])
        if state["error"]:
            state["error"]["msg"] = self._redacted_error(state["error"]["msg"])
        state["comment"] = self.redactor.text(state["comment"])
        return state

    def _remove_keys_from_error_body(self, state: Any) -> None:
        """A refusal or a redirect may repeat the key that it was sent. No other body is ever changed."""
        response = state["response"]
        keys = self.redactor.keys
        if not keys:
            return
        encoding = flows.header_map(response["headers"]).get("content-encoding")
        try:
            body = decode_start(response["content"] or b"", encoding, _LONGEST_ERROR_BODY).decode("latin-1")
        except Unreadable:
            return
        cleaned = credentials.redact(body, keys)
        if len(body) == _LONGEST_ERROR_BODY:  # what was not searched is not stored, nor the start of a key at its edge
            cleaned = cleaned[: -max(map(len, keys))]
        if cleaned != body:
            outdated = (b"content-encoding", b"content-length")
            response["headers"] = tuple(field for field in response["headers"] if field[0].lower() not in outdated)
            response["content"] = cleaned.encode("latin-1")
            tags.note_stored_response(state["metadata"].get(tags.METADATA_KEY, {}), response["content"])

    def _redacted_fields(self, fields: Fields) -> Fields:
        stored = (self.redactor.header(name, value) for name, value in _as_text(fields))
        return tuple((name.encode("latin-1"), value.encode("latin-1")) for name, value in stored)

    def _redacted_path(self, path: bytes) -> bytes:
        return self.redactor.path(path.decode("latin-1")).encode("latin-1")

    def _redacted_bytes(self, text: bytes) -> bytes:
        return self.redactor.text(text.decode("latin-1")).encode("latin-1")

    def _redacted_error(self, message: str) -> str:
        return self.redactor.text(mitmproxy_internals.without_quoted_input(message))


GuardedFlow.type = http.HTTPFlow.type  # so that it is saved as an ordinary flow


def guarded(flow: http.HTTPFlow) -> GuardedFlow:
    if not isinstance(flow, GuardedFlow):
        # Not a method on the instance: that would be a reference cycle, which keeps large bodies alive.
        flow.__class__ = GuardedFlow
        cast(GuardedFlow, flow).redactor = Redactor(ctx.options.footprint_keep_header)
        cast(GuardedFlow, flow).learned = {}
    return cast(GuardedFlow, flow)


def _as_text(fields: Fields) -> Iterable[tuple[str, str]]:
    return ((name.decode("latin-1"), value.decode("latin-1")) for name, value in fields)
