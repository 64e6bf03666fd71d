"""Anthropic's usage object, and which of the passes in it are billed."""

from itertools import pairwise

from ...model import Reply, Usage
from ...wire.limits import check_parts
from ...wire.values import Json, as_count, as_name, as_object, as_objects, dig, total
from .. import openai_usage

_SAMPLING_PASSES = (None, "message", "fallback_message")
# Docs, "Refusals and fallback pricing": a refusal that comes before any output is free, except in these categories.
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def read_usage(usage: Json) -> Usage:
    if "prompt_tokens" in usage and not usage.get("input_tokens"):  # a gateway has left it untranslated
        return openai_usage.read_usage(usage)
    fresh, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
    read, written = as_count(usage.get("cache_read_input_tokens")), as_count(usage.get("cache_creation_input_tokens"))
    by_lifetime = as_object(usage.get("cache_creation"))
    if written is None:
        written = total(*map(as_count, by_lifetime.values()))
    # Some gateways keep these names but count cached tokens within `input_tokens`; only their total shows it.
    inclusive = "total_tokens" in usage and usage["total_tokens"] == total(fresh, output)
    inclusive = inclusive and (fresh or 0) >= (total(read, written) or 0)
    return Usage(
        input_tokens=fresh if inclusive or fresh is None else total(fresh, read, written),
        cached_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=as_count(by_lifetime.get("ephemeral_1h_input_tokens")),
        output_tokens=output,
        reasoning_tokens=as_count(dig(usage, "output_tokens_details", "thinking_tokens")),
        model=as_name(usage.get("model")),
        web_searches=as_count(dig(usage, "server_tool_use", "web_search_requests")) or None,
    )


def add_iterations(reply: Reply, usage: Json) -> None:
    """The top-level figures leave out a compaction, an advisor and a model that declined."""
    iterations = as_objects(usage.get("iterations"))
    if not iterations:
        return
    check_parts(len(iterations))
    overall = read_usage(usage)
    passes = [read_usage(iteration) for iteration in iterations]
    sampled = [each for each, kind in zip(passes, iterations, strict=True) if kind.get("type") in _SAMPLING_PASSES]
    if len(passes) == len(sampled) == 1 and not passes[0].model and overall.input_tokens:
        return
    reply.usage = sampled[-1] if sampled and not overall.input_tokens else overall
    reply.passes = (*passes[:-1], passes[-1]._replace(web_searches=overall.web_searches))
    # The request is what the model that answered read first. Later passes also hold what its hosted tools returned.
    reply.context_tokens = next((each.input_tokens for each in sampled if each.model == sampled[-1].model), None)


def waive_refusals(reply: Reply, message: Json) -> None:
    """A free refusal reports its tokens like any other pass."""
    hops = [block for block in as_objects(message.get("content")) if block.get("type") == "fallback"]
    is_refused = message.get("stop_reason") == "refusal"
    if not reply.usage or not (hops or is_refused):
        return
    passes = list(reply.passes or (reply.usage,))
    # Each fallback block follows one declined attempt, whose last pass comes just before the model changes.
    iterations = as_objects(dig(message, "usage", "iterations"))
    of_advisor = {at for at, iteration in enumerate(iterations) if iteration.get("type") == "advisor_message"}
    own = [at for at in range(len(passes)) if at not in of_advisor]
    declined = [at for at, later in pairwise(own) if passes[at].model != passes[later].model]
    categories = dict(zip(declined, (dig(hop, "trigger", "category") for hop in hops), strict=False))
    if is_refused:
        categories[len(passes) - 1] = dig(message, "stop_details", "category")
    for at, category in categories.items():
        if passes[at].output_tokens == 0 and category not in _BILLED_REFUSALS:
            passes[at] = Usage(input_tokens=0, output_tokens=0, model=passes[at].model)
    reply.passes = tuple(passes)
