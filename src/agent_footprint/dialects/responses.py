"""OpenAI's Responses API, over HTTP and WebSocket."""

import re
from collections.abc import Mapping
from typing import Any

from ..model import REFERENCE, Content, Part, Reply, Request, Usage
from ..wire.events import Events
from ..wire.limits import check_parts
from ..wire.sizes import digest
from ..wire.turn_queue import TERMINAL
from ..wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig
from . import billing, parts
from .base import Dialect, error_text
from .openai_usage import read_usage

_DEFAULT_NAMESPACE = "functions"
_CLIENT_CALLS = (
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "computer_call",
)
_HOSTED_CALLS = (
    "tool_search_call",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_ARGUMENT_KEYS = ("arguments", "input", "action", "actions", "operation", "code", "queries")
_HOSTED_RESULT_KEYS = ("output", "outputs", "results")
_OWN_FIELDS = ("instructions", "previous_response_id", "tools", "max_output_tokens", "store", "reasoning")


class Responses(Dialect):
    """The Responses API."""

    name = "responses"
    path = re.compile(r"/responses(?:/compact)?$")
    history_field = "input"
    instruction_fields = ("instructions",)

    def has_shape(self, fields: Json, items: list[Json], headers: Mapping[str, str], reply_start: bytes) -> bool:
        if re.search(rb'"response(?:\.created)?"', reply_start) or fields.get("type") == "response.create":
            return True
        is_history = any("role" in item or "call_id" in item for item in items)
        return "model" in fields and (is_history or any(name in fields for name in _OWN_FIELDS))

    def definitions(self, tool: Json, namespace: str | None = None) -> list[Part]:
        form = as_text(tool.get("type"))
        if form == "namespace":
            name = None if tool.get("name") == _DEFAULT_NAMESPACE else as_name(tool.get("name"))
            header = parts.definition_part(form, {**tool, "tools": []}, tool, None, name)._replace(name=None)
            return [
                header,
                *(part for inner in as_objects(tool.get("tools")) for part in self.definitions(inner, name)),
            ]
        if form in ("function", "custom"):
            return [parts.definition_part(form, tool, tool, tool.get("parameters"), namespace)]
        return [parts.hosted_definition(form, tool)]

    def instructions(self, value: Any) -> list[Part]:
        return parts.message("system", parts.blocks("system", value, _block))

    def item(self, item: Json) -> list[Part]:
        form = as_text(item.get("type")) or ("message" if "role" in item else "")
        if form in ("message", "agent_message"):
            role = as_text(item.get("role")) or "user"
            return parts.message(role, parts.blocks(role, item.get("content"), _block))
        if form == REFERENCE or (not form and "id" in item):
            item_id = as_name(item.get("id"))
            return [Part("other", digest(REFERENCE, item_id), Content(value=item), form=REFERENCE, item_id=item_id)]
        if form == "additional_tools":
            return self._loaded(item)
        if form == "reasoning":
            texts = [
                as_text(block.get("text")) for key in ("summary", "content") for block in as_objects(item.get(key))
            ]
            return [parts.reasoning_part("\n".join(texts), as_text(item.get("encrypted_content")), form)]
        if "encrypted_content" in item:
            return [parts.opaque_part(as_text(item["encrypted_content"]), form)]
        if form == "compaction_trigger":
            return [parts.opaque_part("", form)._replace(implies="compaction")]
        if form == "tool_search_output":
            return [parts.output_part(form, item.get("call_id"), item.get("tools"), self._loaded(item), "tool_search")]
        if form.endswith("_call_output"):
            return [_output(form, item.get("call_id") or item.get("id"), item.get("output"))]
        if form in _CLIENT_CALLS or form in _HOSTED_CALLS:
            return _call(form, item)
        return [parts.other_part(item, form)]

    def _loaded(self, item: Json) -> list[Part]:
        loaded = [part for tool in as_objects(item.get("tools")) for part in self.definitions(tool)]
        return [part._replace(deferred=False) for part in loaded]

    def describe(self, request: Request, settings: Json, path: str) -> None:
        super().describe(request, settings, path)
        request.is_kept = True  # a WebSocket keeps it even where `store` is false
        request.continues = as_name(settings.get("previous_response_id"))
        conversation = settings.get("conversation")
        request.thread = request.stored = as_name(conversation) or as_name(dig(conversation, "id"))
        if any(edit.get("type") == "compaction" for edit in as_objects(settings.get("context_management"))):
            request.options = request.options._replace(reads_from_summary=True)
        if settings.get("generate") is False:
            request.kind = "warmup"
        elif path.endswith("/compact"):
            request.kind = "compaction"

    def response_schema(self, settings: Json) -> Any:
        return dig(settings, "text", "format", "schema")

    def reply(self, events: Events) -> Reply:
        last, items = events.last(), []
        if not events.streamed:
            response, finished = last, True
        else:
            if not _is_terminal(last):
                last = _latest_state(events)
            response, finished = as_object(last.get("response")), _is_terminal(last)
            # The terminal event's own `output` is empty on some backends.
            done = [e for e in events.containing(b"output_item.done") if e.get("type") == "response.output_item.done"]
            items = as_objects([event.get("item") for event in sorted(done, key=_output_index)])
        items = items or as_objects(response.get("output"))
        check_parts(len(items))
        reply = Reply(as_name(response.get("id")), as_name(response.get("model")), finished=finished)
        reply.cancelled = last.get("type") == "response.cancelled" or response.get("status") == "cancelled"
        reply.parts = [part._replace(item_id=as_name(item.get("id"))) for item in items for part in self.item(item)]
        if last.get("type") in ("error", "response.failed") or response.get("error"):
            reply.error = error_text(response.get("error") or last.get("error") or last)
        billing.add_terms(reply, response)
        reply.cache_miss_reason = as_name(dig(response, "prompt_cache_diagnostics", "reason"))
        if usage := as_object(response.get("usage")):
            self.add_usage(reply, usage)
        if reply.usage and not reply.usage.web_searches:
            reply.usage = reply.usage._replace(web_searches=_web_searches(response, items) or None)
        return reply

    def usage(self, usage: Json) -> Usage:
        return read_usage(usage)


def _is_terminal(event: Json) -> bool:
    return as_text(event.get("type")) in TERMINAL


def _latest_state(events: Events) -> Json:
    states = [event for event in events if _is_terminal(event) or "response" in event]
    return states[-1] if states else {}


def _output_index(event: Json) -> int:
    return as_count(event.get("output_index")) or 0


def _block(role: str, block: Json) -> list[Part]:
    form = as_text(block.get("type"))
    if isinstance(text := block.get("text", block.get("refusal")), str):
        return [parts.text_part(role, text, form)]
    if form in ("input_image", "computer_screenshot"):
        return [parts.media_part("image", block.get("image_url") or block.get("file_id"), detail=block.get("detail"))]
    if form == "input_file":
        source = block.get("file_data") or block.get("file_url") or block.get("file_id")
        return [parts.media_part("document", source, inline=bool(block.get("file_data")))]
    if form == "input_audio":
        return [parts.media_part("audio", as_object(block.get(form)).get("data"), inline=True)]
    if "encrypted_content" in block:
        return [parts.opaque_part(as_text(block["encrypted_content"]), form)]
    return [parts.other_part(block, form)]


def _output(form: str, call_id: Any, value: Any) -> Part:
    return parts.output_part(form, call_id, value, parts.blocks("tool", value, _block))._replace(opens_message=True)


def _call(form: str, item: Json) -> list[Part]:
    is_search = form == "tool_search_call"
    call_id = item.get("call_id") or (None if is_search else item.get("id"))
    arguments = next((item[key] for key in _ARGUMENT_KEYS if key in item), None)
    namespace = (
        None if item.get("namespace") == _DEFAULT_NAMESPACE else item.get("namespace") or item.get("server_label")
    )
    call = parts.call_part(form, call_id, item.get("name") or form.removesuffix("_call"), arguments, namespace)
    if form in _CLIENT_CALLS or item.get("execution") == "client":
        return [call._replace(opens_message=True)]
    call = call._replace(opens_message=True, origin="provider")
    # A hosted tool's result travels inside its call.
    results = [_output(form, call_id, item[key]) for key in _HOSTED_RESULT_KEYS if item.get(key)]
    if form == "image_generation_call" and item.get("result"):
        image = parts.fit([parts.media_part("image", item["result"], inline=True)], len(as_text(item["result"])))
        results.append(parts.output_part(form, call_id, item["result"], image))
    return [call, *(part for result in results for part in parts.fit([result], result.value_size))]


def _web_searches(response: Json, items: list[Json]) -> int:
    """Opening a page, or finding text in it, is not billed as a search."""
    if (billed := as_count(dig(response, "tool_usage", "web_search", "num_requests"))) is not None:
        return billed
    calls = [item for item in items if item.get("type") == "web_search_call" and item.get("status") != "failed"]
    return sum(dig(call, "action", "type") in (None, "search") for call in calls)
