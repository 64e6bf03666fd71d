"""The smallest plausible value that fits a JSON schema, or Gemini's variant of one."""

import math
from typing import Any, cast

from ...wire.values import dig

_MAX_DEPTH = 12
_MAX_REPEATS = 1000
_MAX_VALUES = 10_000
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "email": "scripted@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example(schema: Any) -> Any:
    try:
        return _Example(schema).of(schema, 0)
    except (TypeError, ValueError, AttributeError, LookupError, OverflowError):
        # Any keyword may hold any JSON value. The request still gets an answer, and no error is reported.
        return {}


class _Example:
    """Builds one value, within limits that a recursive or enormous schema cannot pass."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._values = 0

    def of(self, schema: Any, depth: int) -> Any:
        self._values += 1
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or self._values > _MAX_VALUES:
            return None
        if "$ref" in schema:
            return self.of(dig(self._root, *schema["$ref"].split("/")[1:]), depth + 1)
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return schema["enum"][0]
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            # Null is what ends a recursive schema.
            if depth > _MAX_DEPTH // 2 and {"type": "null"} in options:
                return None
            return self.of(options[0], depth + 1)
        return self._of_type(schema, depth)

    def _of_type(self, schema: dict[str, Any], depth: int) -> Any:
        kind = schema.get("type", "object")
        match (kind[0] if isinstance(kind, list) else kind).lower():
            case "object":
                return {name: self.of(part, depth + 1) for name, part in schema.get("properties", {}).items()}
            case "array":
                count = min(int(schema.get("minItems", 0)), _MAX_REPEATS)
                items = schema.get("prefixItems") or [schema.get("items")] * count
                return [self.of(item, depth + 1) for item in items]
            case "string":
                text = _FORMATS.get(schema.get("format", ""), "Scripted")
                text = text.ljust(min(int(schema.get("minLength", 0)), _MAX_REPEATS), ".")
                return text[: int(schema.get("maxLength", len(text)))]
            case "integer":
                return math.ceil(_number(schema))
            case "number":
                return _number(schema)
            case "boolean":
                return False
        return None


def _number(schema: dict[str, Any]) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    candidates = (1, schema.get("minimum"), schema.get("maximum"), low + 1, high - 1)
    excluded = (None, schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
    for candidate in candidates:
        if candidate not in excluded and low <= candidate <= high:
            return cast(float, candidate)
    return cast(float, (low + high) / 2)
