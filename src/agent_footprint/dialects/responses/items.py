"""The items, content blocks and tool definitions of the Responses API, as parts."""

from typing import Any

from ...model import PROGRAM_CALL, REFERENCE, Content, Part, ToolChange
from ...wire.sizes import digest
from ...wire.values import Json, as_name, as_object, as_objects, as_text, dig
from .. import parts

_DEFAULT_NAMESPACE = "functions"
# Who runs each kind of call, unless its `execution` says otherwise.
_CLIENT_CALLS = frozenset(
    ("function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call", "computer_call")
)
_HOSTED_CALLS = frozenset(
    (
        "tool_search_call",
        "web_search_call",
        "file_search_call",
        "code_interpreter_call",
        "image_generation_call",
        "mcp_call",
        "clock_call",
        "video_metadata_call",
        "video_read_call",
        "multi_agent_call",
        "program",
    )
)
_ARGUMENT_KEYS = ("arguments", "input", "action", "actions", "operation", "code", "queries")
_HOSTED_RESULT_KEYS = ("output", "outputs", "results", "error")
_NOTICES = {"current_time_reminder": "current_time", "reasoning_deadline": "deadline"}


def definitions(tool: Json, namespace: str | None = None) -> list[Part]:
    form = as_text(tool.get("type"))
    if form == "namespace":
        name = _namespace(tool.get("name"))
        header = parts.definition_part(form, {**tool, "tools": []}, tool, None, name)._replace(name=None)
        return [header, *(part for inner in as_objects(tool.get("tools")) for part in definitions(inner, name))]
    if form in ("function", "custom"):
        return [parts.definition_part(form, tool, tool, tool.get("parameters"), namespace)]
    hosted = parts.hosted_definition(form, tool)
    if form == "mcp" and hosted.deferred:  # a search returns the definitions that the model then reads
        hosted = hosted._replace(tool_changes=(ToolChange(False, as_name(tool.get("server_label")), None),))
    return [hosted]


def read_item(item: Json) -> list[Part]:
    form = as_text(item.get("type")) or ("message" if "role" in item else "")
    if form in ("message", "agent_message"):
        role = as_text(item.get("role")) or "user"
        return parts.message(role, parts.blocks(role, item.get("content"), read_block, opens_item=True))
    if form in _CLIENT_CALLS or form in _HOSTED_CALLS:
        return _call(form, item)
    if form.endswith("_call_output") or form == "program_output":
        return [_output(form, item.get("call_id") or item.get("id"), item.get("output", item.get("result")))]
    if form == "reasoning":
        texts = [as_text(block.get("text")) for key in ("summary", "content") for block in as_objects(item.get(key))]
        return [parts.reasoning_part("\n".join(texts), as_text(item.get("encrypted_content")), form)]
    if form == REFERENCE or (not form and "id" in item):
        item_id = as_name(item.get("id"))
        return [Part("other", digest(REFERENCE, item_id), Content(value=item), form=REFERENCE, item_id=item_id)]
    if form in _NOTICES:
        return parts.message("developer", [parts.text_part("developer", str(item.get(_NOTICES[form])), form)])
    if "encrypted_content" in item:
        return [parts.opaque_part(as_text(item["encrypted_content"]), form)]
    if form == "compaction_trigger":
        return [parts.opaque_part("", form)._replace(implies="compaction")]
    return _tools_in(form, item) or [parts.other_part(item, form)]


def read_block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    if isinstance(text := block.get("text", block.get("refusal", block.get("logs"))), str):
        return [parts.text_part(role, text, form)]
    if form in ("input_image", "computer_screenshot", "image"):
        source = block.get("image_url") or block.get("file_id") or block.get("url")
        return [parts.media_part("image", source, detail=block.get("detail"))]
    if form == "input_file":
        source = block.get("file_data") or block.get("file_url") or block.get("file_id")
        return [parts.media_part("document", source, detail=block.get("detail"), inline=bool(block.get("file_data")))]
    if form == "input_audio":
        data = dig(block, form, "data")
        return [parts.media_part("audio", data or block.get("audio_url") or block.get("file_id"), inline=bool(data))]
    if form == "input_video":
        return [parts.media_part("video", block.get("video_url") or block.get("file_id"))]
    if not form and ("frames" in block or "audio" in block):  # what reading a video returns
        frames = [parts.media_part("image", frame.get("image_url")) for frame in as_objects(block.get("frames"))]
        sound = as_object(block.get("audio"))
        return [*frames, parts.media_part("audio", sound.get("audio_url"))] if sound else frames
    if "encrypted_content" in block:
        return [parts.opaque_part(as_text(block["encrypted_content"]), form)]
    return [parts.other_part(block, form)]


def _namespace(name: Any) -> str | None:
    return None if name == _DEFAULT_NAMESPACE else as_name(name)


def _output(form: str, call_id: Any, value: Any) -> Part:
    inner = parts.output_blocks(value, read_block)
    return parts.output_part(form, call_id, value, inner).changed(opens_message=True)


def _call(form: str, item: Json) -> list[Part]:
    call_id = item.get("call_id") or (None if form == "tool_search_call" else item.get("id"))
    arguments = next((item[key] for key in _ARGUMENT_KEYS if key in item), None)
    namespace = _namespace(item.get("namespace") or item.get("server_label"))
    call = parts.call_part(form, call_id, item.get("name") or form.removesuffix("_call"), arguments, namespace)
    if "caller" in item and dig(item, "caller", "type") == "program":
        call = call._replace(form=PROGRAM_CALL, is_hidden=True)
    if form in _CLIENT_CALLS or item.get("execution") == "client":
        return [call.changed(opens_message=True)]
    # A hosted tool's result mostly travels inside its call.
    results = [
        _output(form, call_id, item[key])._replace(is_error=key == "error")
        for key in _HOSTED_RESULT_KEYS
        if item.get(key)
    ]
    if form == "image_generation_call" and item.get("result"):
        # Measured: a generated image adds far fewer tokens than the same one from a user.
        generated = parts.media_part("image", item["result"], detail="low", inline=True)
        image = parts.fit([generated], len(as_text(item["result"])))
        results.append(parts.output_part(form, call_id, item["result"], image))
    call = call._replace(opens_message=True, origin="provider")
    return [call, *(part for result in results for part in parts.fit([result], result.value_size))]


def _tools_in(form: str, item: Json) -> list[Part]:
    """The parts of an item that brings tools, or takes them away."""
    tools = item.get("tools")
    if form == "additional_tools":
        return _loaded(as_objects(tools))
    if form == "tool_search_output":
        return [parts.output_part(form, item.get("call_id"), tools, _loaded(as_objects(tools)), "tool_search")]
    if form == "mcp_list_tools":
        return parts.listed_tools(item.get("server_label"), tools)
    if form == "configuration_update":
        return _configuration(form, item)
    return []


def _loaded(tools: list[Json]) -> list[Part]:
    return [part._replace(deferred=False) for tool in tools for part in definitions(tool)]


def _configuration(form: str, item: Json) -> list[Part]:
    update = as_object(item.get("tools"))
    entries = as_objects(update.get("replace")) + as_objects(update.get("add"))
    changes = [ToolChange(False, None, None)] if isinstance(update.get("replace"), list) else []
    changes += [_change(False, reference) for reference in as_objects(update.get("remove"))]
    changes += [_change(True, as_object(entry["reference"])) for entry in entries if "reference" in entry]
    found = [parts.tool_change_part(changes)] if changes else []
    if settings := {key: item[key] for key in ("reasoning", "text") if item.get(key)}:
        found.append(parts.other_part(settings, form))
    return found + _loaded([as_object(entry["definition"]) for entry in entries if "definition" in entry])


def _change(offers: bool, reference: Json) -> ToolChange:
    form, name = as_text(reference.get("type")), as_name(reference.get("name"))
    if form == "namespace":
        return ToolChange(offers, name or form, None)
    if form == "mcp":
        return ToolChange(offers, as_name(reference.get("server_label")) or form, name)
    return ToolChange(offers, _namespace(reference.get("namespace")), name or form)
