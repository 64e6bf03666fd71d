"""Finding a server's descriptions and instructions in what a client sent.

Clients indent such a text, turn its lines into comments, escape its angle brackets and normalise its Unicode. None of
that is a loss, so only letters and digits are compared.
"""

import re
import unicodedata
from bisect import bisect_left

from .matching import SHORTEST_FRAGMENT

# An ellipsis stays, so that the client's own words after a cut are never taken for the next letters of the text.
_NO_LETTER = re.compile(r"(\.{3})|&(?:amp;)*(?:lt|gt|amp|quot|apos);|[\W_]")


def letters(text: str) -> str:
    return _NO_LETTER.sub(r"\1", unicodedata.normalize("NFKD", text))


def kept_start(declared: str, shown_letters: str) -> str:
    """All of `declared` if it was shown, or else as much of its start as was."""
    wanted = letters(declared)
    if wanted in shown_letters:
        return declared
    kept = bisect_left(range(len(wanted) + 1), True, key=lambda length: wanted[:length] not in shown_letters) - 1
    if kept < SHORTEST_FRAGMENT:
        return ""
    return declared[: bisect_left(range(len(declared)), kept, key=lambda end: len(letters(declared[:end])))]
