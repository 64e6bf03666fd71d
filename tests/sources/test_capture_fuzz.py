"""A damaged capture gives tables or a clear error, and nothing else."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.addons.savehar import SaveHar
from mitmproxy.io import tnetstring

from agent_footprint import FootprintError
from agent_footprint.analysis.query import read_profile
from tests.support.synthetic import ask, session, socket_flow, user

FLOWS = [*session([("search", "x")]), socket_flow((True, {"type": "response.create", **ask(user("go"))}), (False, {}))]
STATES = [each.get_state() for each in FLOWS]
CAPTURE = b"".join(map(tnetstring.dumps, STATES))
HAR = SaveHar().make_har(FLOWS)

oddities = st.sampled_from(
    [None, True, -1, 10**30, 1e300, "", "x", "[", "\x1b", "9999-12-31T23:59:59-23:00", [], [[]], [1, 2], {}, {"a": 1}]
)
choices = st.lists(st.integers(0, 1000), min_size=1, max_size=6)


def replaced(value, route, new):
    """`value` with the member that `route` leads to replaced."""
    if not route or not value or not isinstance(value, dict | list | tuple):
        return new
    copy = dict(value) if isinstance(value, dict) else list(value)
    key = list(copy)[route[0] % len(copy)] if isinstance(copy, dict) else route[0] % len(copy)
    copy[key] = replaced(copy[key], route[1:], new)
    return copy


def requests_in(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "fuzzed")).write_bytes(data)
        try:
            return len(read_profile([path]).requests)
        except FootprintError as error:
            assert str(error).startswith(f"{path}: ")
            return 0


@given(st.integers(0, len(CAPTURE)))
def test_a_cut_anywhere_keeps_each_complete_flow(length):
    ends = [sum(len(tnetstring.dumps(state)) for state in STATES[: n + 1]) for n in range(len(STATES))]
    assert requests_in(CAPTURE[:length]) == sum(end <= length for end in ends)


@given(
    st.integers(0, len(CAPTURE)),
    st.binary(max_size=3) | st.sampled_from([b"-", b"9", b":", b"]", b"}"]),
    st.integers(0, 3),
)
def test_damaged_bytes(at, inserted, removed):
    assert requests_in(CAPTURE[:at] + inserted + CAPTURE[at + removed :]) <= 3


@given(st.integers(0, 2), choices, oddities | st.binary(max_size=3))
def test_a_flow_with_a_field_of_the_wrong_type(index, route, odd):
    states = replaced(STATES, [index, *route], odd)
    assert index <= requests_in(b"".join(map(tnetstring.dumps, states))) <= 4


@given(st.integers(0, 2), choices, oddities | st.just("\ud83d"))
def test_a_har_entry_with_a_field_of_the_wrong_type(index, route, odd):
    entries = replaced(HAR["log"]["entries"], [index, *route], odd)
    assert 2 <= requests_in(json.dumps({"log": {"entries": entries}}).encode()) <= 4
