"""Anthropic's content blocks and tool definitions, as parts."""

import re

from ...model import PASSING, PROGRAM_CALL, SUMMARY, Content, Part, ToolChange
from ...wire.sizes import digest
from ...wire.values import Json, as_name, as_object, as_objects, as_text, dig
from .. import parts

_NONCE_PREFIX = "x-anthropic-billing-header:"
_ENCRYPTED = re.compile(r'"encrypted_\w+":"[^"\\]*"')
_VIEWED_FILE_KINDS = {"image": "image", "pdf": "document"}


def definitions(tool: Json) -> list[Part]:
    form = as_text(tool.get("type")) or "custom"
    if form == "custom":
        return [parts.definition_part("function", tool, tool, tool.get("input_schema"))]
    if form == "mcp_toolset":
        return _toolset(tool)
    return [parts.hosted_definition(form, tool)]


def system_prompt(value: object) -> list[Part]:
    return [_with_nonce_marked(part) for part in parts.message("system", parts.blocks("system", value, read_block))]


def read_message(message: Json) -> list[Part]:
    if not (role := as_text(message.get("role"))):
        return [parts.other_part(message)]
    found = parts.message(role, parts.blocks(role, message.get("content"), read_block, opens_item=True))
    if message.get("clear_at") == "next_user_message":
        return [part._replace(form=PASSING) if part.category == "instructions" else part for part in found]
    return found


def read_block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    if form in ("text", "connector_text"):
        return [parts.text_part(role, as_text(block.get("text") or block.get(form)))]
    if form in ("thinking", "redacted_thinking"):
        opaque = as_text(block.get("signature") or block.get("data"))
        return [parts.reasoning_part(as_text(block.get("thinking")), opaque, form)]
    if form.endswith("tool_use"):
        return [_call(form, block)]
    if form.endswith("tool_result"):
        return [_output(form, block)]
    if form in ("image", "document", "search_result"):
        return _attachment(role, form, block)
    if form in ("tool_addition", "tool_removal"):
        return _tool_change(form, as_object(block.get("tool")))
    if form == "mcp_tool_listing":
        return parts.listed_tools(block.get("mcp_server_name"), block.get("tools")) or [parts.other_part(block, form)]
    if form == SUMMARY:
        return _summary(role, block)
    if form == "fallback":  # it marks where another model took over, and is shown to neither
        return [parts.opaque_part("", form)]
    return _result_block(role, form, block)


def _result_block(role: str, form: str, block: Json) -> list[Part]:
    """What only the result of a tool holds. Any other block counts as its JSON."""
    if form == "tool_reference":
        name = as_name(block.get("tool_name")) or ""
        return [Part("other", digest(form, name), Content(), form=form, loads=(name,))]
    if form == "tool_search_tool_search_result":
        return parts.blocks(role, block.get("tool_references"), read_block)
    if form == "web_fetch_result":
        return [parts.text_part(role, as_text(block.get("url"))), *parts.blocks(role, block.get("content"), read_block)]
    if form == "advisor_result":
        return [parts.text_part(role, as_text(block.get("text")))]
    if form == "text_editor_code_execution_view_result":
        if kind := _VIEWED_FILE_KINDS.get(as_text(block.get("file_type"))):
            return [parts.media_part(kind, block.get("content"), inline=True)]
        return [parts.text_part(role, as_text(block.get("content")))]
    other = parts.other_part(block, form)
    text = parts.text_of(other)
    if "encrypted_" in text:
        visible = _ENCRYPTED.sub("", text)
        other = other._replace(content=Content(visible, block, opaque_bytes=len(text) - len(visible)))
    return [other]


def _with_nonce_marked(part: Part) -> Part:
    text = parts.text_of(part)
    if text.startswith(_NONCE_PREFIX) and "\n" not in text.strip():
        return part._replace(is_nonce=True, key=digest(_NONCE_PREFIX))
    return part


def _is_from_code(block: Json) -> bool:
    return "caller" in block and dig(block, "caller", "type") not in (None, "direct")


def _call(form: str, block: Json) -> Part:
    call = parts.call_part(form, block.get("id"), block.get("name"), block.get("input"), block.get("server_name"))
    if form != "tool_use":
        call = call._replace(origin="provider")
    return call._replace(form=PROGRAM_CALL, is_hidden=True) if _is_from_code(block) else call


def _output(form: str, block: Json) -> Part:
    content = block.get("content")
    inner = parts.output_blocks(content, read_block)
    is_error = block.get("is_error") is True or as_text(dig(content, "type")).endswith("_error")
    output = parts.output_part(form, block.get("tool_use_id"), content, inner, is_error=is_error)
    return output if "content" in block else output._replace(value_size=0)


def _attachment(role: str, form: str, block: Json) -> list[Part]:
    """An image, a document or a search result, and then the words that label it."""
    source = as_object(block.get("source"))
    if form == "search_result":
        found = parts.blocks(role, block.get("content"), read_block)
    elif source.get("type") == "content":
        found = parts.blocks(role, source.get("content"), read_block)
    elif source.get("type") == "text":
        found = [parts.text_part(role, as_text(source.get("data")), form)]
    else:
        source = source or block  # an MCP server's image has its data in the block itself
        where = source.get("data") or source.get("url") or source.get("file_id")
        found = [parts.media_part(form, where, source.get("media_type"), inline="data" in source)]
    labels = [label for key in ("title", "context", "source") if (label := as_text(block.get(key)))]
    return [*found, parts.text_part(role, "\n".join(labels), form)] if labels else found


def _summary(role: str, block: Json) -> list[Part]:
    """Its signature is not read. The changes to the tools that it carries stay in force."""
    text = as_text(block.get("content"))
    form = SUMMARY if text else "failed_compaction"  # the server reads on past a failed one
    summary = Part("other", digest(form, text), Content(text), form=form)
    return [summary, *parts.blocks(role, block.get("tool_changes"), read_block)]


def _tool_change(form: str, tool: Json) -> list[Part]:
    if "definition" in tool:
        return [part._replace(deferred=False) for part in definitions(as_object(tool["definition"]))]
    server, name = as_name(tool.get("server_name")), as_name(tool.get("name"))
    changes = [ToolChange(form == "tool_addition", server, name)] if server or name else []
    return [parts.tool_change_part(changes)]


def _toolset(toolset: Json) -> list[Part]:
    """A hosted MCP server. Its tools are pinned here, or else listed in a reply, and its settings pick from them."""
    server = as_name(toolset.get("mcp_server_name"))
    default, configs = as_object(toolset.get("default_config")), as_object(toolset.get("configs"))
    header = parts.hosted_definition("mcp_toolset", {key: toolset[key] for key in toolset if key != "tools"})
    if not (pinned := as_objects(toolset.get("tools"))):
        shown = [ToolChange(_is_shown(default), server, None)]
        shown += [ToolChange(_is_shown(default | as_object(configs[name])), server, name) for name in configs]
        return [header._replace(tool_changes=tuple(shown))]
    found = [header._replace(tool_changes=(ToolChange(False, server, None),))]  # a listing would only repeat them
    for tool in pinned:
        config = default | as_object(configs.get(as_text(tool.get("name"))))
        if config.get("enabled") is not False:
            found.append(parts.mcp_definition("function", server, tool)._replace(deferred=not _is_shown(config)))
    return found


def _is_shown(config: Json) -> bool:
    return config.get("enabled") is not False and config.get("defer_loading") is not True
