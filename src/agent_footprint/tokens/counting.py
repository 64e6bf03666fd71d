"""Counting text in o200k_base, from the vocabulary that ships with the package.

gigatoken gives tiktoken's tokens several times as fast, and the tests hold the one against the other.
"""

from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gigatoken import Tokenizer

VOCABULARY = Path(__file__).with_name("vocabulary") / "o200k_base.tiktoken"

# Text is encoded in slices, so that neither one long word nor a list of all its tokens can be costly.
_SLICE = 16_384
# The library remembers every word that it meets. This many tokens of base64, the worst case, add about 80 MB.
_TOKENS_BEFORE_RELOAD = 12_000_000


def load_vocabulary() -> "Tokenizer":
    from gigatoken import Tokenizer

    return Tokenizer.from_tiktoken(VOCABULARY, pretokenizer="o200k", special_tokens={})


class _Counter:
    """Loads the vocabulary when it is first needed, and lets one thread use it at a time."""

    def __init__(self) -> None:
        self._tokenizer: Tokenizer | None = None
        self._tokens = 0  # since it was loaded
        self._lock = Lock()

    def count(self, text: str) -> int:
        if not text.isascii():  # half a surrogate pair counts as the replacement character
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        with self._lock:
            if self._tokenizer is None:
                self._tokenizer, self._tokens = load_vocabulary(), 0
            tokens = len(self._tokenizer.encode(text))
            self._tokens += tokens
            if self._tokens > _TOKENS_BEFORE_RELOAD:
                self._tokenizer = None
        return tokens

    def unload(self) -> None:
        with self._lock:
            self._tokenizer = None


_COUNTER = _Counter()


def unload_vocabulary() -> None:
    """Frees about 70 MB. The next count loads it again, in under a second."""
    _COUNTER.unload()


@lru_cache(maxsize=2)  # findings count an output again, right after its part did
def count(text: str) -> int:
    total = start = 0
    while start < len(text):
        end = _slice_end(text, start)
        total += _COUNTER.count(text[start:end])
        start = end
    return total


def _slice_end(text: str, start: int) -> int:
    """Before a space that follows a word, where the encoding splits anyway, so that slicing changes no count."""
    end = start + _SLICE
    if end >= len(text):
        return len(text)
    space = end
    while (space := text.rfind(" ", end - 256, space)) > 0:
        if not text[space - 1].isspace():
            return space
    return end
