"""Estimating other vendors' token counts from the o200k_base count and the make-up of the text.

One ratio will not do: against o200k_base, Claude needs 1.08 times the tokens for schemas and 1.31 for numbered source
lines, and Gemini spends a token on each digit. So each byte is put in a class, and a few classes and pairs of classes
are weighted. The weights are empirical, and docs/tokens.md says how near they come.
"""

from dataclasses import dataclass

from .counting import count


def _byte_class(byte: int) -> str:
    if byte >= 0x80:
        # The first byte of a character of three or four bytes, of two bytes, or a later byte.
        return "W" if byte >= 0xE0 else "w" if byte >= 0xC0 else "~"
    character = chr(byte)
    if character.isalnum():
        return "a" if character.islower() else "A" if character.isupper() else "0"
    return " " if character == " " else "n" if character in "\n\r\t" else "."


_CLASSES = "".join(map(_byte_class, range(256))).encode()


def byte_classes(text: str) -> bytes:
    return text.encode(errors="replace").translate(_CLASSES)


@dataclass(slots=True, frozen=True)
class Tokenizer:
    """The weights that turn a text's o200k_base count into another vendor's."""

    per_token: float
    weights: dict[bytes, float]

    def count(self, text: str) -> int:
        tokens = count(text)
        if not tokens or not self.weights:
            return tokens
        classes = byte_classes(text)
        estimate = self.per_token * tokens + sum(weight * classes.count(run) for run, weight in self.weights.items())
        # The bounds hold text unlike any that the weights were fitted on, such as a long rule of dashes.
        return round(min(max(estimate, 0.75 * tokens), 3 * tokens))


O200K = Tokenizer(1, {})
CLAUDE_3 = Tokenizer(1.251, {
    b"n": 0.53, b"a ": -0.25, b"0a": -0.787, b" .": -0.217, b"0.": -0.62,
    b". ": -0.26, b"A.": 0.661, b"aA": 0.343, b".a": 0.228, b"..": -0.178,
})  # fmt: skip
CLAUDE_4_7 = Tokenizer(1.347, {
    b".0": -1.269, b"a.": -0.219, b"A": 0.525, b"0A": -3.265, b". ": -0.706,
    b"aa": -0.539, b"a ": -0.829, b"n0": 0.92, b"a": 0.442, b"0a": -0.608,
})  # fmt: skip
GEMINI = Tokenizer(0.756, {
    b"0": 0.677, b"n ": 0.743, b"a.": 0.491, b"n": 0.779, b"a ": 0.255, b"A.": 1.36, b"w": 0.049, b".a": 0.342,
})  # fmt: skip
