"""Reading the files that people write (TOML, JSON), however their editor saved them."""

import codecs
import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import FootprintError

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_FILE_BYTES = 64 << 20

# UTF-32 first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, or else from the Windows code page."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252" if encoding == "utf-8" else encoding, "replace")
    return text.lstrip("\ufeff").rstrip("\x1a\0")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise FootprintError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return decode_text(data).replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except ValueError as error:
        raise FootprintError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise FootprintError(f"{path}: nested too deeply") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except ValueError as error:
        raise FootprintError(f"{path}: not valid JSON: {error}") from None
    except RecursionError:
        raise FootprintError(f"{path}: nested too deeply") from None


def validate[M: "BaseModel"](model: type[M], data: Any, path: Path) -> M:
    """`data` as `model`, or an error that names each wrong key."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()[:5]
        ]
        raise FootprintError(f"{path}: {'; '.join(problems)}") from None
