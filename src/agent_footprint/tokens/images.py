"""Each provider's published rule for the tokens of an image."""

from dataclasses import dataclass
from math import ceil, floor, sqrt


@dataclass(slots=True, frozen=True)
class Tiles:
    """OpenAI's older rule: fit in 2048 px, bring the short side down to 768 px, and count 512 px tiles."""

    base: int
    per_tile: int

    def tokens(self, width: int, height: int, detail: str | None) -> int:
        if detail == "low":
            return self.base
        scale = min(1, 2048 / max(width, height), 768 / min(width, height))
        return self.base + self.per_tile * _cells(width * scale, 512) * _cells(height * scale, 512)


@dataclass(slots=True, frozen=True)
class Patches:
    """Square patches, after shrinking the image to a longest edge and a budget of patches."""

    side: int
    edge: int
    budget: int
    multiplier: float = 1
    full_size: tuple[str | None, ...] = ()  # the `detail` values that lift the limits

    def tokens(self, width: int, height: int, detail: str | None) -> int:
        edge, budget = (6000, 10_000) if detail in self.full_size else (self.edge, self.budget)
        scale = min(1, (512 if detail == "low" else edge) / max(width, height))
        across, down = width * scale / self.side, height * scale / self.side
        if _cells(across) * _cells(down) > budget:
            shrink = min(1, sqrt(budget / (across * down)))
            across, down = across * shrink, down * shrink
            shrink = min(max(floor(across), 1) / across, max(floor(down), 1) / down)
            across, down = across * shrink, down * shrink
        return _cells(min(_cells(across) * _cells(down), budget) * self.multiplier)


@dataclass(slots=True, frozen=True)
class Flat:
    """Gemini scales every image to one budget."""

    default: int
    by_resolution: dict[str, int]

    def tokens(self, width: int, height: int, detail: str | None) -> int:
        return self.by_resolution.get(detail or "", self.default)


ImageRule = Tiles | Patches | Flat


def _cells(length: float, cell: int = 1) -> int:
    # Rounding first keeps 1024.0000001 from opening another cell.
    return max(1, ceil(round(length / cell, 6)))
