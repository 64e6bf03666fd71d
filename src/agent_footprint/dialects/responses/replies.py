"""A response, whole or streamed, and what it says was billed beside its tokens."""

from typing import NamedTuple

from ...model import Reply, Usage
from ...wire.events import Events
from ...wire.limits import check_parts
from ...wire.socket_queue import TERMINAL
from ...wire.values import Json, as_count, as_name, as_object, as_objects, as_text, dig
from ..base import error_text

_UNDER_WAY = ("queued", "in_progress")
_DEFAULT_IMAGE_MODEL = "gpt-image-1"  # by the SDK's description of the tool


class ResponseState(NamedTuple):
    """A response as its last event shows it."""

    response: Json
    items: list[Json]
    finished: bool
    cancelled: bool
    error: str | None


def last_state(events: Events) -> ResponseState:
    last = events.last()
    if events.streamed:
        if not _is_terminal(last):
            states = [event for event in events if _is_terminal(event) or "response" in event]
            last = states[-1] if states else {}
        response, finished = as_object(last.get("response")), _is_terminal(last)
        # The terminal event's own `output` is empty on some backends, and a resumed stream lacks its first items.
        items = max(_streamed_items(events), as_objects(response.get("output")), key=len)
    else:
        response, finished = last, last.get("status") not in _UNDER_WAY
        items = as_objects(response.get("output"))
    check_parts(len(items))
    error = None
    if last.get("type") in ("error", "response.failed") or response.get("error") or response.get("status") == "failed":
        error = error_text(response.get("error") or last.get("error") or last)
    cancelled = last.get("type") == "response.cancelled" or response.get("status") == "cancelled"
    return ResponseState(response, items, finished, cancelled, error)


def add_tool_usage(reply: Reply, state: ResponseState) -> None:
    if reply.usage is None:
        return
    reply.usage = reply.usage._replace(web_searches=reply.usage.web_searches or _web_searches(state) or None)
    drawing = as_object(dig(state.response, "tool_usage", "image_gen"))
    if drawn := as_count(drawing.get("output_tokens")):
        tools = (tool for tool in as_objects(state.response.get("tools")) if tool.get("type") == "image_generation")
        images = Usage(
            input_tokens=as_count(drawing.get("input_tokens")),
            cached_tokens=as_count(drawing.get("cached_tokens")),
            output_tokens=drawn,
            output_image_tokens=as_count(dig(drawing, "output_tokens_details", "image_tokens")) or drawn,
            model=as_name(next(tools, {}).get("model")) or _DEFAULT_IMAGE_MODEL,
        )
        reply.passes = (reply.usage, images)


def _web_searches(state: ResponseState) -> int:
    """Opening a page, or finding text in it, is not billed as a search."""
    if (billed := as_count(dig(state.response, "tool_usage", "web_search", "num_requests"))) is not None:
        return billed
    calls = [item for item in state.items if item.get("type") == "web_search_call" and item.get("status") != "failed"]
    return sum(dig(call, "action", "type") in (None, "search") for call in calls)


def _is_terminal(event: Json) -> bool:
    return as_text(event.get("type")) in TERMINAL


def _streamed_items(events: Events) -> list[Json]:
    done = [
        event for event in events.containing(b"output_item.done") if event.get("type") == "response.output_item.done"
    ]
    done.sort(key=lambda event: as_count(event.get("output_index")) or 0)
    return as_objects([event.get("item") for event in done])
