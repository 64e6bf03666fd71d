"""Skipping what is known must never change the result."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.wire.limits import Unreadable
from agent_footprint.wire.scanner import Scanner
from agent_footprint.wire.sizes import json_size
from tests.support.synthetic import size

scalars = st.none() | st.booleans() | st.integers(0, 200) | st.floats(allow_nan=False) | st.text(max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
)
edits = st.lists(st.tuples(st.integers(0, 12), st.lists(values, max_size=4)), min_size=1, max_size=6)


def new_scanner():
    return Scanner(frozenset({"input"}), frozenset())


@given(edits, values, st.booleans(), st.sampled_from([None, 1]))
def test_a_history_that_grows_and_changes_reads_as_json_does(changes, extra, ensure_ascii, indent):
    scanner, history = new_scanner(), []
    for keep, added in changes:
        history = history[:keep] + added
        body = json.dumps({"before": extra, "input": history, "after": keep}, ensure_ascii=ensure_ascii, indent=indent)
        scan = scanner.scan(body.encode())
        items = (scan.known.made[: scan.shared] if scan.known else []) + [value.parsed for value in scan.fresh]
        assert json.dumps(items) == json.dumps(history)
        assert {name: value.parsed for name, value in scan.fields.items()} == {"before": extra, "after": keep}
        scanner.remember(scan, items)


@given(st.lists(values, max_size=3), st.integers(0, 60), st.text('{}[],:" 1a', max_size=2), st.integers(0, 2))
def test_a_damaged_body_is_refused_exactly_when_json_refuses_it(history, at, inserted, removed):
    text = json.dumps({"input": history, "model": "m"})
    scanner = new_scanner()
    scanner.remember(scanner.scan(text.encode()), history)
    damaged = text[:at] + inserted + text[at + removed :]
    try:
        valid = isinstance(json.loads(damaged), dict)
    except ValueError:
        valid = False
    if valid:
        scanner.scan(damaged.encode())
    else:
        with pytest.raises(Unreadable):
            scanner.scan(damaged.encode())


def test_only_the_new_items_are_parsed():
    scanner, history = new_scanner(), [{"n": n} for n in range(100)]
    scanner.remember(scanner.scan(json.dumps({"id": "a", "input": history}).encode()), None)
    scan = scanner.scan(json.dumps({"id": "a longer one", "input": [*history[:70], "x", "y"]}).encode())
    assert (scan.shared, [value.parsed for value in scan.fresh]) == (70, ["x", "y"])


@given(values)
def test_sizes_follow_the_rule(value):
    assert json_size(value) == size(value)


@pytest.mark.parametrize(("value", "expected"), [("é\n", 6), ("\ud83d", 8), ({"a": [1, None]}, 14), (1e-7, 5)])
def test_known_sizes(value, expected):
    assert json_size(value) == expected
