"""What is stored of a flow's headers and URL. A list of secret names would always miss one, so a value is stored
only if `harmless` lists it, and any other gets a stand-in."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from . import credentials, harmless
from .credentials import REDACTED, SHORTEST_SEARCHED, Credential
from .values import parsed

_SALT = os.urandom(32)  # never stored, so a stand-in cannot be checked against a guess
_STAND_IN = re.compile(rf"{re.escape(REDACTED)}-[0-9a-f]{{12}}")
_TOKEN = re.compile(r"[^\s/,;:()=&?\"'{}\\]+")
_PIECE = re.compile(r"[A-Za-z\d]+")
# A word, a camelCase name, an acronym, a number or a date, or a version such as v1beta1. Then two longer names.
_ORDINARY_PIECE = re.compile(
    r"[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,14}){0,4}(?:[A-Z]{2,4})?|[A-Z]{1,8}|\d{1,10}|[A-Z]?[a-z]{1,9}\d{1,3}"
    r"|v\d[a-z]{1,8}\d?|agentclientprotocol|generativelanguage"
)
_SHORT_PIECE = 4  # anything that short is ordinary by itself, as in 4o or 8x7b
_MOST_ODD_PIECES = 2
_METHOD = re.compile(r":[a-z][A-Za-z]{2,30}$")  # as in models/NAME:generateContent
_NO_VALUE = ("", "bearer")  # an SDK with no key sends these
_LONGEST_JSON = 16_384


def stand_in(value: str) -> str:
    """The same for equal values, for as long as this process lasts."""
    if _STAND_IN.fullmatch(value):
        return value
    digest = hashlib.blake2b(value.encode("utf-8", "backslashreplace"), key=_SALT, digest_size=6)
    return f"{REDACTED}-{digest.hexdigest()}"


@lru_cache(maxsize=1024)
def is_key_shaped(text: str) -> bool:
    """Whether `text` is made of something other than words and version numbers."""
    if len(text) < SHORTEST_SEARCHED or _STAND_IN.fullmatch(text):
        return False
    odd = [piece for piece in _PIECE.findall(unquote(text)) if not _ORDINARY_PIECE.fullmatch(piece)]
    return len(odd) > _MOST_ODD_PIECES or any(len(piece) > _SHORT_PIECE for piece in odd) or credentials.holds_key(text)


class Redactor:
    """Redacts one flow. It remembers what it has hidden, to remove that from any text that repeats it.

    `wanted` names the headers, and the parameters after a `?`, that the user wants stored as well.
    """

    def __init__(self, wanted: Collection[str] = ()) -> None:
        self._wanted = {name.lower() for name in wanted}
        self._credentials: set[str] = set()
        self._hidden: set[str] = set()
        self._sent: set[str] = set()  # the key-shaped ones among the request's hidden values
        self._session_ids: set[str] = set()

    @property
    def secrets(self) -> set[str]:
        """Every value that a log line or an error message must not repeat."""
        return self._credentials | (self._hidden - self._session_ids)

    @property
    def keys(self) -> set[str]:
        """Those of the secrets that cannot be ordinary text."""
        return self._credentials | (self._sent - self._session_ids)

    def learn(self, headers: Iterable[tuple[str, str]], path: str | None) -> list[Credential]:
        """Takes note of a request, or of a response where there is no path. Returns its plain credentials."""
        headers = list(headers)
        found = list(credentials.find(headers, path or ""))
        for credential in found:
            self._credentials |= credential.spellings()
        hidden_before, self._hidden = self._hidden, set()
        for name, value in headers:
            if name.lower() in harmless.SESSION_HEADERS:
                self._session_ids.add(value)
            self.header(name, value)
        if path is not None:
            self.path(path)
            self._sent |= {value for value in self._hidden if is_key_shaped(value)}
        self._hidden |= hidden_before
        return found

    def header(self, name: str, value: str) -> tuple[str, str]:
        """The name and the value to store."""
        return self._words(name), self._header_value(name.lower(), value)

    def path(self, path: str) -> str:
        route, mark, query = path.partition("?")
        segments = route.split("/")
        stored = [self._segment(segment, before) for before, segment in zip(["", *segments], segments, strict=False)]
        return "/".join(stored) + mark + "&".join(self._parameter(pair) for pair in query.split("&"))

    def text(self, text: str) -> str:
        return credentials.scrub(text, self.secrets)

    def _header_value(self, name: str, value: str) -> str:
        if value.strip().lower() in _NO_VALUE or (name, value) in credentials.CONSTANT_HEADERS:
            return value
        if credentials.is_secret_header(name, value):
            return self._hide(value)
        if name in harmless.WORD_HEADERS:
            return self._words(credentials.redact(value, self._credentials))
        if name in harmless.JSON_HEADERS and len(value) <= _LONGEST_JSON and isinstance(fields := parsed(value), dict):
            return json.dumps(self._json("", fields), separators=(",", ":"))
        if harmless.FIGURE_HEADERS.fullmatch(name) and harmless.FIGURE.fullmatch(value):
            return value
        if name in self._wanted or (name in harmless.SESSION_HEADERS and harmless.ID.fullmatch(value)):
            return self._unless_it_repeats(value, self._credentials)
        if name in harmless.ID_HEADERS and harmless.ID.fullmatch(value):
            return self._unless_it_repeats(value, self.keys)
        return self._hide(value)

    def _json(self, name: str, value: Any, depth: int = 0) -> Any:
        if isinstance(value, dict) and depth < 3:
            return {self._words(key): self._json(key, item, depth + 1) for key, item in value.items()}
        if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**13):
            return value
        if isinstance(value, str) and harmless.JSON_FIELDS.fullmatch(name) and harmless.ID.fullmatch(value):
            return self._unless_it_repeats(value, self._credentials)
        return self._hide(str(value))

    def _segment(self, segment: str, before: str) -> str:
        name = _METHOD.sub("", segment)
        method = segment.removeprefix(name)
        if credentials.holds_key(name) or any(mark in name for mark in "=;#"):
            return self._hide(name) + method
        if before not in harmless.COLLECTIONS and ("@" in name or is_key_shaped(name)):
            return self._hide(name) + method
        return self._unless_it_repeats(name, self._credentials) + method

    def _parameter(self, pair: str) -> str:
        name, equals, value = pair.partition("=")
        if not equals:
            return self._hide(pair) if pair else ""
        if not value:
            stored = ""
        elif any(credentials.find((), f"?{pair}")):
            stored = self._hide(value)
        elif f"?{unquote(name).lower()}" in self._wanted:
            stored = self._unless_it_repeats(value, self._credentials)
        elif unquote(name) in harmless.PARAMETERS:
            stored = self._words(self._unless_it_repeats(value, self._credentials))
        else:
            stored = self._hide(value)
        return f"{self._words(name)}={stored}"

    def _words(self, text: str) -> str:
        if not _key_shaped_tokens(text):
            return text
        return _TOKEN.sub(lambda token: self._hide(token[0]) if is_key_shaped(token[0]) else token[0], text)

    def _unless_it_repeats(self, value: str, secrets: set[str]) -> str:
        return self._hide(value) if any(secret in value for secret in secrets) else value

    def _hide(self, value: str) -> str:
        if len(value) >= SHORTEST_SEARCHED and not _STAND_IN.fullmatch(value):
            # Its pieces too, since a log may have the value with its quotes escaped.
            self._hidden.update((value, unquote(value), *_key_shaped_tokens(value)))
        return stand_in(value)


@lru_cache(maxsize=256)
def _key_shaped_tokens(text: str) -> tuple[str, ...]:
    return tuple(token for token in _TOKEN.findall(text) if is_key_shaped(token))
