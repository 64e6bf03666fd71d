"""Anthropic's Messages API, also as Bedrock and Vertex AI serve it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from ..model import SUMMARY, Content, Options, Origin, Part, Reply, Request, Usage
from ..wire.events import Events, parse
from ..wire.limits import Unreadable, check_parts
from ..wire.sizes import digest, utf8
from ..wire.values import Json, as_count, as_list, as_name, as_object, as_objects, as_text, dig, total
from . import parts
from .base import Dialect, error_text

_MODEL_IN_PATH = re.compile(r"/models?/([^/]+?)(?::(?:stream)?rawPredict|/invoke[\w-]*)$", re.IGNORECASE)
_OWN_BLOCKS = ("tool_use", "tool_result", "redacted_thinking", "image", "document")
_NONCE_PREFIX = "x-anthropic-billing-header:"
_ENCRYPTED = re.compile(r'"encrypted_\w+":"[^"\\]*"')
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json", "content")
# Docs: the default trigger for compaction on the server.
_DEFAULT_COMPACTION_TOKENS = 150_000


class Anthropic(Dialect):
    """The Messages API."""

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
        return [_with_nonce_marked(part) for part in parts.message("system", parts.blocks("system", value, _block))]

    def item(self, item: Json) -> list[Part]:
        if not (role := as_text(item.get("role"))):
            return [parts.other_part(item)]
        return parts.message(role, parts.blocks(role, item.get("content"), _block))

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        if not request.model and (match := _MODEL_IN_PATH.search(path)):
            request.model = as_name(unquote(match[1]))
        if settings.get("max_tokens") == 0:
            request.kind = "warmup"
        elif as_object(settings.get("compaction")):
            request.kind = "compaction"
        thread = as_object(settings.get("thread"))
        request.is_kept = bool(thread)
        if thread.get("type") == "continue":
            request.continues, request.inherits_preamble = as_name(thread.get("previous_message_id")), True
        request.options = _with_edits(request.options, as_objects(dig(settings, "context_management", "edits")))

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "output_config", "format", "schema") or dig(settings, "output_format", "schema")

    def reply(self, events: Events) -> Reply:
        message, finished = _assemble(events) if events.streamed else (events.last(), True)
        reply = Reply(as_name(message.get("id")), as_name(message.get("model")), finished=finished)
        blocks = as_objects(message.get("content"))
        check_parts(len(blocks))
        reply.parts = [part for block in blocks for part in _block("assistant", block)]
        if reply.parts:  # as the next request's history will hold it
            reply.parts = parts.message("assistant", reply.parts)
        reply.error = error_text(message.get("error"))
        for edit in as_objects(dig(message, "context_management", "applied_edits")):
            reply.cleared_outputs += as_count(edit.get("cleared_tool_uses")) or 0
            reply.cleared_reasoning_turns += as_count(edit.get("cleared_thinking_turns")) or 0
        diagnosis = as_object(message.get("diagnostics")).get("cache_miss_reason")
        reply.cache_miss_reason = as_name(diagnosis) or as_name(as_object(diagnosis).get("type"))
        if usage := as_object(message.get("usage")):
            self.add_usage(reply, usage)
        return reply

    def usage(self, usage: Json) -> Usage:
        return _usage(usage)

    def add_usage(self, reply: Reply, usage: Json) -> None:
        super().add_usage(reply, usage)
        _add_iterations(reply, _usage(usage), as_objects(usage.get("iterations")))


def _with_nonce_marked(part: Part) -> Part:
    text = parts.text_of(part)
    if text.startswith(_NONCE_PREFIX) and "\n" not in text.strip():
        return part._replace(is_nonce=True, key=digest(_NONCE_PREFIX))
    return part


def _with_edits(options: Options, edits: list[Json]) -> Options:
    """Adds what `context_management` asks the server to do to the history."""
    options = options._replace(reads_from_summary=True, keeps_reasoning=options.keeps_reasoning or bool(edits))
    for edit in edits:
        kind = as_text(edit.get("type"))
        if kind.startswith("compact"):
            trigger = as_count(dig(edit, "trigger", "value"))
            options = options._replace(compact_at=trigger or _DEFAULT_COMPACTION_TOKENS)
        elif kind.startswith("clear_tool_uses"):
            inputs = edit.get("clear_tool_inputs")
            options = options._replace(
                spared_tools=tuple(map(as_text, as_list(edit.get("exclude_tools")))),
                clears_arguments=inputs is True or tuple(map(as_text, as_list(inputs))),
            )
    return options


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
        origin: Origin | None = None if form == "tool_use" else "provider"
        name, server = block.get("name"), block.get("server_name")
        return [parts.call_part(form, block.get("id"), name, block.get("input"), server, origin=origin)]
    if form.endswith("tool_result"):
        return [_output(form, block)]
    if form in ("tool_reference", "tool_addition"):
        name = as_name(block.get("tool_name") or as_object(block.get("tool")).get("name")) or ""
        return [Part("other", digest(form, name), Content(), form=form, loads=(name,))]
    if form == "tool_search_tool_search_result":
        return [part for found in as_objects(block.get("tool_references")) for part in _block(role, found)]
    if form == SUMMARY and not block.get("content"):
        form = "failed_compaction"  # the server reads on past it
    other = parts.other_part(block, form)
    text = parts.text_of(other)
    if "encrypted_" in text:
        visible = _ENCRYPTED.sub("", text)
        other = other._replace(content=Content(visible, block, opaque_bytes=len(text) - len(visible)))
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
    output = parts.output_part(form, block.get("tool_use_id"), content, inner, is_error=block.get("is_error") is True)
    return output if "content" in block else output._replace(value_size=0)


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
            if "context_management" in event:
                message["context_management"] = event["context_management"]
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


def _add_iterations(reply: Reply, overall: Usage, iterations: list[Json]) -> None:
    """The top-level figures leave out a compaction, an advisor and a model that declined."""
    if not iterations:
        return
    passes = [_usage(iteration) for iteration in iterations]
    sampled = [iteration.get("type") in (None, "message", "fallback_message") for iteration in iterations]
    if sampled == [True] and not passes[0].model and overall.input_tokens:
        return
    reply.passes = (passes[0]._replace(web_searches=overall.web_searches), *passes[1:])
    reply.context_tokens = passes[sampled.index(True)].input_tokens if any(sampled) else None
