"""What a user asks to have changed."""

from dataclasses import dataclass
from numbers import Integral

from ...errors import FootprintError
from ...pricing.caching import FIVE_MINUTES, ONE_HOUR

LIFETIMES = {"5m": FIVE_MINUTES, "1h": ONE_HOUR}
_LARGEST = 10**12


@dataclass(frozen=True, slots=True)
class Changes:
    """The options of `footprint whatif`. Raises FootprintError for a value that makes no sense."""

    without: tuple[str, ...] = ()  # patterns for tools or servers
    cap_output: int | None = None  # tokens
    mask_after: int | None = None  # requests
    compact_at: int | None = None  # tokens
    cache_lifetime: str | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        for name in ("cap_output", "mask_after", "compact_at"):
            value = getattr(self, name)
            if value is not None and not _is_count(value):
                raise FootprintError(f"{name.replace('_', '-')}: {value!r} is no whole number from 1 to {_LARGEST:,}")
        if self.cache_lifetime not in (None, *LIFETIMES):
            raise FootprintError(f"cache-lifetime: {self.cache_lifetime!r} is neither 5m nor 1h")
        if self.model is not None and not _is_name(self.model):
            raise FootprintError(f"model: {self.model!r} is no model's name")
        for pattern in self.without:
            if not _is_name(pattern):
                raise FootprintError(f"without: {pattern!r} is no name or pattern")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) <= _LARGEST


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
