"""The forms in which providers show a JSON schema or value to their models."""

import json
from collections.abc import Iterator
from typing import Any

from ..wire.sizes import compact
from ..wire.values import as_list, as_object, dig

_MAX_DEPTH = 32
_PRIMITIVES = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean", "null": "null"}


def spaced_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def leaves(value: Any) -> Iterator[str]:
    """The keys and scalar values of a JSON value, without its punctuation and escapes."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield from value
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
        else:
            yield value if isinstance(value, str) else compact(value)


def properties(schema: Any) -> dict[str, Any]:
    return as_object(as_object(schema).get("properties"))


def comment(text: Any) -> str:
    lines = map(str.strip, text.split("\n")) if isinstance(text, str) else ()
    return "".join(f"// {line}\n" for line in lines if line)


def typescript(name: str, description: str, schema: Any) -> str:
    """A function as OpenAI's models see it, as a TypeScript declaration."""
    if not properties(schema):
        return f"{comment(description)}type {name} = () => any;\n\n"
    return f"{comment(description)}type {name} = (_: {_TypeScript(schema).object(schema, 0)}) => any;\n\n"


class _TypeScript:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        # References are written out in place, and a few that point at each other could go on for ever.
        self._references_left = 64
        self._open: set[str] = set()

    def object(self, schema: dict[str, Any], depth: int) -> str:
        required = {name for name in as_list(schema.get("required")) if isinstance(name, str)}
        lines = [self._member(name, member, name in required, depth) for name, member in properties(schema).items()]
        lead = comment(schema.get("description")) if depth == 0 else ""
        return f"{lead}{{\n{''.join(lines)}}}"

    def _member(self, name: str, schema: Any, required: bool, depth: int) -> str:
        schema = as_object(schema)
        default = f" // default: {next(leaves(schema['default']), '')}" if "default" in schema else ""
        notes = comment(schema.get("title")) + comment(schema.get("description"))
        return f"{notes}{name}{'' if required else '?'}: {self._type(schema, depth + 1)},{default}\n"

    def _type(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return "any"
        if isinstance(reference := schema.get("$ref"), str):
            return self._referenced(reference, depth)
        if isinstance(values := schema.get("enum"), list):
            return " | ".join(map(spaced_json, values))
        if "const" in schema:
            return spaced_json(schema["const"])
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
            return " | ".join(self._type(choice, depth + 1) for choice in choices)
        kinds = schema.get("type")
        names = dict.fromkeys(map(str, kinds if isinstance(kinds, list) else [kinds]))
        return " | ".join(self._named(name, schema, depth) for name in names)

    def _named(self, kind: str, schema: dict[str, Any], depth: int) -> str:
        if kind == "array":
            return f"{self._type(schema.get('items'), depth + 1)}[]"
        if kind == "object":
            return self.object(schema, depth) if properties(schema) else "object"
        return _PRIMITIVES.get(kind, "any")

    def _referenced(self, reference: str, depth: int) -> str:
        if reference in self._open or not self._references_left:
            return "any"
        target = dig(self._root, *reference.split("/")[1:])
        self._references_left -= 1
        self._open.add(reference)
        rendered = self._type(target, depth + 1)
        self._open.remove(reference)
        return rendered
