import pytest

from agent_footprint.wire.credentials import Credential, find, scrub


@pytest.mark.parametrize(
    "name",
    [
        *("Authorization", "Proxy-Authorization", "Cookie", "x-api-key", "api-key", "X-Goog-Api-Key", "apikey"),
        *("Ocp-Apim-Subscription-Key", "X-Amz-Security-Token", "CF-Access-Client-Secret", "Helicone-Auth"),
        *("cf-aig-authorization", "x-portkey-virtual-key", "X_API_KEY", "x-goog-iap-jwt-assertion"),
    ],
)
def test_carriers_are_known_by_name(name):
    assert list(find([(name, "x")])) == [Credential(name.lower(), "x")]


@pytest.mark.parametrize(
    "value",
    [
        *("Bearer abc", "Basic bWU6c2VjcmV0", "sk-ant-0123456789abcdefgh", "AIza" + "a" * 35),
        *("realtime, openai-insecure-api-key.abc", "route=1;k=sk-proj-0123456789abcdefgh"),
        *('{"provider":"openai","k":"sk-proj-0123456789abcdefgh"}', '{"api_key": "abc"}', '{"aws_secret_key":"abc"}'),
    ],
)
def test_any_header_is_a_carrier_when_its_value_is_plainly_a_key(value):
    assert list(find([("x-custom", value)])) == [Credential("x-custom", value)]


@pytest.mark.parametrize(
    "header",
    [
        ("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="),
        ("Idempotency-Key", "1"),
        ("x-ratelimit-remaining-tokens", "5"),
        ("WWW-Authenticate", "Basic realm=x"),
        ("session-id", "019a"),
        ("x-codex-turn-metadata", '{"workspaces":{"/srv/sk-learn-experiments-2024":{}},"max_tokens":"5"}'),
        ("x-goog-api-client", "google-genai-sdk"),
        ("Authorization", "Bearer "),
        ("x-api-key", ""),
    ],
)
def test_other_headers_are_not(header):
    assert list(find([header], "/v1/models?pageToken=abc&beta=true&key=")) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/m?alt=sse&key=S&b=1", "/m?alt=sse&key=[redacted]&b=1"),
        ("/m?%6Bey=S&API_KEY=S&accessToken=S", "/m?%6Bey=[redacted]&API_KEY=[redacted]&accessToken=[redacted]"),
        ("/m?a=1;X-Amz-Signature=S", "/m?a=1;X-Amz-Signature=[redacted]"),
        ("/m?next=https://host/?key=S", "/m?next=https://host/?key=[redacted]"),
        ("at https://me:p@ss@host/a#access_token=S end", "at https://[redacted]@host/a#access_token=[redacted] end"),
        ("/m?k=sk-proj-0123456789abcdefgh&a=Bearer+S&b=1", "/m?k=[redacted]&a=[redacted]&b=1"),
        ("/m?max_tokens=5&mail=a@b", "/m?max_tokens=5&mail=a@b"),
    ],
)
def test_urls_lose_their_credentials_and_nothing_else(text, expected):
    assert scrub(text) == expected


def test_a_known_value_goes_in_each_of_its_spellings():
    found = find(
        [("Cookie", "theme=dark; id=cookie-value"), ("Authorization", "Bearer header-value")], "?key=query%2Fvalue"
    )
    known = {spelling for credential in found for spelling in credential.spellings()}
    assert scrub("dark cookie-value header-value query/value", known) == "dark [redacted] [redacted] [redacted]"
