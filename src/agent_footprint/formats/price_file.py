"""The file in which users override prices and context windows."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..userfiles import read_toml, validate
from .fields import StrictTable

Price = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class PriceOverride(StrictTable):
    """Prices are USD per million tokens."""

    input: Price | None = None
    cache_read: Price | None = None
    cache_write: Price | None = None
    cache_write_1h: Price | None = None
    output: Price | None = None
    context_window: Annotated[int, Field(gt=0, strict=True)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_whole_name(cls, data: object) -> object:
        if isinstance(data, dict) and any(isinstance(value, dict) for value in data.values()):
            raise ValueError('a model name with a dot needs quotes, as in [models."gpt-5.4"]')
        return data

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.input is None) != (self.output is None):
            raise ValueError("give both `input` and `output`, or neither")
        return self

    def prices(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True, exclude={"context_window"})


class PriceFile(StrictTable):
    """The whole file: overrides by model name or pattern."""

    version: Literal[1] = 1
    models: dict[str, PriceOverride] = Field(min_length=1)


def read_overrides(path: Path) -> dict[str, PriceOverride]:
    """Overrides by model name or pattern, in lower case and in the file's order."""
    models = validate(PriceFile, read_toml(path), path).models
    return {pattern.strip().lower(): override for pattern, override in models.items()}
