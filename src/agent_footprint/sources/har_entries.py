"""The entries of a HAR file, one at a time, each with the offset at which it ends.

ijson follows the document as it streams by: it checks the syntax, and tells when another entry is complete. `json` then
builds that entry from the text that is held for it. ijson's own values would not do, because it gives no offsets, and
loses the lone surrogates with which writers store bytes that are not text.
"""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import ijson

from ..wire.limits import MAX_NESTING, check_values
from ..wire.values import Json
from .capture import Damage
from .compression import BROKEN_COMPRESSION

MAX_ENTRY_BYTES = 512 << 20
MAX_ENTRY_VALUES = 2_000_000  # each WebSocket message in an entry has five

_READ_BYTES = 256 << 10
_ENTRIES_KEY = re.compile(r'"entries"\s*:\s*\[')
_SEPARATOR = re.compile(r"\s*,?\s*")
# What ijson is shown in place of all that comes before an offset.
_UP_TO_AN_OFFSET = '{"log":{"entries":[{}'
# ijson fails on a lone surrogate, so it is shown `\uc800` for `\ud800`. No syntax and no key that we follow has a "d".
_WITHOUT_SURROGATES = bytes.maketrans(b"dD", b"cC")
_decode_at = json.JSONDecoder().raw_decode


class _Outline:
    """Follows ijson's events, and keeps count of the entries that are complete."""

    def __init__(self) -> None:
        self.in_entries = False
        self.complete = 0
        self.last_event = ("", "")
        self._values = 0  # since the last entry ended
        self._depth = 0

    def send(self, message: tuple[str, str, Any]) -> None:
        prefix, event, _ = message
        if event == "map_key":
            return
        self.last_event = (prefix, event)
        if event in ("end_map", "end_array"):
            self._depth -= 1
        else:
            self._values += 1
            if self._values > MAX_ENTRY_VALUES:
                raise Damage(f"an entry is over the limit of {MAX_ENTRY_VALUES:,} JSON values")
        if event in ("start_map", "start_array"):
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise Damage(f"it is nested too deeply: the limit is {MAX_NESTING} levels")
        elif self.in_entries and prefix == "log.entries.item":
            self.complete += 1
            self._values = 0
        elif prefix == "log.entries":
            self.in_entries = False


class HarEntries:
    """Reads from the start of a file, or from the offset at which an entry ended.

    Iterating raises EOFError where the file is cut, and Damage where it is no HAR, each after the entries before that.
    """

    def __init__(self, file: IO[bytes], first_bytes: bytes, offset: int) -> None:
        """The file's four `first_bytes` tell its encoding."""
        self._file = file
        self._encoding = json.detect_encoding(first_bytes)
        self._mark = first_bytes[: len("".encode(self._encoding))]  # the byte order mark, or nothing
        self._outline = _Outline()
        self._parser = ijson.parse_coro(self._outline)
        self._found_entries = False
        self._text = ""
        self._used = 0  # characters of `_text`
        self._offset = max(offset, len(self._mark))  # in the file, of the first character that is not used
        if offset:
            self._show(_UP_TO_AN_OFFSET)
            self._outline.in_entries = self._found_entries = True

    def __iter__(self) -> Iterator[tuple[Json, int]]:
        for piece in self._pieces(self._offset):
            self._text, self._used = self._text[self._used :] + piece, 0
            try:
                self._follow(piece)
            except (ijson.JSONError, Damage) as error:
                yield from self._complete_entries()
                raise self._damage(error) from None
            yield from self._complete_entries()
        try:
            self._parser.close()
        except ijson.JSONError:
            raise EOFError from None
        if not self._found_entries:
            raise Damage("it is JSON, but a HAR file has log.entries")

    def _pieces(self, offset: int) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self._encoding)()
        decoder.decode(self._mark)
        for data in self._chunks(offset):
            try:
                yield decoder.decode(data)
            except UnicodeDecodeError as error:
                yield error.object[: error.start].decode(error.encoding)
                raise Damage(
                    f"{self._place(len(self._text))}: the byte 0x{error.object[error.start]:02X} "
                    f"is not valid {error.encoding.upper()}; save the file as UTF-8"
                ) from None

    def _chunks(self, offset: int) -> Iterator[bytearray]:
        self._file.seek(offset)
        while True:
            held = self._file.tell() - self._offset
            if held > MAX_ENTRY_BYTES:
                raise Damage(f"an entry is over the limit of {MAX_ENTRY_BYTES >> 20} MiB")
            # ijson starts an unfinished string again with each chunk. Doubling keeps that linear for a long one.
            size = max(_READ_BYTES, min(held, MAX_ENTRY_BYTES - held))
            chunk = bytearray()
            try:
                # Unlike `read`, `read1` loses nothing that came before the place where compressed data breaks off.
                while len(chunk) < size and (more := self._file.read1(size - len(chunk))):  # type: ignore[attr-defined]
                    chunk += more
            except (EOFError, *BROKEN_COMPRESSION):
                yield chunk
                raise
            if not chunk:
                return
            yield chunk

    def _follow(self, piece: str) -> None:
        """Show ijson the new end of the text. To learn where the entries start, pause at each place where they may."""
        if not self._found_entries:
            shown = len(self._text) - len(piece)
            for key in _ENTRIES_KEY.finditer(self._text):
                if key.end() <= shown:
                    continue
                self._show(self._text[shown : key.end()])
                shown = key.end()
                if self._outline.last_event == ("log.entries", "start_array"):
                    self._outline.in_entries = self._found_entries = True
                    self._use(shown)
                    break
            piece = self._text[shown:]
        self._show(piece)

    def _show(self, text: str) -> None:
        if text:  # ijson takes an empty piece for the end
            self._parser.send(text.encode("ascii", "replace").translate(_WITHOUT_SURROGATES))

    def _complete_entries(self) -> Iterator[tuple[Json, int]]:
        while self._outline.complete:
            self._outline.complete -= 1
            try:
                entry, end = _decode_at(self._text, self._next_entry())
            except ValueError as error:  # the little that ijson allows and `json` does not, such as a huge number
                raise self._damage(error) from None
            self._use(end)
            if isinstance(entry, dict):
                yield entry, self._offset

    def _next_entry(self) -> int:
        separator = _SEPARATOR.match(self._text, self._used)
        assert separator
        return separator.end()

    def _use(self, end: int) -> None:
        self._offset += len(self._text[self._used : end].encode(self._encoding)) - len(self._mark)
        self._used = end

    def _damage(self, error: Exception) -> Damage:
        if isinstance(error, Damage):
            return error
        at, cause = self._next_entry(), str(error).splitlines()[0].rstrip(".")  # the next lines quote the file
        if self._found_entries and not self._outline.in_entries:
            return Damage(f"not valid JSON after the last entry: {cause}")
        try:
            check_values(self._text, at)
            _decode_at(self._text, at)
        except json.JSONDecodeError as exact:  # ijson's error has no place
            at, cause = exact.pos, exact.msg
        except (ValueError, RecursionError):
            pass
        return Damage(f"{self._place(at)}: not valid JSON: {cause}")

    def _place(self, index: int) -> str:
        """The line and column of a character of the text. What came before the text is read again for that."""
        line, column = 1, 1
        for text in chain(self._text_before(), [self._text[self._used : index]]):
            line += text.count("\n")
            column = len(text) - text.rfind("\n") if "\n" in text else column + len(text)
        return f"line {line:,}, column {column:,}"

    def _text_before(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self._encoding)("replace")
        self._file.seek(0)
        for start in range(0, self._offset, _READ_BYTES):
            yield decoder.decode(self._file.read(min(_READ_BYTES, self._offset - start)))
