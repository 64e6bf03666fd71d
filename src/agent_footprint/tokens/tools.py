"""Tool definitions, calls and outputs, as each family renders them."""

import json
from typing import Any

from ..model import Content, Part
from ..wire.sizes import compact
from ..wire.values import as_object, dig, parsed
from .families import Family
from .hosted import hosted_tokens
from .schemas import comment, leaves, properties, spaced_json, typescript

# Measured: the frame of a namespace, and of a member and a nested type in Gemini 2.5's outline.
_NAMESPACE = 10
_OUTLINE_MEMBER = 10
_OUTLINE_NESTED = 40


def definition_tokens(part: Part, content: Content, family: Family) -> int:
    count, name, schema = family.tokenizer.count, part.name or "", content.schema
    if schema is None and not content.text and part.origin == "provider":
        return _hosted_tokens(part, content, family)
    if part.name is None and schema is None:
        return count(comment(content.text)) + 2 * count(part.namespace or "") + _NAMESPACE
    if family.style == "typescript":
        # Measured: a function with parameters is one token shorter than its declaration.
        tokens = count(typescript(name, content.text, schema)) - (1 if properties(schema) else 0)
        grammar = comment(dig(content.value, "format", "definition"))
        return tokens + family.grammar + count(grammar) if grammar else tokens
    if family.style == "json":
        rendered = {"description": content.text, "name": name, "parameters": schema}
        return family.definition + count(json.dumps(rendered, ensure_ascii=family.escapes_definitions))
    return family.definition + count(name) + count(content.text) + _gemini_schema_tokens(content, family)


def _hosted_tokens(part: Part, content: Content, family: Family) -> int:
    if not family.hosted:
        return 0  # Gemini's usage leaves its hosted tools out
    known = hosted_tokens(part.form, content.value, family.hosted)
    return family.tokenizer.count(compact(content.value)) if known is None else known


def _gemini_schema_tokens(content: Content, family: Family) -> int:
    count, schema = family.tokenizer.count, content.schema
    if not properties(schema):
        return 0
    if family.style == "gemini":
        return count(spaced_json({key: schema[key] for key in schema if key in ("properties", "required", "type")}))
    total = 0
    pending = [schema, *as_object(schema.get("$defs")).values()]
    while pending:
        parent = pending.pop()
        members = properties(parent)
        if family.style == "outline" and members:
            total += _OUTLINE_MEMBER * len(members) + (_OUTLINE_NESTED if parent is not schema else 0)
        for name, member in members.items():
            notes = [as_object(member).get(key) for key in ("description", "enum")]
            total += count(name) + sum(map(count, leaves([note for note in notes if note])))
            pending += [member, as_object(member).get("items")]
    return total


def call_tokens(part: Part, content: Content, family: Family) -> int:
    count = family.tokenizer.count
    name = count(part.name or "")
    arguments = None if family.style == "typescript" else _arguments(content)
    if arguments is None:
        body = count(content.text)
    elif family.style == "json":
        # Claude reads a string argument as it is, without JSON's escapes.
        shown = (value if isinstance(value, str) else spaced_json(value) for value in arguments.values())
        body = sum(map(count, arguments)) + sum(map(count, shown)) + family.argument * len(arguments)
    else:
        body = _struct_tokens(arguments, family)
    # Outside Claude the output names its tool too; only the call is sure to know the name.
    names = name if family.style == "json" else 2 * name
    return family.call + names + count(part.namespace or "") + body


def output_tokens(part: Part, content: Content, family: Family) -> int:
    if family.style not in ("typescript", "json") and isinstance(content.value, dict) and not part.nested:
        return family.output + _struct_tokens(content.value, family)
    return family.output + family.tokenizer.count(content.text)


def _struct_tokens(value: dict[str, Any], family: Family) -> int:
    pieces = list(leaves(value))
    return sum(map(family.tokenizer.count, pieces)) + family.argument * len(pieces) // 2


def _arguments(content: Content) -> dict[str, Any] | None:
    arguments = content.value if isinstance(content.value, dict) else parsed(content.text)
    return arguments if isinstance(arguments, dict) else None
