import pickle
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.formats import tags
from agent_footprint.formats.tags import Audit, audit
from agent_footprint.wire.credentials import MADE_UP_KEY
from tests.support.live import exchanges

# Written by the first release: one SSE exchange and two WebSocket turns. Never record it again.
HTTP, _, TURN = VERSION_1 = exchanges(Path(__file__).with_name("data") / "tag-version-1.flow")
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.binary(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["received", "forwarded", "crc32"]), inner),
    max_leaves=6,
)


def test_a_version_1_capture_still_reads():
    expected = Audit(True, auth_mode="allow", client_left=False, unchanged=True, recording="reverse proxy")
    assert [audit(exchange) for exchange in VERSION_1] == [expected] * 3
    assert pickle.loads(pickle.dumps(expected)) == expected


@pytest.mark.parametrize(
    "edited",
    [
        replace(HTTP, request_body=memoryview(HTTP.request_body + b" ")),
        replace(HTTP, response_body=None),
        replace(TURN, events=TURN.events[1:]),
        replace(TURN, request_body=b"{}"),
    ],
)
def test_an_edit_is_a_fault(edited):
    assert (audit(edited).unchanged, audit(edited).fault) == (False, tags.CAPTURE_EDITED)


@pytest.mark.parametrize("tag", [None, {}, "text", HTTP.tag | {"version": 2}])
def test_without_a_tag_that_we_know_only_the_headers_speak(tag):
    assert audit(replace(HTTP, tag=tag)) == Audit(authorization_present=True)


@pytest.mark.parametrize(
    ("headers", "query", "present", "made_up"),
    [
        ({}, "", False, False),
        ({}, "?key=real", True, False),
        ({"authorization": f"Bearer {MADE_UP_KEY}"}, f"?key={MADE_UP_KEY}", True, True),
        ({"x-api-key": MADE_UP_KEY, "cookie": "id=real"}, "", True, False),
        ({"x-api-key": f"{MADE_UP_KEY}, real"}, "", True, False),
    ],
)
def test_only_the_made_up_key_alone_counts_as_made_up(headers, query, present, made_up):
    found = audit(replace(HTTP, tag=None, request_headers=headers, path=f"/v1/responses{query}"))
    assert (found.authorization_present, found.made_up_key) == (present, made_up)


@given(st.sampled_from(["request", "response"]), st.dictionaries(st.sampled_from(sorted(HTTP.tag)), JUNK), JUNK)
def test_a_malformed_tag_never_vouches_for_an_exchange(direction, fields, seal):
    found = audit(replace(HTTP, tag=HTTP.tag | fields | {direction: seal}))
    assert found.unchanged is not True
    assert isinstance(found.authorization_present, bool)
