"""Gemini's contents and tools, as parts. Keys come in camel or snake case."""

import re
from typing import Any

from ...model import Part
from ...wire.sizes import compact
from ...wire.values import Json, as_name, as_object, as_objects, as_text, dig
from .. import parts

_SNAKE = re.compile(r"_([a-z])")


def camel(value: Any) -> Json:
    return {_camel_name(key) if "_" in key else key: item for key, item in as_object(value).items()}


def _camel_name(name: str) -> str:
    return _SNAKE.sub(lambda match: match[1].upper(), name)


def resolution(level: Any) -> str | None:
    """A `mediaResolution` as the detail of media: `low`, `medium`, `high` or `ultra_high`."""
    detail = as_text(dig(level, "level") or level).lower().removeprefix("media_resolution_")
    return None if detail == "unspecified" else as_name(detail)


def definitions(tool: Json) -> list[Part]:
    found = []
    for key, value in camel(tool).items():
        if key == "functionDeclarations":
            for declaration in as_objects(value):
                spec = camel(declaration)
                schema = spec.get("parametersJsonSchema", spec.get("parameters"))
                found.append(parts.definition_part("function", declaration, spec, schema))
        elif value is not None:
            found.append(parts.hosted_definition(key, {key: value}))
    return found


def read_content(content: Json) -> list[Part]:
    if "parts" not in content:
        return [parts.other_part(content)]
    role = as_text(content.get("role")) or "user"
    return parts.message(role, _with_sibling_media(parts.blocks(role, content["parts"], read_part)))


def read_part(role: str, block: Json) -> list[Part]:
    block = {key: value for key, value in camel(block).items() if value is not None}
    return [parts.with_signature(_part(role, block), block.get("thoughtSignature"))]


def _part(role: str, block: Json) -> Part:
    if "functionCall" in block:
        call = as_object(block["functionCall"])
        return parts.call_part("functionCall", call.get("id"), call.get("name"), call.get("args", {}))
    if "functionResponse" in block:
        result = as_object(block["functionResponse"])
        return _output("functionResponse", result, result.get("name"))
    if media := camel(block.get("inlineData") or block.get("fileData")):
        mime, detail = as_text(media.get("mimeType")), resolution(block.get("mediaResolution"))
        kind = next((kind for kind in ("image", "audio", "video") if mime.startswith(kind)), "document")
        return parts.media_part(kind, media.get("data") or media.get("fileUri"), mime, detail, inline="data" in media)
    if block.get("thought"):
        return parts.reasoning_part(as_text(block.get("text")), as_text(block.get("thoughtSignature")), "thought")
    if "text" in block or set(block) == {"thoughtSignature"}:
        return parts.text_part(role, as_text(block.get("text")))
    if "audioTranscription" in block:
        return parts.text_part(role, as_text(dig(block, "audioTranscription", "text")))
    return _hosted_part(block)


def _hosted_part(block: Json) -> Part:
    """The call or the result of a tool that Google runs. Any other part counts as its JSON."""
    if "executableCode" in block:
        code = as_object(block["executableCode"])
        return parts.call_part("executableCode", code.get("id"), "codeExecution", code.get("code"), origin="provider")
    if "codeExecutionResult" in block:
        result = as_object(block["codeExecutionResult"])
        inner = [parts.text_part("tool", as_text(result.get("output")))]
        return parts.output_part("codeExecutionResult", result.get("id"), result, inner, "codeExecution")
    if "toolCall" in block:
        call = camel(block["toolCall"])
        return parts.call_part("toolCall", call.get("id"), _hosted_name(call), call.get("args", {}), origin="provider")
    if "toolResponse" in block:
        result = camel(block["toolResponse"])
        return _output("toolResponse", result, _hosted_name(result))
    return parts.other_part({key: value for key, value in block.items() if key != "thoughtSignature"})


def _hosted_name(spec: Json) -> str:
    """The name of the tool's definition: `GOOGLE_SEARCH_WEB` is a call to `googleSearch`."""
    kind = as_text(spec.get("toolType")).lower().removesuffix("_web").removesuffix("_image")
    return _camel_name(kind)


def _output(form: str, result: Json, name: Any) -> Part:
    value = result.get("response")
    members = list(as_object(value).values())
    # The usual response wraps one string, and the model reads that string unescaped.
    text = members[0] if len(members) == 1 and isinstance(members[0], str) else compact(value)
    inner = [parts.text_part("tool", text), *parts.blocks("tool", result.get("parts"), read_part)]
    return parts.output_part(form, result.get("id"), value, inner, name, is_error="error" in as_object(value))


def _with_sibling_media(found: list[Part]) -> list[Part]:
    """Older models take a result's image beside the response, not within it."""
    kept: list[Part] = []
    for part in found:
        if part.category == "media" and kept and kept[-1].category == "tool_outputs":
            kept[-1] = kept[-1]._replace(nested=(*kept[-1].nested, part))
        else:
            kept.append(part)
    return kept
