"""Tells model traffic from the rest by a glance at the start of a body, so that the rest is neither held nor parsed."""

import json
import re
from collections.abc import Iterator
from enum import Enum

from mitmproxy import http

from .. import dialects
from ..dialects import unread
from ..wire.decoding import decode_start
from ..wire.limits import Unreadable
from ..wire.values import parsed

# No more of a request is ever looked at. Tools and instructions may fill most of it.
GLANCE_BYTES = 256 << 10
_VALUE_BYTES = 32 << 10  # looked at in any other field
_REPLY_BYTES = 4096
_MOST_FIELDS = 100

_OPENING = re.compile(r"(?:\xef\xbb\xbf)?\s*(?=\{|$)")
_FIELD = re.compile(r'\s*[{,]\s*"([^"]{0,200})"\s*:\s*')
_HISTORY_ITEM = re.compile(
    r'"role"\s*:\s*"(?:user|assistant|system|developer|tool|model)"|"(?:parts|content)"\s*:\s*\[\s*\{|"call_id"\s*:'
)
_MODEL_REPLY = re.compile(
    rb'"object"\s*:\s*"(?:response|chat\.completion|text_completion)|"type"\s*:\s*"(?:response\.|message_start)'
    rb'|"role"\s*:\s*"(?:assistant|model)"|"(?:choices|candidates)"\s*:\s*\['
)
_decode_value = json.JSONDecoder().raw_decode


class Likelihood(Enum):
    """Whether a request is model traffic. MAYBE is settled by more of its body, or else by its reply."""

    NO = "no"
    MAYBE = "maybe"
    YES = "yes"


def of_request(request: http.Request, body: bytes, *, whole: bool) -> Likelihood:
    """`body` is what has arrived so far, with its content encoding."""
    path = request.path
    if polled := dialects.polled(request.method, path):
        _, response_id = polled
        return Likelihood.YES if response_id.startswith("resp_") else Likelihood.MAYBE
    if request.method != "POST" or dialects.generates_nothing(path):
        return Likelihood.NO
    on_model_path = dialects.by_path(path) is not None or unread.has_path(path)
    try:
        start = decode_start(body, request.headers.get("content-encoding"), GLANCE_BYTES)
    except Unreadable:
        return Likelihood.MAYBE if on_model_path else Likelihood.NO
    text = start.decode("latin-1")
    opening = _OPENING.match(text)
    if not opening or "}\n{" in text:  # JSON Lines, such as a data set of conversations
        return Likelihood.NO
    if unread.request_api(path, start):
        return Likelihood.YES
    return _of_object(text[opening.end() :], on_model_path, whole=whole and len(start) < GLANCE_BYTES)


def is_model_traffic(likelihood: Likelihood, reply_encoding: str | None, reply_start: bytes) -> bool:
    """The last word, once the reply has begun."""
    if likelihood is not Likelihood.MAYBE:
        return likelihood is Likelihood.YES
    try:
        return bool(_MODEL_REPLY.search(decode_start(reply_start, reply_encoding, _REPLY_BYTES)))
    except Unreadable:
        return False


def _of_object(text: str, on_model_path: bool, *, whole: bool) -> Likelihood:
    names: set[str] = set()
    passed_over = False  # a value that was too long to see the end of
    for name, value, is_complete in _fields(text):
        names.add(name)
        passed_over = len(value) >= _VALUE_BYTES and not is_complete
        if name in dialects.HISTORY_FIELDS and _HISTORY_ITEM.search(value):
            return Likelihood.YES
        if passed_over and on_model_path and name in dialects.CONTENT_FIELDS and value.startswith('"'):
            return Likelihood.YES  # one long prompt, with the model named after it
        if name in dialects.PREAMBLE_FIELDS and not is_complete and len(text) >= GLANCE_BYTES:
            return Likelihood.YES
    has_content = not names.isdisjoint(dialects.CONTENT_FIELDS)
    if "model" in names and has_content and (on_model_path or whole):
        return Likelihood.YES
    if has_content:
        return Likelihood.MAYBE
    if passed_over:
        return Likelihood.MAYBE if on_model_path or "model" in names else Likelihood.NO
    has_ended = whole or (len(text) < _VALUE_BYTES and parsed(text) is not None)
    return Likelihood.NO if has_ended or len(text) >= GLANCE_BYTES else Likelihood.MAYBE


def _fields(text: str) -> Iterator[tuple[str, str, bool]]:
    """The object's leading fields: a name, the text of its value, and whether that is all of it."""
    at = 0
    for _ in range(_MOST_FIELDS):
        field = _FIELD.match(text, at)
        if not field:
            return
        name, at = field[1], field.end()
        value = text[at:] if name in dialects.PREAMBLE_FIELDS else text[at : at + _VALUE_BYTES]
        try:
            length = _decode_value(value)[1]
        except (ValueError, RecursionError):
            yield name, value, False
            return
        yield name, value[:length], True
        at += length
