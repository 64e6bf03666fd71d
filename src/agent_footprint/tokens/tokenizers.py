"""Estimating other vendors' token counts from the o200k_base count and the make-up of the text.

One ratio will not do: against o200k_base, Claude needs 1.08 times the tokens for schemas and 1.31 for numbered source
lines, and Gemini spends a token on each digit. So each byte is put in a class, and a few classes and pairs of classes
are weighted. Claude's weights come from `scripts/fit-tokens.py --tokenizers`, and docs/tokens.md says how near they
come. Gemini's are empirical: the script has no reference for them.
"""

import string
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from .counting import count

if TYPE_CHECKING:
    import numpy as np

_NAME_LENGTH = 40  # the names of tools and of their arguments come again and again
_UNIT = 1000  # weights have three decimals, so their sums are exact in thousandths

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

    def _count(self, text: str) -> int:
        tokens = count(text)
        if not tokens or not self.weights:
            return tokens
        estimate = self.per_token * tokens + self._weighed(byte_classes(text)) / _UNIT
        # The bounds hold text unlike any that the weights were fitted on, such as a long rule of dashes.
        return round(min(max(estimate, 0.75 * tokens), 3 * tokens))

    def _weighed(self, classes: bytes) -> int:
        """The sum of the weights, each as often as its run of classes occurs."""
        import numpy as np  # a report from the index counts nothing, and is spared this import

        table, doubles = self._by_pair
        # Each class with the one after it, as a number of two bytes.
        pairs = np.ndarray(len(classes), "<u2", classes + b"\0", strides=(1,))
        weighed = int(np.add.reduce(table.take(pairs)))
        for run, weight in doubles.items():
            weighed += weight * classes.count(run)
        return weighed

    @cached_property
    def _by_pair(self) -> "tuple[np.ndarray, dict[bytes, int]]":
        """What a class weighs before each other one. Runs like `aa` stand apart, since they count without overlap."""
        import numpy as np

        table, doubles = np.zeros((256, 256), np.int64), {}
        for run, weight in self.weights.items():
            if len(run) == 1:
                table[:, run[0]] += round(weight * _UNIT)
            elif run[0] != run[1]:
                table[run[1], run[0]] += round(weight * _UNIT)
            else:
                doubles[run] = round(weight * _UNIT)
        return table.ravel(), doubles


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
