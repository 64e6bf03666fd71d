"""The messages of Chat Completions, and of Ollama's own chat API, as parts."""

from ...model import Part
from ...wire.limits import check_parts
from ...wire.sizes import json_size
from ...wire.values import Json, as_list, as_object, as_objects, as_text, dig
from .. import parts

_MEDIA_KINDS = {"image_url": "image", "document_url": "document", "video_url": "video", "audio_url": "audio"}
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking", "reasoning_details")


def read_message(message: Json) -> list[Part]:
    role, content = as_text(message.get("role")), message.get("content")
    if not role:
        return [parts.other_part(message)]
    if role in ("tool", "function"):
        inner = parts.output_blocks(content, _block) + _images(message)
        name = message.get("name") or message.get("tool_name")
        found = [parts.output_part(role, message.get("tool_call_id"), content, inner, name)]
    else:
        calls = as_objects(message.get("tool_calls"))
        if isinstance(message.get("function_call"), dict):
            calls = [{"function": message["function_call"]}]
        check_parts(len(calls))
        said = parts.blocks(role, content or message.get("refusal") or None, _block)
        found = [*_reasoning(message), *said, *_images(message), *map(_call, calls)]
    return parts.with_cache_mark(parts.message(role, found), message)


def _block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    source = block.get(form)
    details = as_object(source)
    if form in _MEDIA_KINDS:
        return [parts.media_part(_MEDIA_KINDS[form], details.get("url", source), detail=details.get("detail"))]
    if form == "input_audio":
        return [parts.media_part("audio", details.get("data"), f"audio/{details.get('format')}", inline=True)]
    if form == "file":
        data = details.get("file_data")
        return [parts.media_part("document", data or details.get("file_id"), inline=bool(data))]
    if form == "thinking":  # Mistral's holds text blocks, and that of a gateway to Claude a string
        thought = as_text(source) or "".join(as_text(inner.get("text")) for inner in as_objects(source))
        return [parts.reasoning_part(thought, as_text(block.get("signature")), form)]
    if isinstance(text := block.get("text", block.get("refusal")), str):
        return [parts.text_part(role, text)]
    return [parts.other_part(block, form)]


def _images(message: Json) -> list[Part]:
    """Ollama lists them beside the content in base64, and OpenRouter, for a reply, as blocks."""
    found = []
    for image in as_list(message.get("images")):
        media = parts.media_part("image", dig(image, "image_url", "url") or image, inline=isinstance(image, str))
        found.append(media._replace(size=json_size(image)))
        check_parts(len(found))
    return found


def _reasoning(message: Json) -> list[Part]:
    details = as_objects(message.get("reasoning_details"))
    text = as_text(message.get("reasoning_content") or message.get("reasoning") or message.get("thinking"))
    text = text or "\n".join(as_text(detail.get("text") or detail.get("summary")) for detail in details)
    opaque = "".join(as_text(detail.get("data") or detail.get("signature")) for detail in details)
    if not (text or opaque):
        return []
    size = sum(json_size(message[key]) for key in _REASONING_FIELDS if key in message)
    return parts.fit([parts.reasoning_part(text, opaque, "reasoning")], size)


def _call(call: Json) -> Part:
    form = "custom" if call.get("custom") else "function"
    spec = as_object(call.get(form))
    part = parts.call_part(form, call.get("id"), spec.get("name"), spec.get("arguments", spec.get("input")))
    part = parts.with_signature(part, dig(call, "extra_content", "google", "thought_signature"))
    return part._replace(size=json_size(call))
