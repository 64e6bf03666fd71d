"""From a request to what a script needs to know about it, by way of the reader that captures use."""

import json
import re

from ... import dialects
from ...formats.endpoint_scenario import DEFAULT_MODELS
from ...model import Category, Content, Part, Request
from ...sources.parser import Parser
from ...wire.decoding import decode
from ...wire.exchange import Exchange
from ...wire.limits import Unreadable
from ...wire.values import Json, as_object
from .model import IncomingRequest, OfferedTool, ReceivedOutput, ServedExchange, Transport

BYTES_PER_TOKEN = 4
# An image must not look like a full context window, or the client would compact.
_BASE64_RUN = 2000
_BASE64 = re.compile(rb'[",][A-Za-z0-9+/]{%d,}' % _BASE64_RUN)


class BadRequest(Exception):
    """A request that the endpoint answers with a 400. The message says why."""


def decoded(served: ServedExchange) -> bytes:
    try:
        return bytes(decode(served.raw, served.headers.get("content-encoding")))
    except Unreadable as error:
        raise BadRequest(f"the body is {error}") from None


def plausible_tokens(data: bytes) -> int:
    return len(_BASE64.sub(b" " * _BASE64_RUN, data)) // BYTES_PER_TOKEN


def read(served: ServedExchange, *, websocket: bool) -> IncomingRequest | None:
    """None unless it is a model request, by its path or by its shape."""
    data = decoded(served)
    contents: list[tuple[Part, Content]] = []
    request = Parser(contents).request(Exchange("", "POST", "", served.path, served.headers, data, decoded=True))
    if request is None or request.dialect is None:
        return None
    if request.problem:
        raise BadRequest(f"the body is {request.problem}")
    by_id = {part.content_id: content for part, content in contents}
    parts = [part._replace(content=by_id[part.content_id]) for part in (*request.preamble, *request.history)]
    tools = [_tool(part) for part in parts if part.category == "tool_definitions"]
    return IncomingRequest(
        dialect=request.dialect,
        transport="websocket" if websocket else _http_transport(request, served.path),
        path=served.path,
        headers=served.headers,
        body=_parsed(data),
        model=request.model or DEFAULT_MODELS[0],
        kind=request.kind,
        thread=request.thread,
        tools=tuple(tool for tool in tools if tool),
        outputs=tuple(
            ReceivedOutput(part.call_id, part.content.text, part.content.value)
            for part in parts
            if part.category == "tool_outputs" and part.content
        ),
        instructions=_texts(parts, "instructions"),
        user_texts=_texts(parts, "user"),
        assistant_texts=_texts(parts, "assistant"),
        tokens=plausible_tokens(data),
    )


def _parsed(data: bytes) -> Json:
    try:
        return as_object(json.loads(data))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the body is not JSON: {error}") from None


def _http_transport(request: Request, path: str) -> Transport:
    if dialects.route(path).endswith(":streamGenerateContent"):
        return "sse" if "alt=sse" in path else "http"  # without it, Gemini streams one JSON array
    return "sse" if request.streamed else "http"


def _texts(parts: list[Part], category: Category) -> tuple[str, ...]:
    return tuple(part.content.text for part in parts if part.category == category and part.content)


def _tool(part: Part) -> OfferedTool | None:
    if not (part.name and part.content):
        return None
    if part.form == "tool_search":
        run_by_client = as_object(part.content.value).get("execution") == "client"
        return OfferedTool(part.name, form="tool_search") if run_by_client else None
    # Anthropic calls every function `custom`; elsewhere that means free text, with no schema.
    free_text = part.form == "custom" and part.content.schema is None
    return OfferedTool(
        part.name, part.namespace, "custom" if free_text else "function", part.content.text, part.content.schema
    )
