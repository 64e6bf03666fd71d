"""What findings and cache diagnosis need from a part's text, noted while the text is still at hand."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..model import Content, Part
from ..wire.limits import TooManyValues, check_values
from ..wire.results import repeatable
from ..wire.sizes import compact, digest
from ..wire.values import as_objects, map_strings, parsed

_MIN_TEXT_CHARS = 200
_MIN_SAVING_CHARS = 40
_MAX_JSON_ATTEMPTS = 20
_MAX_EMBEDDING = 4

# What a client puts before a result, and changes each time.
_RUN_HEADER = re.compile(r"(?:(?:Chunk ID:|Wall time|Script completed|Original token count:)[^\n]{0,40}\n)+")
_TIMESTAMP = re.compile(
    r"\d(?:\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*)?|\d?:\d\d(?::\d\d(?:\.\d+)?)?|\d?/\d\d?/\d{2,4}|\d{9,12}(?:\.\d+)?)"
)
_JSON_START = re.compile(r'\n[\[{]\s*["\[{]')
_INDENTED = re.compile(r"[\[{,]\r?\n[ \t]")
_BASE64 = re.compile(r"(?<![\w+/-])(?:[\w+/-]{60,}+(?:\r?\n|\\n)?){1,}+={0,2}", re.ASCII)
_MIN_BASE64_CHARS = 400
_HANDLE_NAME = re.compile(r"(?:token|cursor|continuation|signature|next|after)\w*\W{1,8}\Z", re.IGNORECASE)
_decode_at = json.JSONDecoder().raw_decode


def likeness(part: Part, content: Content) -> bytes:
    """Equal for the same result of another call, and for prompts that differ only in dates and times."""
    if part.category != "tool_outputs":
        return digest(_TIMESTAMP.sub("", content.text))
    header = _RUN_HEADER.match(content.text)
    return digest(content.text[header.end() :] if header else content.text, *(inner.key.hex() for inner in part.nested))


def format_savings(output: str, tokens: Callable[[str], int]) -> tuple[tuple[str, int], ...]:
    """The tokens that each remedy would save, by kind of finding, each after the ones before it."""
    if len(output) < _MIN_TEXT_CHARS or not (_JSON_START.search(f"\n{output}") or _may_hold_base64(output)):
        return ()
    return tuple(_savings(output, tokens))


class _Json:
    """A JSON value within a text, and how it is spelled there."""

    def __init__(self, spelling: str, value: Any) -> None:
        self.spelling = spelling
        self.value = value

    def changed(self, change: Callable[[Any], Any]) -> "_Json":
        value = change(self.value)
        return self if value == self.value else _Json(compact(value), value)


_Pieces = list[str | _Json]


def _savings(text: str, tokens: Callable[[str], int]) -> Iterator[tuple[str, int]]:
    """Applies each remedy in turn and counts what it saves, so that no token is claimed twice."""
    pieces = _split(text)
    remedies = _JSON_REMEDIES if len(pieces) > 1 else ()
    for kind, remedy in (*remedies, ("base64_text", _without_base64)):
        try:
            improved = remedy(pieces)
        except RecursionError:
            return
        shorter = _joined(improved)
        if len(text) - len(shorter) >= _MIN_SAVING_CHARS and (saved := tokens(text) - tokens(shorter)) > 0:
            yield kind, saved
            pieces, text = improved, shorter


def _split(text: str) -> _Pieces:
    """The text as prose and the JSON values that start a line in it. They alternate, with prose at both ends."""
    try:
        check_values(text)
    except TooManyValues:
        return [text]
    lines, at, search_from, failures = f"\n{text}", 1, 0, 0
    pieces: _Pieces = []
    while failures < _MAX_JSON_ATTEMPTS and (match := _JSON_START.search(lines, search_from)):
        start = search_from = match.start() + 1
        try:
            value, search_from = _decode_at(lines, start)
        except (ValueError, RecursionError):
            failures += 1
            continue
        pieces += [lines[at:start], _Json(lines[start:search_from], value)]
        at = search_from
    return [*pieces, lines[at:]]


def _joined(pieces: _Pieces) -> str:
    return "".join(piece if isinstance(piece, str) else piece.spelling for piece in pieces)


def _embedded(text: str) -> Any:
    """The object or array that a string holds as JSON, or None."""
    if text.startswith(("{", "[")) and text.rstrip().endswith(("}", "]")):
        return parsed(text)
    return None


def _once(pieces: _Pieces) -> _Pieces:
    """Without the JSON values, and the text blocks of MCP results, that repeat another."""
    kept: _Pieces = []
    seen: set[str] = set()
    has_several_values = len(pieces) > 3
    for piece in pieces:
        if isinstance(piece, _Json):
            if "structured" in piece.spelling:
                piece = piece.changed(_one_representation)
            if has_several_values and len(piece.spelling) >= _MIN_SAVING_CHARS:
                if (spelling := compact(piece.value)) in seen:
                    continue
                seen.add(spelling)
        kept.append(piece)
    return kept


def _one_representation(value: Any) -> Any:
    """An MCP result without the text blocks that repeat its structured content."""
    if isinstance(value, list):
        return [_one_representation(item) for item in value]
    if not isinstance(value, dict):
        return value
    structured = value.get("structuredContent", value.get("structured_content"))
    if not (isinstance(structured, dict) and isinstance(value.get("content"), list)):
        return {key: _one_representation(item) for key, item in value.items()}
    copies = set(map(compact, repeatable(structured)))

    def repeats(text: Any) -> bool:
        return isinstance(text, str) and bool({compact(text), compact(_embedded(text) or text)} & copies)

    return value | {"content": [block for block in as_objects(value["content"]) if not repeats(block.get("text"))]}


def _minified(pieces: _Pieces) -> _Pieces:
    def minify(text: str, depth: int = 0) -> str:
        if depth < _MAX_EMBEDDING and (value := _embedded(text)) is not None:
            inner = map_strings(value, lambda text: minify(text, depth + 1))
            return compact(inner) if inner != value or _INDENTED.search(text) else text
        return text

    def piece_minified(piece: _Json) -> _Json:
        if _INDENTED.search(piece.spelling):
            piece = _Json(compact(piece.value), piece.value)
        return piece.changed(lambda value: map_strings(value, minify)) if _embeds(piece) else piece

    return [piece if isinstance(piece, str) else piece_minified(piece) for piece in pieces]


def _unescaped(pieces: _Pieces) -> _Pieces:
    def unescape(text: str, depth: int = 0) -> Any:
        value = _embedded(text) if depth < _MAX_EMBEDDING else None
        return text if value is None else map_strings(value, lambda text: unescape(text, depth + 1))

    return [
        piece.changed(lambda value: map_strings(value, unescape))
        if isinstance(piece, _Json) and _embeds(piece)
        else piece
        for piece in pieces
    ]


def _embeds(piece: _Json) -> bool:
    return '"{' in piece.spelling or '"[' in piece.spelling


def _without_base64(pieces: _Pieces) -> _Pieces:
    text = _joined(pieces)
    if not _may_hold_base64(text):
        return [text]
    return [_BASE64.sub(lambda match: "" if _is_base64(match[0]) and not _is_handle(match) else match[0], text)]


def _is_handle(run: re.Match[str]) -> bool:
    """The model has to pass a cursor or a token back, so it needs every character."""
    return bool(_HANDLE_NAME.search(run.string[max(run.start() - 40, 0) : run.start()]))


def _may_hold_base64(text: str) -> bool:
    """Most text has a space in every window, which spares it the slower pattern."""
    step = _MIN_BASE64_CHARS // 2
    return -1 in [text.find(" ", at, at + step) for at in range(0, len(text) - step + 1, step)]


def _is_base64(run: str) -> bool:
    """Hex digests and repeated characters use too little of the alphabet."""
    return len(run) >= _MIN_BASE64_CHARS and len(set(run)) > 32 and not run.islower()


_JSON_REMEDIES: tuple[tuple[str, Callable[[_Pieces], _Pieces]], ...] = (
    ("duplicate_representation", _once),
    ("pretty_json", _minified),
    ("double_escaped_json", _unescaped),
)
