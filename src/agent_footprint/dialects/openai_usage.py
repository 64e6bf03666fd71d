"""The usage object of Chat Completions and of Responses, with the fields that other vendors add to it."""

from typing import Any

from ..model import Usage
from ..wire.values import Json, as_count, as_object, dig, total


def read_usage(usage: Json) -> Usage:
    """Servers mix the two APIs' names, so both are read."""
    inputs = as_object(usage.get("input_tokens_details") or usage.get("prompt_tokens_details"))
    outputs = as_object(usage.get("output_tokens_details") or usage.get("completion_tokens_details"))
    found = Usage(
        input_tokens=_figure(usage.get("input_tokens"), usage.get("prompt_tokens")),
        cached_tokens=_figure(
            inputs.get("cached_tokens"),
            usage.get("prompt_cache_hit_tokens"),  # DeepSeek
            usage.get("cached_tokens"),  # Moonshot, Together and Hugging Face
            usage.get("num_cached_tokens"),  # Mistral
            dig(usage, "prompt_token_details", "cached_tokens"),  # Mistral
            usage.get("cache_read_input_tokens"),  # gateways to Claude
            usage.get("cached_input_tokens"),  # Codex's log
        ),
        cache_write_tokens=_figure(
            inputs.get("cache_write_tokens"),
            inputs.get("cache_creation_input_tokens"),  # Alibaba
            inputs.get("cache_creation_tokens"),  # LiteLLM
            usage.get("cache_creation_input_tokens"),  # gateways to Claude
            usage.get("cache_write_input_tokens"),  # Codex's log
        ),
        cache_write_1h_tokens=_figure(
            dig(inputs, "cache_creation_token_details", "ephemeral_1h_input_tokens"),  # LiteLLM
            dig(usage, "cache_creation", "ephemeral_1h_input_tokens"),
        ),
        output_tokens=_figure(usage.get("output_tokens"), usage.get("completion_tokens")),
        reasoning_tokens=_figure(
            outputs.get("reasoning_tokens"), usage.get("reasoning_tokens"), usage.get("reasoning_output_tokens")
        ),
        web_searches=_figure(
            dig(usage, "server_tool_use_details", "web_search_requests"),  # OpenRouter
            dig(usage, "server_tool_use", "web_search_requests"),
            dig(usage, "server_side_tool_usage_details", "web_search_calls"),  # xAI
            usage.get("num_search_queries"),  # Perplexity
        )
        or None,
        input_audio_tokens=as_count(inputs.get("audio_tokens")) or None,
        cached_audio_tokens=as_count(dig(inputs, "cached_tokens_details", "audio_tokens")) or None,
        output_audio_tokens=as_count(outputs.get("audio_tokens")) or None,
        output_image_tokens=as_count(outputs.get("image_tokens")) or None,
    )
    return _reconciled(found, as_count(usage.get("total_tokens")))


def _figure(*spellings: Any) -> int | None:
    """The first count above zero, because a server may leave a zero under the names that it does not use."""
    figure = None
    for value in spellings:
        if value is not None and (count := as_count(value)) is not None:
            figure = figure or count
    return figure


def _reconciled(usage: Usage, stated_total: int | None) -> Usage:
    """Moves into the input and the output what a server counts beside them."""
    if usage.input_tokens is None:
        return usage
    cache = total(usage.cached_tokens, usage.cache_write_tokens) or 0
    beyond = (stated_total or 0) - usage.input_tokens - (usage.output_tokens or 0)
    # Some gateways to Claude keep its habit of leaving the cache out of the input.
    is_cache_apart = (usage.cached_tokens or 0) > usage.input_tokens or (
        beyond == cache and beyond != usage.reasoning_tokens
    )
    if cache and is_cache_apart:
        usage, beyond = usage._replace(input_tokens=usage.input_tokens + cache), beyond - cache
    if beyond <= 0 or usage.output_tokens is None:
        return usage
    # xAI counts reasoning beside the completion, and Gemini's compatible endpoint shows it only in the total.
    reasoning = usage.reasoning_tokens or beyond
    if reasoning > beyond:
        return usage
    return usage._replace(output_tokens=usage.output_tokens + reasoning, reasoning_tokens=reasoning)
