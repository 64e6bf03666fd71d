import socket
from datetime import UTC, datetime

import pytest

from agent_footprint.errors import FootprintError
from agent_footprint.model import Reply, Usage
from agent_footprint.pricing.prices import Prices

MAY_2026 = datetime(2026, 5, 1, tzinfo=UTC).timestamp()
THOUSAND_EACH = Usage(input_tokens=1000, output_tokens=1000)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("prices must not be fetched"))


def cost(asked, usage=THOUSAND_EACH, *, host="127.0.0.1", at=MAY_2026, prices=None, **reply):
    return (prices or Prices()).cost(Reply(usage=usage, **reply), asked, host, at)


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


def test_prices_are_those_of_the_day():
    assert cost("o3", at=datetime(2025, 5, 1, tzinfo=UTC).timestamp()) == pytest.approx(0.05)
    assert cost("o3") == pytest.approx(0.01)


@pytest.mark.parametrize(
    "name", ["anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5[1m]"]
)
def test_gateway_spellings(name):
    assert cost(name) == pytest.approx(0.018)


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
