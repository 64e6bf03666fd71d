"""The terms that a request was served under, as the price list names them, and the premiums that it leaves out."""

import re

from ..model import Terms
from .listing import Listing, is_on_bedrock

# The providers' words for ordinary service, and for leaving the choice to them.
_ORDINARY = ("default", "standard", "standard_only", "on_demand", "global")
_UNDECIDED = ("", "auto", "unspecified", "traffic_type_unspecified", "not_available")

# Each provider below charges a tenth more for the tokens of a request that is kept in one part of the world.
_REGIONAL_PREMIUM = 1.1
# Anthropic's pricing page: `inference_geo: "us"`, and the clouds' regional endpoints from the 4.5 models on.
_CLAUDE_BEFORE_4_5 = re.compile(r"claude-(v1|instant|[23]|4-[a-z]|[a-z]+-4(-[01]\b|-\d{8}|$))")
# OpenAI's data residency guide: its regional hosts, for models released from 5 March 2026, as gpt-5.4 was.
_OPENAI_REGIONAL_HOST = re.compile(r"[a-z]+\.api\.openai\.com")
_GPT_FROM_5_4 = re.compile(r"gpt-(5\.([4-9]|\d\d)|[6-9])")
# Vertex AI's prices, as promptfoo's and Portkey's lists give them: outside the global endpoint, from Gemini 3 on.
_GEMINI_FROM_3 = re.compile(r"gemini-[3-9](?!.*preview)")


def settled_terms(asked: Terms | None, served: Terms | None) -> Terms:
    """The reply's word counts before the request's. Ordinary service is None."""
    return Terms(*map(_settled, asked or Terms(), served or Terms()))


def shared_terms(asked: Terms | None, served: Terms | None) -> Terms:
    """Those that also hold for another model in the request, such as an advisor, which works at its usual pace."""
    terms = settled_terms(asked, served)
    return terms._replace(speed=None, service_tier="batch" if terms.service_tier == "batch" else None)


def _settled(asked: str | None, served: str | None) -> str | None:
    for word in (served, asked):
        word = (word or "").lower()
        if word not in _UNDECIDED:
            return None if word in _ORDINARY else word.removeprefix("on_demand_")  # as Vertex AI spells its tiers
    return None


def price_context(terms: Terms, listing: Listing) -> dict[str, str]:
    """The terms for which the list must have a price."""
    context = {}
    if terms.service_tier == "batch":
        context["processing"] = "batch"
    elif terms.service_tier:
        context["service_tier"] = terms.service_tier
    if terms.speed:
        context["speed"] = terms.speed
    if terms.inference_geo and not _has_geography_premium(terms, listing):
        context["inference_geo"] = terms.inference_geo
    return context


def premium(terms: Terms, listing: Listing, model: str, host: str | None) -> float:
    """The factor on the listed price of each token."""
    listed = listing.model.id
    if listing.provider.id == "aws":
        is_regional = False  # its entries have the premium in them
    elif "claude" in listed:
        in_one_region = "global." not in model if is_on_bedrock(model, host) else terms.region is not None
        is_regional = _has_geography_premium(terms, listing) or (in_one_region and not _CLAUDE_BEFORE_4_5.match(listed))
    elif _GEMINI_FROM_3.match(listed):
        is_regional = terms.region is not None
    else:
        is_regional = bool(_OPENAI_REGIONAL_HOST.fullmatch(host or "") and _GPT_FROM_5_4.match(listed))
    return _REGIONAL_PREMIUM if is_regional else 1.0


def _has_geography_premium(terms: Terms, listing: Listing) -> bool:
    """A list that has its own price for a geography goes first."""
    is_listed = any("inference_geo" in variant.when for variant in listing.model.price_variants or ())
    return terms.inference_geo == "us" and not is_listed
