"""Finding what is left of the server's texts in the text that the model got.

A client keeps a text whole, or its head, or its head and tail, and may quote it inside JSON. Nothing here relies on a
client's own account of what it cut.
"""

import heapq
import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

SHORTEST_FRAGMENT = 16  # less than this can match by chance
_TAKEN = "\uffff"


@dataclass(eq=False)
class Piece:
    """One text that the server sent, and how many characters of its start and of its end were found."""

    kind: str
    text: str
    spellings: Sequence[str] = ()  # other ways in which a client may write the same value
    head: int = 0
    tail: int = 0
    spans: list[tuple[int, int]] = field(default_factory=list)  # where in the arrived text

    @property
    def whole(self) -> bool:
        return self.head + self.tail >= len(self.text)

    @property
    def missing(self) -> str:
        return self.text[self.head : max(len(self.text) - self.tail, self.head)]


@dataclass(frozen=True)
class _Match:
    start: int
    end: int
    length: int  # in the piece, before any escaping
    whole: bool = False


def locate(pieces: Sequence[Piece], arrived: str) -> str:
    """Fill in each piece's findings, and return what no piece accounts for. On a tie, the earlier piece wins.

    Each stretch of `arrived` counts once, for the longest match. So a text that `structuredContent` merely wraps is not
    taken for a second copy.
    """
    # A heap of each piece's two ends, longest match first. A length is unknown until that end has been tried.
    queue = [(-float("inf"), position, at_end) for position in range(len(pieces)) for at_end in (False, True)]
    while queue:
        _, position, at_end = heapq.heappop(queue)
        piece = pieces[position]
        match = None if piece.whole else _best_match(piece, arrived, at_end)
        if match is None:
            continue
        entry = (float(match.start - match.end), position, at_end)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)  # another may be longer
            continue
        if match.whole:
            piece.head, piece.tail = len(piece.text), 0
        elif at_end:
            piece.tail = match.length
        else:
            piece.head = match.length
        piece.spans.append((match.start, match.end))
        arrived = arrived[: match.start] + _TAKEN * (match.end - match.start) + arrived[match.end :]
    return arrived


def escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def escapings(text: str) -> set[str]:
    """`text` as it is, inside a JSON string, and inside JSON that is itself in a string."""
    return {text, escaped(text), escaped(escaped(text))}


def _best_match(piece: Piece, arrived: str, at_end: bool) -> _Match | None:
    matches = []
    # Printed inside JSON, a text is escaped and a structure is not. That tells them apart where they say the same.
    quotings = (False,) if piece.kind == "structured" else (True, False)
    for text in dict.fromkeys((piece.text, *piece.spellings)):
        for quoted in quotings:
            if whole := _whole(escaped(text) if quoted else text, arrived):
                return whole
            if fragment := _fragment(text, arrived, at_end, quoted):
                matches.append(fragment)
    return max(matches, key=lambda match: match.end - match.start, default=None)


def _whole(text: str, arrived: str) -> _Match | None:
    # Clients trim white space at the ends.
    for spelling in dict.fromkeys((text, text.strip())):
        if not spelling:
            continue
        start = arrived.find(spelling)
        if start >= 0 and len(spelling) < SHORTEST_FRAGMENT:
            # A short text counts only where it ends a line or a value: "5" is also in "Wall time: 0.0015 seconds".
            alone = re.search(rf'(?<![^\s":]){re.escape(spelling)}(?![^\n",}}])', arrived)
            start = alone.start() if alone else -1
        if start >= 0:
            return _Match(start, start + len(spelling), len(text), whole=True)
    return None


def _fragment(text: str, arrived: str, at_end: bool, quoted: bool) -> _Match | None:
    """The longest start, or end, of `text` that `arrived` holds."""

    def spelled(length: int) -> str:
        fragment = text[-length:] if at_end else text[:length]
        return escaped(fragment) if quoted else fragment

    lengths = range(SHORTEST_FRAGMENT, min(len(text), len(arrived)) + 1)
    if not lengths or spelled(lengths[0]) not in arrived:
        return None
    first_too_long = bisect_left(lengths, True, key=lambda length: spelled(length) not in arrived)
    length = lengths[first_too_long - 1]
    found = spelled(length)
    start = arrived.rfind(found) if at_end else arrived.find(found)
    return _Match(start, start + len(found), length)
