import json
import re
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_footprint
from agent_footprint.wire import credentials, harmless
from agent_footprint.wire.redaction import Redactor, stand_in
from tests.support.live import KEY, leaks

SESSION = "01a2acdc-cd71-7c83-93fc-90ea765333cc"


def stored_header(name, value, wanted=()):
    return Redactor(wanted).header(name, value)[1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("User-Agent", "@agentclientprotocol/codex-acp/0.172.0 (Debian 12.0.0; x86_64) unknown"),
        ("user-agent", "GeminiCLI-tui/0.9.0/gemini-2.5-flash (linux; x64)"),
        ("user-agent", "claude-cli/2.1.0 (external, sdk-cli)"),
        ("anthropic-beta", "claude-code-20250219,interleaved-thinking-2025-05-14,context-1m-2025-08-07"),
        ("content-type", "application/vnd.amazon.eventstream"),
        ("content-type", "text/event-stream; charset=utf-8"),
        ("sec-websocket-extensions", "permessage-deflate; client_max_window_bits"),
        ("x-claude-code-session-id", SESSION),
        ("x-opencode-session-id", "ses_d531d5089ffek1e6F9hBZPIjdl"),
        ("request-id", "req_011CTq8ZxkW3vN5mJ2bY7hPa"),
        ("anthropic-ratelimit-tokens-reset", "2026-12-25T11:01:21Z"),
        ("x-ratelimit-reset-tokens", "6m0.5s"),
        ("x-litellm-response-cost", "1.35e-05"),
        ("x-footprint-request-sha256", "43f447c7" * 8),
        ("host", "[::1]:8080"),
        ("authorization", "Bearer "),
    ],
)
def test_what_readers_need_is_stored(name, value):
    assert Redactor().header(name, value) == (name, value)


def test_every_header_that_a_reader_names_is_stored():
    package = Path(agent_footprint.__file__).parent
    files = [*package.glob("clients/*/habits.py"), *package.glob("dialects/*.py"), *package.glob("sources/*.py")]
    names = {name for file in files for name in re.findall(r'"((?:x|anthropic)-[a-z-]+[a-z])"', file.read_text())}
    assert "x-claude-code-session-id" in names
    assert [name for name in names - harmless.JSON_HEADERS if stored_header(name, "1") != "1"] == []


@pytest.mark.parametrize(
    "path",
    [
        "/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse",
        "/v1beta1/projects/gen-lang-client-0123456789/locations/us-central1/publishers/anthropic/models/"
        "claude-sonnet-4-5@20250929:streamRawPredict",
        "/v1internal:streamGenerateContent",
        "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/invoke-with-response-stream",
        "/model/arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-4-1-v1:0/invoke",
        "/openai/deployments/gpt4oPRODeastus2x/chat/completions?api-version=2024-12-01-preview",
        "/v1/responses/resp_67cb71b351908190a308f3859487620d06981a8637e6bc44?stream=true&starting_after=42",
        "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent",
        "/backend-api/codex/responses",
        "/v1/messages?beta=true",
    ],
)
def test_models_places_and_replies_stay_in_a_path(path):
    assert Redactor().path(path) == path


@pytest.mark.parametrize(
    "secret", [KEY, SESSION, "sk-aaaaaaaaaaaaaaaaaaaa", "9f86d081884c7d659a2feaa0c55ad015", "token=word", "me:pw@host"]
)
def test_a_key_shaped_segment_goes(secret):
    assert Redactor().path(f"/gateway/{secret}/v1/responses") == f"/gateway/{stand_in(secret)}/v1/responses"


def test_a_plain_key_goes_even_where_a_model_s_name_belongs_and_counts_as_a_credential():
    path = "/models/sk-aaaaaaaaaaaaaaaaaaaa:generateContent"
    assert Redactor().path(path) == f"/models/{stand_in('sk-aaaaaaaaaaaaaaaaaaaa')}:generateContent"
    assert [found.carrier for found in credentials.find((), path)] == ["/"]


def test_stand_ins_keep_equal_values_equal_and_stay_as_they_are():
    one, same, other = (stored_header(name, value) for name, value in (("x-a", "1"), ("x-b", "1"), ("x-a", "2")))
    assert one == same != other
    assert stored_header("x-a", one) == one


def test_an_unknown_header_is_hidden_and_is_no_credential():
    assert Redactor().learn([("x-tenant", "research")], "/v1/responses?team=a") == []
    assert stored_header("x-tenant", "research") == stand_in("research")


def test_the_user_can_keep_anything_but_a_plain_credential():
    wanted = ["X-Tenant", "?team", "authorization"]
    assert stored_header("x-tenant", "research", wanted) == "research"
    assert stored_header("Authorization", "Bearer abc", wanted) == stand_in("Bearer abc")
    assert Redactor(wanted).path("/?team=a&x-tenant=b") == f"/?team=a&x-tenant={stand_in('b')}"


def test_codex_s_turn_metadata_keeps_its_ids_and_loses_a_remote_s_login():
    workspaces = {"/srv/app": {"associated_remote_urls": {"origin": f"https://me:{KEY}@git.test/app"}}}
    sent = {"parent_thread_id": SESSION, "request_kind": "prewarm", "window_number": 0, "workspaces": workspaces}
    stored = stored_header("x-codex-turn-metadata", json.dumps(sent))
    assert json.loads(stored) | {"workspaces": workspaces} == sent
    assert leaks(stored.encode()) == []
    assert stored_header("x-codex-turn-metadata", stored) == stored


def test_an_echo_of_a_hidden_value_is_hidden_and_a_session_id_is_not():
    redactor = Redactor()
    redactor.learn([("x-bf-vk", KEY), ("x-unknown-copy", SESSION), ("session-id", SESSION)], "/")
    assert redactor.header("x-request-id", f"for-{KEY}")[1] == stand_in(f"for-{KEY}")
    assert redactor.header("session-id", SESSION)[1] == SESSION
    assert redactor.text(f"{SESSION} was refused {KEY}") == f"{SESSION} was refused [redacted]"


def test_a_request_id_that_the_reply_also_has_under_an_unknown_name_is_stored():
    redactor, reply = Redactor(), [("x-provider-request-id", KEY), ("request-id", KEY)]
    for headers, path in (([], "/"), (reply, None), ([], "/")):
        redactor.learn(headers, path)
    assert redactor.header("request-id", KEY)[1] == KEY


NAMES = (
    st.text(string.ascii_letters + string.digits + "-_", min_size=1, max_size=20)
    | st.sampled_from(sorted(harmless.WORD_HEADERS | harmless.JSON_HEADERS | harmless.PARAMETERS))
    | st.sampled_from(["x-ratelimit-key", "retry-after", "x-stainless-extra", "sec-websocket-protocol", "location"])
).filter(lambda name: name.lower() not in harmless.SESSION_HEADERS | harmless.ID_HEADERS)
AROUND = st.text(string.printable[:95], max_size=12)


@given(NAMES, AROUND, AROUND)
def test_no_part_of_a_secret_is_stored_whatever_surrounds_it(name, before, after):
    for value in (KEY, f"{before}{KEY}{after}", json.dumps({before: {after: KEY}}), json.dumps({KEY: before})):
        redactor = Redactor()
        path = f"/v1/responses?{name}={value}&{value}"
        redactor.learn([(name, value)], path)
        stored = [*redactor.header(name, value), redactor.path(path), redactor.text(f"failed: {value}")]
        assert leaks(" ".join(stored).encode()) == []
