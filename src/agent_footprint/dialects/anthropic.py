"""Anthropic's Messages API, also as Bedrock and Vertex AI serve it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from ..model import Content, Part, Reply, Request, Usage
from ..wire.events import Events, parse
from ..wire.limits import Unreadable
from ..wire.sizes import digest, utf8
from ..wire.values import Json, as_count, as_name, as_object, as_objects, as_text, total
from . import parts
from .base import Dialect, error_text

_MODEL_IN_PATH = re.compile(r"/models?/([^/]+?)(?::(?:stream)?rawPredict|/invoke[\w-]*)$", re.IGNORECASE)
_OWN_BLOCKS = ("tool_use", "tool_result", "redacted_thinking", "image", "document")
_NONCE_PREFIX = "x-anthropic-billing-header:"
_ENCRYPTED = re.compile(r'"encrypted_\w+":"[^"\\]*"')
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json", "content")


class Anthropic(Dialect):
    name = "anthropic"
    path = re.compile(r"/v1/messages$|/anthropic/models/[^/]+$|anthropic\.[^/]+/invoke[\w-]*$")
    history_field = "messages"
    instruction_fields = ("system",)

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        # Bedrock's Converse API has `messages` and `system` too, in another format.
        if b'"choices"' in reply_start or "inferenceConfig" in fields or "toolConfig" in fields:
            return False
        return (
            "anthropic-version" in headers
            or "anthropic_version" in fields
            or ("system" in fields and "model" in fields)
            or bool(re.search(rb'"type":\s*"message(?:_start)?"', reply_start) and "model" in fields)
            or any("input_schema" in tool for tool in as_objects(fields.get("tools")))
            or any(block.get("type") in _OWN_BLOCKS for item in items for block in as_objects(item.get("content")))
        )

    def definitions(self, tool: Json) -> list[Part]:
        form = as_text(tool.get("type")) or "custom"
        if form != "custom":
            return [parts.hosted_definition(form, tool)]
        return [parts.definition_part("function", tool, tool, tool.get("input_schema"))]

    def instructions(self, value: Any) -> list[Part]:
        found = parts.message("system", parts.blocks("system", value, _block))
        for part in found:
            if part.content and part.content.text.startswith(_NONCE_PREFIX) and "\n" not in part.content.text.strip():
                part.nonce, part.key = part.content.text, digest(_NONCE_PREFIX)
        return found

    def item(self, item: Json) -> list[Part]:
        if not (role := as_text(item.get("role"))):
            return [parts.other_part(item)]
        return parts.message(role, parts.blocks(role, item.get("content"), _block))

    def describe(self, request: Request, path: str) -> None:
        super().describe(request, path)
        if not request.model and (match := _MODEL_IN_PATH.search(path)):
            request.model = as_name(unquote(match[1]))
        if request.settings.get("max_tokens") == 0:
            request.kind = "warmup"

    def reply(self, events: Events) -> Reply:
        message, finished = _assemble(events) if events.streamed else (events.last(), True)
        reply = Reply(as_name(message.get("id")), as_name(message.get("model")), finished=finished)
        reply.parts = [part for block in as_objects(message.get("content")) for part in _block("assistant", block)]
        reply.error = error_text(message.get("error"))
        diagnosis = as_object(message.get("diagnostics")).get("cache_miss_reason")
        reply.cache_miss_reason = as_name(diagnosis) or as_name(as_object(diagnosis).get("type"))
        if usage := as_object(message.get("usage")):
            _add_usage(reply, usage)
        return reply


def _block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    if form == "text":
        return [parts.text_part(role, as_text(block.get("text")))]
    if form in ("thinking", "redacted_thinking"):
        opaque = as_text(block.get("signature") or block.get("data"))
        return [parts.reasoning_part(as_text(block.get("thinking")), opaque, form)]
    if form in ("image", "document"):
        return _source(role, form, as_object(block.get("source")))
    if form.endswith("tool_use"):
        call = parts.call_part(form, block.get("id"), block.get("name"), block.get("input"), block.get("server_name"))
        call.origin = None if form == "tool_use" else "provider"
        return [call]
    if form.endswith("tool_result"):
        return [_output(form, block)]
    if form in ("tool_reference", "tool_addition"):
        name = as_name(block.get("tool_name") or as_object(block.get("tool")).get("name")) or ""
        return [Part("other", Content(), digest(form, name), form=form, loads=(name,))]
    if form == "tool_search_tool_search_result":
        return [part for found in as_objects(block.get("tool_references")) for part in _block(role, found)]
    other = parts.other_part(block, form)
    if other.content and "encrypted_" in other.content.text:
        visible = _ENCRYPTED.sub("", other.content.text)
        other.content = Content(visible, block, opaque_bytes=len(other.content.text) - len(visible))
    return [other]


def _source(role: str, kind: str, source: Json) -> list[Part]:
    if source.get("type") == "text":
        return [parts.text_part(role, as_text(source.get("data")), kind)]
    if source.get("type") == "content":
        return parts.blocks(role, source.get("content"), _block)
    where = source.get("data") or source.get("url") or source.get("file_id")
    return [parts.media_part(kind, where, source.get("media_type"), inline="data" in source)]


def _output(form: str, block: Json) -> Part:
    content = block.get("content")
    inner = parts.blocks("tool", content, _block)
    output = parts.output_part(form, block.get("tool_use_id"), content, inner)
    output.is_error = block.get("is_error") is True
    if "content" not in block:
        output.value_size = 0
    return output


def _assemble(events: Events) -> tuple[Json, bool]:
    """The message that a stream spells out, and whether the stream ended."""
    message: Json = {}
    usage: Json = {}
    blocks: dict[int | None, tuple[Json, dict[str, list[str]]]] = {}
    finished = output_counted = False
    for event in events:
        kind, delta, index = event.get("type"), as_object(event.get("delta")), as_count(event.get("index"))
        if kind == "content_block_delta" and index in blocks:
            for name in _DELTA_FIELDS:
                if name in delta:
                    blocks[index][1].setdefault(name, []).append(as_text(delta[name]))
        elif kind == "content_block_start":
            blocks[index] = (as_object(event.get("content_block")), {})
        elif kind in ("message_start", "message_delta"):
            news = as_object(event.get("message")) or {**delta, "usage": event.get("usage")}
            message |= news
            usage |= {name: value for name, value in as_object(news.get("usage")).items() if value is not None}
            output_counted = kind == "message_delta"
        elif kind in ("message_stop", "error"):
            message["error"], finished = event.get("error"), True
    if not output_counted:  # the figure in `message_start` only holds its place
        usage.pop("output_tokens", None)
    content = [_completed(block, pieces) for block, pieces in blocks.values()]
    return {**message, "content": content, "usage": usage}, finished


def _completed(block: Json, pieces: dict[str, list[str]]) -> Json:
    block = block | {name: as_text(block.get(name)) + "".join(texts) for name, texts in pieces.items()}
    if arguments := as_text(block.pop("partial_json", "")):
        try:
            block["input"] = parse(utf8(arguments))
        except Unreadable:
            block["input"] = arguments
    return block


def _usage(usage: Json) -> Usage:
    fresh, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
    read, written = as_count(usage.get("cache_read_input_tokens")), as_count(usage.get("cache_creation_input_tokens"))
    # Some gateways keep these names but count cached tokens within `input_tokens`; only their total shows it.
    inclusive = "total_tokens" in usage and usage["total_tokens"] == total(fresh, output)
    inclusive = inclusive and (fresh or 0) >= (total(read, written) or 0)
    return Usage(
        input_tokens=fresh if inclusive or fresh is None else total(fresh, read, written),
        cached_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=as_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
        output_tokens=output,
        reasoning_tokens=as_count(as_object(usage.get("output_tokens_details")).get("thinking_tokens")),
        model=as_name(usage.get("model")),
        web_searches=as_count(as_object(usage.get("server_tool_use")).get("web_search_requests")) or None,
    )


def _add_usage(reply: Reply, usage: Json) -> None:
    reply.usage = _usage(usage)
    iterations = as_objects(usage.get("iterations"))
    if len(iterations) > 1:
        first, *rest = map(_usage, iterations)
        reply.passes = (replace(first, web_searches=reply.usage.web_searches), *rest)
        reply.context_tokens = first.input_tokens
    elif not (reply.usage.web_searches or any(part.origin == "provider" for part in reply.parts)):
        reply.context_tokens = reply.usage.input_tokens
