from datetime import UTC, datetime

import pytest

from agent_footprint.analysis.charges import charge
from agent_footprint.errors import FootprintError
from agent_footprint.model import ModelCall, Reply, Request, Terms, Usage
from agent_footprint.pricing.prices import Prices

MAY_2026 = datetime(2026, 5, 1, tzinfo=UTC).timestamp()
DECEMBER_2026 = datetime(2026, 12, 20, tzinfo=UTC).timestamp()
pytestmark = pytest.mark.usefixtures("no_network")
THOUSAND_EACH = Usage(input_tokens=1000, output_tokens=1000)


def charged(asked, usage=THOUSAND_EACH, *, host="127.0.0.1", at=MAY_2026, prices=None, asked_terms=None, **reply):
    request = Request(None, model=asked, terms=asked_terms)
    return charge(ModelCall(request, Reply(usage=usage, **reply), host=host, started_at=at), prices or Prices())


def cost(*arguments, **keywords):
    return charged(*arguments, **keywords).usd


def overrides(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "prices.toml"
    path.write_text(text, encoding)
    return Prices(path)


def test_cache_reads_and_both_kinds_of_write():
    usage = Usage(
        100_000, cached_tokens=60_000, cache_write_tokens=30_000, cache_write_1h_tokens=20_000, output_tokens=2000
    )
    # $3 fresh; a tenth of that to read; 1.25 times for five minutes; twice for an hour; $15 out.
    by_hand = (10_000 * 3 + 60_000 * 0.3 + 10_000 * 3.75 + 20_000 * 6 + 2000 * 15) / 1e6
    assert cost("claude-sonnet-4-5", usage, host="api.anthropic.com") == pytest.approx(by_hand)


def test_reasoning_is_part_of_the_output():
    usage = Usage(10_000, cached_tokens=8000, output_tokens=1000, reasoning_tokens=900)
    assert cost("gpt-5", usage) == pytest.approx((2000 * 1.25 + 8000 * 0.125 + 1000 * 10) / 1e6)


def test_the_long_context_tier_applies_to_the_whole_request():
    assert cost("gemini-2.5-pro", Usage(200_000, output_tokens=1000)) == pytest.approx(0.25 + 0.01)
    over = Usage(200_001, cached_tokens=100_001, output_tokens=1000)
    assert cost("gemini-2.5-pro", over) == pytest.approx((100_000 * 2.5 + 100_001 * 0.25 + 1000 * 15) / 1e6)


def test_each_pass_is_priced_at_its_own_model():
    passes = (Usage(1000, output_tokens=100, web_searches=2), Usage(2000, output_tokens=200, model="claude-opus-4-6"))
    by_hand = (1000 * 1 + 100 * 5 + 2000 * 5 + 200 * 25) / 1e6 + 2 * 0.01
    assert cost("claude-haiku-4-5", passes=passes) == pytest.approx(by_hand)


def test_another_model_s_pass_is_not_served_at_the_request_s_tier():
    passes = (THOUSAND_EACH, Usage(0, output_tokens=1000, output_image_tokens=1000, model="gpt-image-1"))
    assert cost("gpt-5.5", passes=passes, at=DECEMBER_2026, terms=Terms("priority")) == pytest.approx(0.0875 + 0.04)


def test_prices_are_those_of_the_day():
    assert cost("o3", at=datetime(2025, 5, 1, tzinfo=UTC).timestamp()) == pytest.approx(0.05)
    assert cost("o3") == pytest.approx(0.01)


@pytest.mark.parametrize(
    "name", ["anthropic/claude-sonnet-4.5", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5[1m]"]
)
def test_gateway_spellings(name):
    assert cost(name) == pytest.approx(0.018)


BEDROCK = "bedrock-runtime.us-east-1.amazonaws.com"
VERTEX = "aiplatform.googleapis.com"


@pytest.mark.parametrize(
    ("model", "host", "terms", "factor"),
    [
        ("gpt-5.5", "api.openai.com", Terms("default"), 1),
        ("gpt-5.5", "api.openai.com", Terms("priority"), 2.5),
        ("gpt-5.5", "chatgpt.com", Terms("flex"), 0.5),
        ("gpt-5.5", "eu.api.openai.com", Terms("flex"), 0.55),
        ("gpt-5.2", "eu.api.openai.com", None, 1),
        ("claude-opus-5-5", None, Terms("standard", "standard", "not_available"), 1),
        ("claude-opus-5-5", None, Terms("batch"), 0.5),
        ("claude-opus-5-5", None, Terms(speed="fast", inference_geo="us"), 2.2),
        ("claude-sonnet-4-6", VERTEX, Terms(region="global"), 1),
        ("claude-sonnet-4-6", f"us-east5-{VERTEX}", Terms(region="us-east5"), 1.1),
        ("claude-opus-4-1", f"us-east5-{VERTEX}", Terms(region="us-east5"), 1),
        ("claude-sonnet-4@20250514", f"us-east5-{VERTEX}", Terms(region="us-east5"), 1),
        ("gemini-2.5-pro", f"us-east5-{VERTEX}", Terms("ON_DEMAND", region="us-east5"), 1),
        ("gemini-3.5-flash", "aiplatform.eu.rep.googleapis.com", Terms(region="eu"), 1.1),
    ],
)
def test_terms_change_the_price(model, host, terms, factor):
    ordinary = cost(model.partition("@")[0], at=DECEMBER_2026)
    assert cost(model, host=host, at=DECEMBER_2026, terms=terms) == pytest.approx(factor * ordinary)


@pytest.mark.parametrize("host", [BEDROCK, "127.0.0.1", None])
@pytest.mark.parametrize(("profile", "usd"), [("global", 0.018), ("us", 0.0198), ("us-gov", 0.0198)])
def test_on_bedrock_the_profile_decides(host, profile, usd):
    name, terms = f"{profile}.anthropic.claude-sonnet-4-6", Terms(region="us-east-1")
    assert cost(name, host=host, asked_terms=terms, model="claude-sonnet-4-6") == pytest.approx(usd)


def test_the_reply_s_terms_count_before_the_request_s():
    def served_as(tier):
        return cost("gpt-5.5", at=DECEMBER_2026, asked_terms=Terms("priority"), terms=Terms(tier))

    assert [served_as(tier) for tier in ("default", "auto", None)] == pytest.approx([0.035, 0.0875, 0.0875])


def test_a_premium_is_on_tokens_alone():
    usage = Usage(1000, output_tokens=1000, web_searches=1)
    assert cost("claude-opus-4-6", usage, terms=Terms(inference_geo="us")) == pytest.approx(0.033 + 0.01)


@pytest.mark.parametrize(
    ("model", "host", "at", "terms", "named"),
    [
        ("gpt-5.5", None, DECEMBER_2026, Terms("scale"), "service_tier scale"),
        ("gpt-5.5", None, MAY_2026, Terms("priority"), "service_tier priority"),  # before the list's first such price
        ("gpt-5.5", "mine.openai.azure.com", DECEMBER_2026, Terms("priority"), "service_tier priority"),
        ("claude-sonnet-4-6", None, DECEMBER_2026, Terms(speed="fast"), "speed fast"),
        ("claude-opus-5-5", None, DECEMBER_2026, Terms(inference_geo="moon"), "inference_geo moon"),
    ],
)
def test_terms_without_a_price_never_get_the_standard_one(model, host, at, terms, named):
    found = charged(model, host=host, at=at, terms=terms)
    assert (found.usd, found.rates, found.unpriced) == (None, None, f"{model} with {named}")


def test_usage_without_a_price_is_named(tmp_path):
    prices = overrides(tmp_path, "[models.house]\ninput = 1\noutput = 2")
    found = charged("house", Usage(1000, web_searches=3), prices=prices, terms=Terms("priority"))
    assert (found.usd, found.unpriced) == (pytest.approx(0.001), "web searches on house")


def test_the_parts_of_a_charge():
    usage = Usage(10_000, cached_tokens=6000, cache_write_tokens=3000, output_tokens=200, web_searches=1)
    found = charged("claude-sonnet-4-6", usage)
    parts = [found.cache_read_usd, found.cache_write_usd, found.input_usd, found.output_usd, found.other_usd]
    assert parts == pytest.approx([0.0018, 0.01125, 0.003, 0.003, 0.01])
    assert (found.usd, found.uncached_rate) == pytest.approx((sum(parts), 0.01425 / 4000))


def test_the_answering_model_prices_a_deployment():
    assert cost("my-deployment", model="gpt-4o-2024-08-06") == pytest.approx(0.0125)


def test_unknown_is_none():
    assert cost("no-such-model") is None
    assert cost(None) is None
    assert cost("gpt-5", None) is None
    assert cost("gpt-5", Usage()) is None
    assert cost("gpt-5", passes=(THOUSAND_EACH, Usage(1, model="no-such-model"))) is None
    assert Prices().rates("no-such-model", None, None, 0) is None
    assert Prices().context_window("no-such-model") is None


def test_context_window():
    assert Prices().context_window("gpt-4o") == 128_000
    assert Prices().context_window("gpt-4o", 100_000) == 100_000
    assert Prices().context_window("gemini-2.5-pro") == 1_048_576


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_overrides(tmp_path, encoding):
    text = """
        [models]
        "House-*" = { input = 1, output = 2, context_window = 32_000 }
        house-large = { input = 10, output = 20 }
        gpt-4o = { cache_read = 0 }
        gpt-5 = { context_window = 1000 }
    """
    prices = overrides(tmp_path, text, encoding)
    cached = Usage(1000, cached_tokens=500, output_tokens=1000)
    assert cost("house-small", cached, prices=prices) == pytest.approx(0.003)
    assert cost("house-large", prices=prices, model="gpt-5") == pytest.approx(0.03)
    assert cost("gpt-4o", cached, prices=prices) == pytest.approx(0.01125)
    assert cost("gpt-5", prices=prices) == pytest.approx(0.01125)
    assert [prices.context_window(name) for name in ("house-small", "gpt-5", "gpt-4o")] == [32_000, 1000, 128_000]
    assert prices.context_window("gpt-5", 258_400) == 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[models.a]\ninptu = 1", "models.a.inptu: unknown key"),
        ("[models.a]\ninput = 1", "both `input` and `output`"),
        ("[models.a]\ninput = -1\noutput = nan", "greater than or equal to 0"),
        ("[models.gpt-5.4]\ninput = 1\noutput = 1", "needs quotes"),
        ("version = 2\n[models.a]", "version"),
        ("", "models"),
        ("[models", "not valid TOML"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(FootprintError, match=rf"prices\.toml: .*{message}"):
        overrides(tmp_path, text)
