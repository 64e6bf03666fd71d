"""What clouds and gateways add in every dialect: the terms of service, their own counts and their own cost."""

import re
from collections.abc import Mapping
from typing import Any

from ..model import Reply, Terms
from ..wire.exchange import Exchange
from ..wire.values import Json, as_name, as_object, dig, is_number, parsed, total

_VERTEX_PATH = re.compile(r"/locations/([a-z\d-]+)/")
_CLOUD_HOST = re.compile(
    r"(?:^|\.)bedrock[a-z-]*\.([a-z]{2}-[a-z-]+\d)\.|^([a-z\d-]+)-aiplatform\.|^aiplatform\.([a-z\d-]+)\.rep\."
)
_GLOBAL_VERTEX_HOST = "aiplatform.googleapis.com"
_ASKED_TIER_HEADERS = ("x-amzn-bedrock-service-tier", "x-vertex-ai-llm-shared-request-type")
_SERVED_TIER_HEADERS = ("x-amzn-bedrock-service-tier", "x-gemini-service-tier")
_COST_HEADERS = ("x-litellm-response-cost",)
_BEDROCK_COUNTS = {
    "inputTokenCount": "input_tokens",
    "outputTokenCount": "output_tokens",
    "cacheReadInputTokenCount": "cache_read_input_tokens",
    "cacheWriteInputTokenCount": "cache_creation_input_tokens",
}
_BEDROCK_HEADERS = {
    "x-amzn-bedrock-input-token-count": "input_tokens",
    "x-amzn-bedrock-output-token-count": "output_tokens",
    "x-amzn-bedrock-cache-read-input-token-count": "cache_read_input_tokens",
    "x-amzn-bedrock-cache-write-input-token-count": "cache_creation_input_tokens",
}
_COST_FIELDS = frozenset({"cost", "cost_details", "cost_in_usd_ticks", "estimated_cost", "pydantic_ai_gateway"})
_XAI_TICKS_PER_DOLLAR = 1e10
_MOST_DOLLARS = 1e9


def asked_terms(settings: Json, exchange: Exchange) -> Terms | None:
    terms = _terms_in(settings)._replace(region=_region(exchange.host, exchange.path))
    if not terms.service_tier:
        terms = terms._replace(service_tier=_header(exchange.request_headers, _ASKED_TIER_HEADERS))
    # A background request that may take hours has a lower price.
    if (window := as_name(dig(settings, "background_options", "completion_window"))) and window != "soonest":
        terms = terms._replace(speed=window)
    return terms if any(terms) else None


def add_terms(reply: Reply, holder: Json) -> None:
    """Adds the terms that a response, or its usage, says it was served on."""
    terms = _terms_in(holder)
    if not any(terms):
        return
    if reply.terms:
        terms = Terms(*(new or old for new, old in zip(terms, reply.terms, strict=True)))
    reply.terms = terms


def add_stated_cost(reply: Reply, usage: Json) -> None:
    if not _COST_FIELDS.isdisjoint(usage) and (cost := _stated_cost(usage)) is not None:
        reply.stated_cost_usd = cost


def add_from_headers(reply: Reply, headers: Mapping[str, str]) -> None:
    """What only the response's headers say. The body's word counts first."""
    if not (reply.terms and reply.terms.service_tier):
        add_terms(reply, {"service_tier": _header(headers, _SERVED_TIER_HEADERS)})
    # A stream's headers leave before its cost is known, and then hold a zero.
    if reply.stated_cost_usd is None and not reply.streamed and (stated := _header(headers, _COST_HEADERS)):
        reply.stated_cost_usd = _dollars(stated)


def bedrock_usage(event: Json) -> Json:
    """The counts that Bedrock adds to the last event of any model's stream, under Anthropic's names."""
    metrics = as_object(event.get("amazon-bedrock-invocationMetrics"))
    return {name: metrics[own] for own, name in _BEDROCK_COUNTS.items() if own in metrics} if metrics else {}


def usage_in_headers(headers: Mapping[str, str]) -> Json:
    """The same for a reply that is not streamed."""
    return {name: parsed(headers[own]) for own, name in _BEDROCK_HEADERS.items() if own in headers}


def _terms_in(holder: Json) -> Terms:
    tier = holder.get("trafficType") or holder.get("service_tier") or holder.get("serviceTier")
    return Terms(as_name(tier), as_name(holder.get("speed")), as_name(holder.get("inference_geo")))


def _region(host: str, path: str) -> str | None:
    if match := _VERTEX_PATH.search(path):
        return match[1]
    if match := _CLOUD_HOST.search(host):
        return match[1] or match[2] or match[3]
    return "global" if host == _GLOBAL_VERTEX_HOST else None


def _header(headers: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    return next((as_name(headers[name]) for name in names if name in headers), None)


def _stated_cost(usage: Json) -> float | None:
    cost = _dollars(usage.get("cost"))  # OpenRouter, and the gateways that copy it
    if usage.get("is_byok") is True:  # that is the gateway's fee alone, and the provider bills the rest
        return total(cost, _dollars(dig(usage, "cost_details", "upstream_inference_cost")))
    if cost is not None:
        return cost
    ticks = usage.get("cost_in_usd_ticks")
    if isinstance(ticks, int) and 0 <= ticks < _MOST_DOLLARS * _XAI_TICKS_PER_DOLLAR:
        return ticks / _XAI_TICKS_PER_DOLLAR
    others = (
        as_object(usage.get("cost")).get("total_cost"),  # Perplexity
        usage.get("estimated_cost"),  # DeepInfra
        dig(usage, "pydantic_ai_gateway", "cost_estimate"),
    )
    return next((dollars for dollars in map(_dollars, others) if dollars is not None), None)


def _dollars(value: Any) -> float | None:
    if isinstance(value, str):
        value = parsed(value)
    return float(value) if is_number(value) and 0 <= value < _MOST_DOLLARS else None
