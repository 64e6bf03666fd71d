import datetime
import enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agent_footprint.harness.endpoint.schemas import example


class Colour(enum.Enum):
    RED = "red"


class Node(BaseModel):
    parent: "Node | None"
    children: list["Node"]


class Everything(BaseModel):
    kind: Literal["only"]
    colour: Colour
    short: str = Field(max_length=3)
    long: str = Field(min_length=20)
    large: int = Field(gt=10)
    negative: int = Field(le=-5)
    share: float = Field(gt=0, lt=1)
    pair: tuple[int, bool]
    some: list[Colour] = Field(min_length=2)
    day: datetime.date


@pytest.mark.parametrize("model", [Node, Everything])
def test_the_example_fits(model):
    assert isinstance(model.model_validate(example(model.model_json_schema())), model)


def test_geminis_upper_case_types():
    assert example({"type": "OBJECT", "properties": {"score": {"type": "INTEGER"}}}) == {"score": 1}


def test_a_schema_that_multiplies_itself_gives_a_small_value():
    assert len(str(example({"type": "array", "minItems": 10**9, "items": {"$ref": "#"}}))) < 200_000
