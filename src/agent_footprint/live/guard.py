"""Keeps credentials out of everything that mitmproxy writes or prints, without touching what it forwards."""

import hashlib
import logging
import os
import traceback
from collections.abc import Iterable
from typing import Any, cast

from mitmproxy import http

from ..wire import credentials, mitmproxy_internals
from ..wire.credentials import REDACTED, Credential

Fields = tuple[tuple[bytes, bytes], ...]

_REMEMBERED_SECRETS = 512
_SALT = os.urandom(32)  # never stored, so a stand-in says nothing about its value


class LogFilter(logging.Filter):
    """The credentials seen lately. As a log filter it also covers other addons' messages and tracebacks."""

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
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(*record.exc_info)).rstrip()
        record.msg, record.args, record.exc_info = _scrub_message(text, self._recent), None, None
        return not mitmproxy_internals.is_streaming_notice(text)  # we cause one of these for each reply


class GuardedFlow(http.HTTPFlow):
    """A flow whose saved form never holds a credential, whoever saves it and whenever."""

    secrets: set[str]

    def get_state(self) -> Any:
        return self._without_credentials(super().get_state())

    def exchange_state(self) -> Any:
        """The part of the state that labels need. The connections, left out here, take most of `get_state`'s time."""
        messages = {name: getattr(self, name) for name in ("request", "response", "websocket")}
        state = {name: message and message.get_state() for name, message in messages.items()}
        rest: dict[str, Any] = {"type": self.type, "id": self.id, "metadata": {}, "comment": "", "error": None}
        return self._without_credentials(state | rest)

    def _without_credentials(self, state: Any) -> Any:
        state["backup"] = None
        state["metadata"].pop("proxyauth", None)
        self.learn(self.request)
        self.learn(self.response)
        for message in filter(None, (state["request"], state["response"])):
            for part in ("headers", "trailers"):
                message[part] = message[part] and self._redacted(message[part])
        state["request"]["path"] = self._scrubbed(state["request"]["path"])
        state["comment"] = credentials.scrub(state["comment"], self.secrets)
        if state["error"]:
            state["error"]["msg"] = _scrub_message(state["error"]["msg"], self.secrets)
        if state["websocket"] and (reason := state["websocket"]["close_reason"]):
            state["websocket"]["close_reason"] = credentials.scrub(reason, self.secrets)
        return state

    def backup(self, force: bool = False) -> None:
        # Whole, so that a revert restores what the client sent. `get_state` leaves it out.
        mitmproxy_internals.keep_backup(self, super().get_state())

    def copy(self) -> "GuardedFlow":
        twin = guarded(http.HTTPFlow.copy(self))
        twin.secrets |= self.secrets
        return twin

    def learn(self, message: http.Request | http.Response | None) -> list[Credential]:
        """The credentials in `message`, which are from now on removed wherever else they turn up."""
        if message is None:
            return []
        fields = message.headers.fields + (message.trailers.fields if message.trailers else ())
        path = message.data.path.decode("latin-1") if isinstance(message, http.Request) else ""
        found = list(credentials.find(((n.decode("latin-1"), v.decode("latin-1")) for n, v in fields), path))
        for credential in found:
            self.secrets |= credential.spellings()
        return found

    def forget_request_credentials(self) -> None:
        """For when the request has left: from then on the UIs and their exports need not hold them either."""
        self.learn(self.request)
        self.request.headers.fields = self._redacted(self.request.headers.fields)
        self.request.data.path = self._scrubbed(self.request.data.path)
        self.metadata.pop("proxyauth", None)
        mitmproxy_internals.drop_backup(self)

    def _scrubbed(self, value: bytes) -> bytes:
        return credentials.scrub(value.decode("latin-1"), self.secrets).encode("latin-1")

    def _redacted(self, fields: Fields) -> Fields:
        return tuple(
            (name, REDACTED.encode())
            if credentials.is_secret_header(name.decode("latin-1"), value.decode("latin-1"))
            else (name, self._without_echo(value))
            for name, value in fields
        )

    def _without_echo(self, value: bytes) -> bytes:
        """A cookie may repeat a session's id, and two such sessions must stay two."""
        if value.decode("latin-1") in self.secrets:
            return f"{REDACTED} {hashlib.blake2b(value, key=_SALT, digest_size=4).hexdigest()}".encode()
        return self._scrubbed(value)


GuardedFlow.type = http.HTTPFlow.type  # so that it is saved as an ordinary flow


def guarded(flow: http.HTTPFlow) -> GuardedFlow:
    if not isinstance(flow, GuardedFlow):
        # Not a method on the instance: that would be a reference cycle, which keeps large bodies alive.
        flow.__class__ = GuardedFlow
        cast(GuardedFlow, flow).secrets = set()
    return cast(GuardedFlow, flow)


def _scrub_message(text: str, known: Iterable[str]) -> str:
    return mitmproxy_internals.without_quoted_input(credentials.scrub(text, known))
