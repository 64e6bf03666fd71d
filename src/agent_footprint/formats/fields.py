"""What the schemas of the files that people write have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints
from pydantic_core import to_jsonable_python

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class StrictTable(BaseModel):
    """A TOML table in which an unknown key is an error, since it is most likely a typing mistake."""

    model_config = ConfigDict(extra="forbid")


def toml_as_json(value: Any) -> Any:
    """`value` with what TOML has and JSON has not (dates, inf and nan) as strings."""
    return to_jsonable_python(value, inf_nan_mode="strings")
