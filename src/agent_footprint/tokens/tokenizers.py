"""Estimating other vendors' token counts from the o200k_base count and the make-up of the text.

One ratio will not do: against o200k_base, Claude needs 1.08 times the tokens for schemas and 1.31 for numbered source
lines, and Gemini spends a token on each digit. So each byte is put in a class, and a few classes and pairs of classes
are weighted. Claude's weights come from `scripts/fit-tokens.py --tokenizers`, and docs/tokens.md says how near they
come. Gemini's are empirical: the script has no reference for them.
"""

import string
from dataclasses import dataclass
from functools import cached_property, lru_cache

from .counting import count

_NAME_LENGTH = 40  # the names of tools and of their arguments come again and again

# The bytes of each class, by the character that stands for it in the weights. All others are ".".
_MEMBERS = {
    "a": string.ascii_lowercase.encode(),
    "A": string.ascii_uppercase.encode(),
    "0": string.digits.encode(),
    " ": b" ",
    "n": b"\n\r\t",
    "W": bytes(range(0xE0, 0x100)),  # starts a character of three or four bytes
    "w": bytes(range(0xC0, 0xE0)),  # starts one of two
    "~": bytes(range(0x80, 0xC0)),  # continues one
}


def _byte_class(byte: int) -> str:
    for name, members in _MEMBERS.items():
        if byte in members:
            return name
    return "."


_CLASSES = "".join(map(_byte_class, range(256))).encode()


def byte_classes(text: str) -> bytes:
    return text.encode(errors="replace").translate(_CLASSES)


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """The weights that turn a text's o200k_base count into another vendor's."""

    per_token: float
    weights: dict[bytes, float]

    def count(self, text: str) -> int:
        return _count_name(self, text) if len(text) <= _NAME_LENGTH else self._count(text)

    @cached_property
    def _ascii_weights(self) -> dict[bytes, float]:
        """Each weight costs a pass over the text, and about half of them are for other characters."""
        return {run: weight for run, weight in self.weights.items() if b"w" not in run.lower()}

    def _count(self, text: str) -> int:
        tokens = count(text)
        if not tokens or not self.weights:
            return tokens
        classes = byte_classes(text)
        weights = self._ascii_weights if text.isascii() else self.weights
        estimate = self.per_token * tokens + sum([weight * classes.count(run) for run, weight in weights.items()])
        # The bounds hold text unlike any that the weights were fitted on, such as a long rule of dashes.
        return round(min(max(estimate, 0.75 * tokens), 3 * tokens))


_count_name = lru_cache(maxsize=4096)(Tokenizer._count)

O200K = Tokenizer(1, {})
CLAUDE_3 = Tokenizer(0.989, {
    b" W": 1.675, b"a.": 0.31, b"aA": 0.878, b" w": 1.035, b"nW": 4.356, b"aw": 2.6,
    b"0W": -1.026, b".n": 0.752, b"A": 0.113, b".a": 0.223, b"0 ": 0.847, b"W": 0.106,
})  # fmt: skip
CLAUDE_4_7 = Tokenizer(1.146, {
    b" 0": 0.275, b"0": -0.232, b"a.": -0.191, b"A": 0.537, b" W": 1.945, b"a": 0.885,
    b" a": -0.975, b"aa": -1.381, b" w": 0.709, b"0W": -1.229, b"A0": -3.605, b"aw": 2.206,
})  # fmt: skip
GEMINI = Tokenizer(0.756, {
    b"0": 0.677, b"n ": 0.743, b"a.": 0.491, b"n": 0.779, b"a ": 0.255, b"A.": 1.36, b"w": 0.049, b".a": 0.342,
})  # fmt: skip
