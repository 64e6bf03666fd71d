"""We ask genai-prices for rates and do the sums. They must come to what it gives for the whole usage."""

from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_footprint.model import Usage
from agent_footprint.pricing.listing import Listing
from agent_footprint.pricing.tariff import ListedTariff

LISTINGS = [Listing(provider, model) for provider in get_snapshot().providers for model in provider.models]
OF_THE_MAKERS = [each for each in LISTINGS if each.provider.id in ("anthropic", "openai", "google", "deepseek")]
COUNT = st.one_of(st.just(0), st.integers(0, 150_000))
TIMES = st.datetimes(datetime(2025, 1, 1), datetime(2027, 6, 1), timezones=st.just(UTC))


@st.composite
def usages(draw):
    text, audio, cached_text, cached_audio, written, written_1h = (draw(COUNT) for _ in range(6))
    said, spoken, drawn, thought = (draw(COUNT) for _ in range(4))
    return Usage(
        input_tokens=text + audio + cached_text + cached_audio + written + written_1h,
        cached_tokens=cached_text + cached_audio,
        cache_write_tokens=written + written_1h,
        cache_write_1h_tokens=written_1h,
        output_tokens=said + spoken + drawn + thought,
        reasoning_tokens=thought,
        web_searches=draw(st.integers(0, 3)),
        input_audio_tokens=audio + cached_audio,
        cached_audio_tokens=cached_audio,
        output_audio_tokens=spoken,
        output_image_tokens=drawn,
    )


def library_cost(listing, usage, when, context):
    whole = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        output_tokens=usage.output_tokens,
        output_reasoning_tokens=usage.reasoning_tokens,
        web_searches=usage.web_searches,
        input_audio_tokens=usage.input_audio_tokens,
        cache_audio_read_tokens=usage.cached_audio_tokens,
        output_audio_tokens=usage.output_audio_tokens,
        output_image_tokens=usage.output_image_tokens,
    )
    price = listing.model.calc_price(whole, listing.provider, genai_request_timestamp=when, price_context=context)
    return float(price.total_price)


@settings(max_examples=5 * settings.default.max_examples)
@given(
    st.sampled_from(OF_THE_MAKERS) | st.sampled_from(LISTINGS),
    st.lists(st.tuples(usages(), TIMES), max_size=3),
    st.data(),
)
def test_any_usage_costs_what_the_library_says(listing, requests, data):
    context = data.draw(st.sampled_from([{}, *(variant.when for variant in listing.model.price_variants or ())]))
    tariff = ListedTariff(listing.model.id, listing, context, 1, {})
    for usage, when in requests:
        rates = tariff.rates(when.timestamp(), usage.input_tokens)
        if rates is None:
            assert context or listing.model.get_prices(when).input_mtok is None
        else:
            assert sum(rates.cost(usage)) == pytest.approx(library_cost(listing, usage, when, context))


def test_each_tier_starts_where_the_library_says():
    when, checked = datetime(2026, 12, 20, tzinfo=UTC), 0
    for listing in OF_THE_MAKERS:
        for tier in getattr(listing.model.get_prices(when).input_mtok, "tiers", ()):
            tariff = ListedTariff(listing.model.id, listing, {}, 1, {})
            for size in (tier.start, tier.start + 1):
                usage, checked = Usage(size, output_tokens=100), checked + 1
                ours = sum(tariff.rates(when.timestamp(), size).cost(usage))
                assert ours == pytest.approx(library_cost(listing, usage, when, {}))
    assert checked > 10
