"""Counting text in o200k_base, from the vocabulary that ships with the package."""

from binascii import a2b_base64
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

VOCABULARY = Path(__file__).with_name("vocabulary") / "o200k_base.tiktoken"

# tiktoken offers this pattern only together with a download of the vocabulary.
PATTERN = "|".join(
    [
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)

# tiktoken is worse than linear on one long word, and panics on a megabyte of spaces.
_SLICE = 16_384
_MEMO_LENGTH = 512


@cache
def _encoding() -> "Encoding":
    from tiktoken import Encoding

    # Each line is a token in base64 and its rank, and the ranks count up from 0.
    tokens = VOCABULARY.read_bytes().split()[::2]
    ranks = dict(zip(map(a2b_base64, tokens), range(len(tokens)), strict=True))
    encoding = Encoding("o200k_base", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # 25 MB that the encoding has copied, and keeps only for pickling
    return encoding


def count(text: str) -> int:
    if len(text) <= _MEMO_LENGTH:
        return _count_short(text) if text else 0
    return _count_long(text)


@lru_cache(maxsize=2)  # findings count an output again, right after its part did
def _count_long(text: str) -> int:
    encode, total, start = _encoding().encode_ordinary, 0, 0
    while start < len(text):
        end = _slice_end(text, start)
        total += len(encode(text[start:end]))
        start = end
    return total


@lru_cache(maxsize=4096)
def _count_short(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def _slice_end(text: str, start: int) -> int:
    """Before a space that follows a word, where the pattern splits anyway, so that slicing changes no count."""
    end = start + _SLICE
    if end >= len(text):
        return len(text)
    space = end
    while (space := text.rfind(" ", end - 256, space)) > 0:
        if not text[space - 1].isspace():
            return space
    return end
