"""One result as the server sent it, beside the output that the model got."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..formats.probe_report import Projection, Survivor
from ..wire.results import repeatable
from ..wire.sizes import compact, text_size
from ..wire.values import Json, as_object, as_objects, as_text, parsed
from .matching import SHORTEST_FRAGMENT, Piece, escapings, locate
from .observed import Arrival
from .prose import letters
from .transcript import RpcCall

_ERROR_FLAG = re.compile(r'"is_?[eE]rror\\*"\s*:\s*true')
BINARY = ("image", "audio", "blob")
_NOT_JSON = object()
_SURVIVORS: dict[tuple[bool, bool], Survivor] = {
    (True, True): "both",
    (True, False): "text",
    (False, True): "structured",
    (False, False): "none",
}


class _Located(NamedTuple):
    blocks: list[Piece]
    twin: list[Piece]  # `structuredContent`, if there is one
    groups: list[list[Piece]]  # of the pieces that could be lost, by what they say
    rest: str  # what arrived and is in no piece


def project(rpc: RpcCall, arrival: Arrival, count: Callable[[str], int], *, structured_first: bool) -> Projection:
    """`structured_first` settles which copy arrived where the two are the same bytes."""
    blocks, twin, groups, rest = _find(rpc, arrival, structured_first)
    images_sent = sum(block.get("type") == "image" for block in as_objects(rpc.result.get("content")))
    arrived_as_media = _drop_arrived_media(groups, arrival)
    missing = [(group[0].kind, _missing(group)) for group in groups]
    second_copies = [text for group in groups if (text := _duplicate(group))]
    is_error = rpc.has_error_flag or rpc.error is not None
    flagged = any(part.is_error for part in arrival.parts) or bool(_ERROR_FLAG.search(rest))
    found = {piece.kind for piece in blocks + twin if piece.spans}
    truncated = any(part.truncated for part in arrival.parts) and any(text for _, text in missing)
    dropped = _dropped_bytes(groups)
    # Where a client flags no errors, a rejection is words of its own in place of all of the server's.
    has_only_own_words = not found and bool({"text", "structured"}.intersection(dropped)) and bool(letters(rest))
    is_replaced = (flagged and bool(dropped or not found)) or (has_only_own_words and not arrival.media)
    return Projection(
        server=rpc.server,
        tool=str(rpc.params.get("name")),
        call_ordinal=arrival.call_ordinal,
        frame_bytes=rpc.reply_bytes,
        content_bytes=rpc.content_bytes,
        structured_bytes=rpc.structured_bytes,
        is_error=is_error,
        request_bytes=arrival.size,
        request_tokens=arrival.tokens,
        survived=_SURVIVORS[bool(found - {"structured"}) or arrived_as_media > 0, "structured" in found],
        duplicated=bool(second_copies),
        duplicate_bytes=sum(map(text_size, second_copies)),
        duplicate_tokens=sum(map(count, second_copies)),
        truncated=truncated,
        json_parses=_json_parses(blocks + twin, arrival.text),
        error_flag_reached_model=flagged if is_error else None,
        images_sent=images_sent,
        images_arrived=sum(part.form == "image" for part in arrival.media),
        base64_text_bytes=sum(piece.head + piece.tail for piece in blocks if piece.kind in BINARY),
        dropped=sorted(dropped),
        dropped_bytes=dropped,
        lost_bytes=sum(text_size(text) for _, text in missing),
        lost_tokens=sum(count(text) for kind, text in missing if kind not in BINARY),
        rejected=is_replaced and not (is_error or truncated),
    )


def lost_of_pieces(rpc: RpcCall, arrival: Arrival, *, structured_first: bool) -> list[tuple[Piece, str]]:
    """Each piece of a result, with the text that `lost_bytes` counts for it and its twins."""
    blocks, twin, groups, _ = _find(rpc, arrival, structured_first)
    _drop_arrived_media(groups, arrival)
    lost = {piece: _missing(group) for group in groups for piece in group}
    return [(piece, lost.get(piece, "")) for piece in blocks + twin]


def _find(rpc: RpcCall, arrival: Arrival, structured_first: bool) -> _Located:
    structured = rpc.structured
    blocks = list(_pieces(rpc))
    twin = []
    if structured is not None:
        twin.append(Piece("structured", compact(structured), _spellings(structured, arrival.text)))
    rest = locate(twin + blocks if structured_first else blocks + twin, arrival.text)
    groups = _groups(blocks, twin)
    if twin and not twin[0].spans and any(block.whole and twin[0].text in block.text for block in blocks):
        groups = _groups(blocks, [])  # the text that arrived quotes it in full
    groups = [group for group in groups if not _is_quoted_elsewhere(group, arrival.text)]
    return _Located(blocks, twin, groups, rest)


def equal_representations(result: Json) -> bool:
    """Whether the single text block parses to the same value as `structuredContent`."""
    texts = [as_text(block.get("text")) for block in as_objects(result.get("content")) if block.get("type") == "text"]
    if len(texts) != 1 or "structuredContent" not in result:
        return False
    return bool(parsed(texts[0], _NOT_JSON) == result["structuredContent"])


def representation_count(result: Json) -> int:
    """How many copies of its payload a result holds."""
    blocks = list(_blocks(result))
    structured = result.get("structuredContent")
    twin = [] if structured is None else [Piece("structured", compact(structured))]
    return max(map(len, _groups(blocks, twin)), default=0)


def _pieces(rpc: RpcCall) -> Iterator[Piece]:
    if rpc.error and (message := as_text(rpc.error.get("message"))):
        yield Piece("text", message)
    yield from _blocks(rpc.result)


def _blocks(result: Json) -> Iterator[Piece]:
    for block in as_objects(result.get("content")):
        kind, resource = as_text(block.get("type")), as_object(block.get("resource"))
        text = (
            block.get("text") or block.get("data") or block.get("uri") or resource.get("text") or resource.get("blob")
        )
        if as_text(text).strip():
            yield Piece("blob" if "blob" in resource else kind, as_text(text))


def _groups(blocks: Sequence[Piece], structured: Sequence[Piece]) -> list[list[Piece]]:
    """The pieces by what they say: `structuredContent` goes with the text blocks that it repeats or wraps."""
    if not structured:
        return [[block] for block in blocks]
    repeated = repeatable(json.loads(structured[0].text))
    texts = {each for each in repeated if isinstance(each, str)}
    values = set(map(_canonical, repeated)) - {None}
    twins = [
        block
        for block in blocks
        if block.kind == "text" and (block.text in texts or _canonical(parsed(block.text)) in values)
    ]
    others = set(blocks).difference(twins)
    return [[*twins, *structured], *([block] for block in blocks if block in others)]


def _is_quoted_elsewhere(group: Sequence[Piece], arrived: str) -> bool:
    """A dropped link whose URI is in the text, or a dropped sentence that is also in the structure, is no loss."""
    piece, *others = group
    is_telling = piece.kind == "resource_link" or (piece.kind == "text" and len(piece.text) >= SHORTEST_FRAGMENT)
    return is_telling and not (others or piece.spans) and any(form in arrived for form in escapings(piece.text))


def _canonical(value: Any) -> str | None:
    return None if value is None else json.dumps(_as_javascript(value), sort_keys=True)


def _drop_arrived_media(groups: list[list[Piece]], arrival: Arrival) -> int:
    """Take out the media that arrived as such, and count it. A client may re-encode it, so only kinds are compared."""
    before = len(groups)
    for part in arrival.media:
        kinds = (part.form, "blob")
        if group := next((group for group in groups if group[0].kind in kinds and not group[0].spans), None):
            groups.remove(group)
    return before - len(groups)


def _sides(group: Sequence[Piece]) -> list[Piece]:
    """One piece for each representation in `group`."""
    texts = [piece for piece in group if piece.kind != "structured"]
    if len(texts) > 1:
        kept = sum(min(piece.head + piece.tail, len(piece.text)) for piece in texts)
        texts = [Piece("text", "".join(piece.text for piece in texts), head=kept)]
    return [*texts, *(piece for piece in group if piece.kind == "structured")]


def _missing(group: Sequence[Piece]) -> str:
    """What arrived in no representation. One may have kept its head, and the other its tail."""
    sides = _sides(group)
    if any(side.whole for side in sides):
        return ""
    best = max(sides, key=lambda side: (side.head + side.tail, -len(side.text)))
    return Piece(best.kind, best.text, (), max(side.head for side in sides), max(side.tail for side in sides)).missing


def _dropped_bytes(groups: Sequence[Sequence[Piece]]) -> dict[str, int]:
    """By kind, the size of the groups of which nothing arrived."""
    sizes = Counter[str]()
    for group in groups:
        if not any(piece.spans for piece in group):
            sizes[group[0].kind] += text_size(_missing(group))
    return dict(sizes)


def _duplicate(group: Sequence[Piece]) -> str:
    """What arrived a second time, in the words of `structuredContent`."""
    sides = _sides(group)
    if len(sides) < 2:
        return ""
    text, structured = sides
    if text.whole or structured.whole:
        other = structured if text.whole else text
        return other.text if other.whole else other.text[: other.head] + other.text[len(other.text) - other.tail :]
    # Both were cut, so the second copy is where the head or the tail of one overlaps that of the other.
    size = len(text.text)
    text_ranges, structured_ranges = ([(0, side.head), (max(size - side.tail, 0), size)] for side in sides)
    overlaps = []
    for start, end in text_ranges:
        for other_start, other_end in structured_ranges:
            overlaps.append(text.text[max(start, other_start) : min(end, other_end)])
    return "".join(overlaps)


def _spellings(value: Any, arrived: str) -> list[str]:
    """How a client may have written `value` anew: as JavaScript does, or in any way that still parses to it."""
    spellings = [compact(_as_javascript(value))]
    for start in re.finditer(r'^(?=[{\[])|"structuredContent":', arrived, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder().raw_decode(arrived, start.end())
            written = arrived[start.end() : end]
            # Indented JSON is the server's own text block: no client indents.
            if found == value and not re.match(r'\{\s|\{"[^"]*": ', written):
                spellings.append(written)
    return spellings


def _as_javascript(value: Any) -> Any:
    """`value` as JavaScript writes it: keys that are numbers come first, and a whole float has no fraction."""
    if isinstance(value, dict):
        numbered = sorted((key for key in value if re.fullmatch(r"0|[1-9][0-9]{0,8}", key)), key=int)
        return {key: _as_javascript(value[key]) for key in dict.fromkeys([*numbered, *value])}
    if isinstance(value, list):
        return list(map(_as_javascript, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _json_parses(pieces: Sequence[Piece], arrived: str) -> bool | None:
    """Whether the JSON that arrived, whole or cut, is still a JSON value."""
    found = [piece for piece in pieces if piece.spans and isinstance(parsed(piece.text), dict | list)]
    if not found:
        return None
    return all(piece.whole or _parses_around(piece, arrived) for piece in found)


def _parses_around(piece: Piece, arrived: str) -> bool:
    first, last = min(piece.spans)[0], max(piece.spans)[1]
    # The piece may be the whole value, or a member of one that starts on its line or, past a cut, before it.
    for start in (first, *(match.start() for match in re.finditer(r"^[{\[]", arrived[:first], re.MULTILINE))):
        with suppress(ValueError, RecursionError):
            if json.JSONDecoder().raw_decode(arrived, start)[1] >= last and (start < first or piece.head):
                return True
    return False
