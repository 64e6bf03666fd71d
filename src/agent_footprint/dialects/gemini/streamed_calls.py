"""Vertex AI may stream a call as a named part, then nameless ones that each set a value at a JSON path."""

import re
from typing import Any

from ...wire.limits import MAX_NESTING
from ...wire.values import Json, as_object, as_objects, as_text
from .contents import camel

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]""")


def joined(pieces: list[Json]) -> list[Json]:
    """The parts of a reply, with each such call as one part."""
    whole: list[Json] = []
    arguments: Json | None = None  # of the call that is still open
    for piece in pieces:
        call = camel(piece.get("functionCall"))
        if "functionCall" not in piece:
            whole.append(piece)
            continue
        if call.get("name"):
            arguments = {}
            whole.append(piece | {"functionCall": {"id": call.get("id"), "name": call["name"], "args": arguments}})
        if arguments is not None:
            arguments |= as_object(call.get("args"))
            for partial in as_objects(call.get("partialArgs")):
                _apply(arguments, camel(partial))
    return whole


def _apply(arguments: Json, partial: Json) -> None:
    steps = _steps(as_text(partial.get("jsonPath")))
    if not 0 < len(steps) < MAX_NESTING:
        return
    holder: Any = arguments
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if not _make_room(holder, step):
            return
        if following is None:
            holder[step] = _value(partial, holder[step])
        elif holder[step] is None:
            holder[step] = [] if isinstance(following, int) else {}
        holder = holder[step]


def _steps(path: str) -> list[str | int]:
    found = _PATH_STEP.findall(path.removeprefix("$"))
    return [int(index) if index else name or single or double for name, index, single, double in found]


def _make_room(holder: Any, step: str | int) -> bool:
    """False for a step that does not fit what is there. An array's members arrive in order."""
    if isinstance(holder, dict) and isinstance(step, str):
        holder.setdefault(step, None)
        return True
    if not (isinstance(holder, list) and isinstance(step, int)):
        return False
    if step == len(holder):
        holder.append(None)
    return step < len(holder)


def _value(partial: Json, so_far: Any) -> Any:
    if "stringValue" in partial:
        return as_text(so_far) + as_text(partial["stringValue"])
    if "nullValue" in partial:
        return None
    return partial.get("numberValue", partial.get("boolValue", so_far))
