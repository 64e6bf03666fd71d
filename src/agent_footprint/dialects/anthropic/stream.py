"""Puts a message together from the events that stream it."""

from ...wire.events import Events, parse
from ...wire.limits import Unreadable
from ...wire.sizes import utf8
from ...wire.values import Json, as_count, as_object, as_text
from .. import billing

_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json", "content", "connector_text")
_INPUT_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def assemble(events: Events) -> tuple[Json, bool]:
    """The message, and whether the stream ended."""
    message: Json = {}
    usage: Json = {}
    blocks: dict[int | None, tuple[Json, dict[str, list[str]]]] = {}  # each as it started, and its deltas by field
    finished = False
    for event in events:
        kind, delta, index = event.get("type"), as_object(event.get("delta")), as_count(event.get("index"))
        if kind == "content_block_delta" and index in blocks:
            for name in _DELTA_FIELDS:
                if name in delta:
                    blocks[index][1].setdefault(name, []).append(as_text(delta[name]))
        elif kind == "content_block_start":
            blocks[index] = (as_object(event.get("content_block")), {})
        elif kind == "content_block_stop" and event.get("incomplete") is True:
            blocks.pop(index, None)
        elif kind == "message_start":
            message |= as_object(event.get("message"))
            # The output figure here only holds its place.
            usage = {name: value for name, value in as_object(message.get("usage")).items() if name != "output_tokens"}
        elif kind == "message_delta":
            message |= delta
            if "context_management" in event:
                message["context_management"] = event["context_management"]
            usage = _updated(usage, as_object(event.get("usage") or delta.get("usage")))
        elif kind in ("message_stop", "error"):
            message["error"], finished = event.get("error"), True
            usage = _completed_by(_updated(usage, as_object(event.get("usage"))), billing.bedrock_usage(event))
    content = [_whole_block(block, pieces) for block, pieces in blocks.values()]
    return {**message, "content": content, "usage": usage}, finished


def _updated(usage: Json, news: Json) -> Json:
    """Later figures are cumulative. A zero only holds a place, unless the tokens have moved to another field."""
    moved = news.get("iterations") or any(as_count(news.get(name)) and not usage.get(name) for name in _INPUT_FIELDS)
    updated = dict(usage)
    for name, value in news.items():
        holds_a_place = value == 0 and usage.get(name) and not moved
        if value is not None and not holds_a_place:
            updated[name] = value
    return updated


def _completed_by(usage: Json, metrics: Json) -> Json:
    return usage | {name: count for name, count in metrics.items() if not usage.get(name)}


def _whole_block(block: Json, pieces: dict[str, list[str]]) -> Json:
    block = block | {name: as_text(block.get(name)) + "".join(texts) for name, texts in pieces.items()}
    if arguments := as_text(block.pop("partial_json", "")):
        try:
            block["input"] = parse(utf8(arguments))
        except Unreadable:
            block["input"] = arguments
    return block
