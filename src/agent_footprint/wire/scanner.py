"""Splits a request body into fields and history items, and skips what an earlier body already held.

Each request repeats its conversation, so comparing bytes and parsing only the rest makes the work
grow with what is new. The body is viewed as Latin-1, which costs one copy and cannot fail; a value
is decoded as UTF-8 when it is first read.
"""

import json
import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .exchange import Body
from .limits import MAX_NESTING, TooManyValues, Unreadable, check_nesting, check_parts, check_values, too_deep
from .sizes import digest, json_size

_SPACE = re.compile(r"[ \t\n\r]*")
_OPENING = re.compile(r"(?:\xef\xbb\xbf)?[ \t\n\r]*(?=\{)")
_KEY = re.compile(r'[ \t\n\r]*("(?:[^"\\]++|\\.)*+")[ \t\n\r]*:[ \t\n\r]*')
_SEPARATOR = re.compile(r"[ \t\n\r]*([,\]}])[ \t\n\r]*")
_SELF_DELIMITING = ("}", "]", '"')  # "12" also begins "123"
_decode_at = json.JSONDecoder().raw_decode

_MAX_HISTORIES = 64
_MAX_HISTORY_BYTES = 96 << 20
_MAX_FIELD_NAMES = 64
_MAX_FIELD_BYTES = 1 << 20
_VALUES_PER_FIELD = 4
_USUAL_FIELDS = 100
_REWRITTEN_ITEMS = 4


class Value:
    """One JSON value as it stands in a body."""

    def __init__(self, raw: str, as_latin1: Any) -> None:
        self.raw = raw
        self._as_latin1 = as_latin1

    @cached_property
    def parsed(self) -> Any:
        value = self._as_latin1
        if not self.raw.isascii():
            value = json.loads(self.raw.encode("latin-1").decode("utf-8", "replace"))
        if self.raw.count("[") + self.raw.count("{") > MAX_NESTING:
            check_nesting(value)
        return value

    @cached_property
    def size(self) -> int:
        return json_size(self.parsed)

    @cached_property
    def identity(self) -> bytes:
        return digest(self.raw)


@dataclass(slots=True, eq=False)
class History[T]:
    """A history array that was read before, with whatever the caller made of it."""

    raw: str  # from the opening bracket to the end of the last item
    ends: list[int]
    made: T

    def shared_items(self, text: str, at: int) -> int:
        """How many leading items `text` repeats. Steps double and then halve, so each byte is compared about once."""
        count, offset, step, growing = 0, 0, 1, True
        while step and count < len(self.ends):
            reach = min(count + step, len(self.ends))
            if text.startswith(self.raw[offset : self.ends[reach - 1]], at + offset):
                count, offset = reach, self.ends[reach - 1]
            else:
                growing = False
            step = step * 2 if growing else step // 2
        return count


@dataclass(slots=True)
class Scan[T]:
    """One body, split: its fields, the part of its history that was read before, and the items that are new."""

    fields: dict[str, Value] = field(default_factory=dict)  # all but the history array
    history_field: str | None = None
    known: History[T] | None = None
    shared: int = 0  # the number of leading items that `known` holds too
    fresh: list[Value] = field(default_factory=list)  # the items after them
    raw: str = ""
    ends: list[int] = field(default_factory=list)
    counted: bool = False

    def check_rest(self, text: str, at: int) -> None:
        """Hold the rest of the body to the limit on values. It waits for something new, so known bytes cost nothing."""
        if not self.counted:
            check_values(text, at)
            self.counted = True


class Scanner[T]:
    """Scans the bodies of one capture or proxy, and remembers the latest histories and fields to compare with."""

    def __init__(self, history_fields: frozenset[str], envelope_fields: frozenset[str]) -> None:
        self._history_fields = history_fields
        self._envelope_fields = envelope_fields
        self._histories: list[History[T]] = []
        self._values: dict[str, deque[Value]] = {}

    def scan(self, body: Body, *, reuse: bool = True) -> Scan[T]:
        text = str(body, "latin-1")
        if not (opening := _OPENING.match(text)):
            raise Unreadable("not a JSON object" if text else "empty")
        scan = Scan[T]()
        try:
            end = self._object(text, opening.end(), scan, reuse, outermost=True)
        except RecursionError:
            raise too_deep() from None
        except TooManyValues:
            raise
        except ValueError:
            raise Unreadable("not JSON") from None
        if _skip_space(text, end) != len(text):
            raise Unreadable("not JSON")
        return scan

    def remember(self, scan: Scan[T], made: T) -> None:
        if not scan.raw.endswith(_SELF_DELIMITING):
            return
        # A client that moves a cache mark changes its last few items; the old copy is of no more use.
        if scan.known and scan.known in self._histories and scan.shared >= len(scan.known.ends) - _REWRITTEN_ITEMS:
            self._histories.remove(scan.known)
        self._histories.insert(0, History(scan.raw, scan.ends, made))
        del self._histories[_MAX_HISTORIES:]
        while sum(len(history.raw) for history in self._histories) > _MAX_HISTORY_BYTES:
            self._histories.pop()

    def _object(self, text: str, at: int, scan: Scan[T], reuse: bool, *, outermost: bool = False) -> int:
        at = _skip_space(text, at + 1)
        if text.startswith("}", at):
            return at + 1
        more, members = True, 0
        while more:
            members += 1
            if members == _USUAL_FIELDS:
                scan.check_rest(text, at)
            if not (key := _KEY.match(text, at)):
                raise ValueError
            name, at = json.loads(key[1]) if "\\" in key[1] else key[1][1:-1], key.end()
            if name in self._history_fields and text.startswith("[", at) and scan.history_field is None:
                scan.history_field = name
                at = self._history(text, at, scan, reuse)
            elif outermost and name in self._envelope_fields and text.startswith("{", at):
                at = self._object(text, at, scan, reuse)
            else:
                scan.fields[name] = self._field(text, at, name, scan)
                at += len(scan.fields[name].raw)
            more, at = _after_member(text, at, "}")
        return at

    def _field(self, text: str, at: int, name: str, scan: Scan[T]) -> Value:
        for value in self._values.get(name, ()):
            if text.startswith(value.raw, at):
                return value
        if text.startswith(("{", "["), at):
            scan.check_rest(text, at)
        value = _value(text, at)
        if value.raw.endswith(_SELF_DELIMITING) and len(value.raw) <= _MAX_FIELD_BYTES:
            if name not in self._values and len(self._values) == _MAX_FIELD_NAMES:
                self._values.clear()
            self._values.setdefault(name, deque(maxlen=_VALUES_PER_FIELD)).appendleft(value)
        return value

    def _history(self, text: str, start: int, scan: Scan[T], reuse: bool) -> int:
        if reuse:
            scan.known, scan.shared = self._closest(text, start)
        if scan.known:
            scan.ends = scan.known.ends[: scan.shared]
            more, at = _after_member(text, start + scan.ends[-1], "]")
        else:
            at = _skip_space(text, start + 1)
            more = not text.startswith("]", at)
            if not more:
                at += 1
        scan.check_rest(text, at)
        while more:
            value = _value(text, at)
            scan.fresh.append(value)
            scan.ends.append(at + len(value.raw) - start)
            check_parts(len(scan.ends))
            more, at = _after_member(text, at + len(value.raw), "]")
        scan.raw = text[start : start + scan.ends[-1]] if scan.ends else ""
        return at

    def _closest(self, text: str, at: int) -> tuple[History[T] | None, int]:
        for history in self._histories:
            if len(history.raw) * 2 > len(text) - at and text.startswith(history.raw, at):
                return history, len(history.ends)
        best, best_count, best_length = None, 0, 0
        for history in self._histories:
            count = history.shared_items(text, at)
            while count and history.raw[history.ends[count - 1] - 1] not in _SELF_DELIMITING:
                count -= 1
            if count and history.ends[count - 1] > best_length:
                best, best_count, best_length = history, count, history.ends[count - 1]
        return best, best_count


def _skip_space(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _value(text: str, at: int) -> Value:
    value, end = _decode_at(text, at)
    return Value(text[at:end], value)


def _after_member(text: str, at: int, closer: str) -> tuple[bool, int]:
    """Whether another member follows, and where it, or whatever follows the container, starts."""
    separator = _SEPARATOR.match(text, at)
    if not separator or separator[1] not in (",", closer):
        raise ValueError
    return separator[1] == ",", separator.end()
