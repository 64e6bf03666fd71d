"""Reading the files that people write (TOML, JSON)."""

import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import FootprintError

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_FILE_BYTES = 64 << 20
_MAX_PROBLEMS = 5


def read_text(path: Path) -> str:
    """The file's text, from UTF-8, UTF-16 or UTF-32, with every line ending as a line feed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise FootprintError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return _with_line_feeds(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        raise FootprintError(f"{path}: {_undecodable(error)}") from None


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _undecodable(error: UnicodeDecodeError) -> str:
    before = error.object[: error.start].decode(error.encoding).removeprefix("\ufeff")
    lines = _with_line_feeds(before).split("\n")
    return (
        f"line {len(lines)}, column {len(lines[-1]) + 1}: the byte 0x{error.object[error.start]:02X} "
        f"is not valid {error.encoding.upper()}; save the file as UTF-8"
    )


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except ValueError as error:  # a syntax error, or a number with more digits than Python converts
        raise FootprintError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise FootprintError(f"{path}: nested too deeply") from None


def read_json(path: Path, *, comments: bool = False) -> Any:
    """With `comments`, the file may have those and trailing commas, as editors' settings do."""
    import jsonc

    text = read_text(path)
    try:
        return jsonc.loads(text) if comments else json.loads(text)
    except ValueError as error:
        moved = isinstance(error, json.JSONDecodeError) and not text.startswith(error.doc[: error.pos].rstrip())
        note = ", counted without comments and trailing commas" if moved else ""
        raise FootprintError(f"{path}: not valid JSON: {error}{note}") from None
    except RecursionError:
        raise FootprintError(f"{path}: nested too deeply") from None


def validate[M: "BaseModel"](model: type[M], data: Any, path: Path | None) -> M:
    """`data` as `model`, or an error that names each wrong key, and the file if `data` is all of one."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:_MAX_PROBLEMS]:
            if problem["type"] == "extra_forbidden":
                cause = "unknown key"
            elif problem["type"] == "literal_error":  # the value shows what is wrong with `version = "1"`
                cause = f"{problem['msg']}, not {problem['input']!r:.40}"
            else:
                cause = problem["msg"].removeprefix("Value error, ")
            place = ".".join(map(str, problem["loc"]))
            problems.append(f"{place}: {cause}" if place else cause)
        causes = "; ".join(problems)
        raise FootprintError(f"{path}: {causes}" if path else causes) from None
