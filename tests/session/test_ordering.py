"""An exchange that two files hold counts once, and a retry is no such copy."""

import json

import pytest
from mitmproxy.addons.savehar import SaveHar
from pandas.testing import assert_frame_equal

from agent_footprint import load
from tests.support.synthetic import answer, ask, column, flow, session, socket_flow, user, write

AT = 1_800_000_000.123456
REQUEST = ask(user("go"))


def export(path, flows, *, milliseconds=False):
    document = SaveHar().make_har(flows)
    for entry in document["log"]["entries"]:
        if milliseconds:  # as a browser writes it
            entry["startedDateTime"] = entry["startedDateTime"][:23] + "Z"
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("har_first", [False, True])
def test_a_capture_and_its_export_give_the_tables_of_the_capture(har_first, tmp_path):
    turn, done = {"type": "response.create", **ask(user("hi"))}, {"type": "response.completed", "response": answer()}
    flows = [*session([("find", "one"), ("find", "two")]), socket_flow(*[(True, turn), (False, done)] * 2)]
    capture, har = write(tmp_path / "run.flow", flows), export(tmp_path / "run.har", flows)
    alone, both = load(capture), load(har, capture) if har_first else load(capture, har)
    assert len(alone.requests) == 5
    for name in ("requests", "calls", "context"):
        assert_frame_equal(getattr(both, name), getattr(alone, name))


def test_overlapping_exports_count_each_exchange_once(tmp_path):
    flows = session([("find", "one"), ("find", "two"), ("find", "three")])
    for number, each in enumerate(flows):
        each.request.timestamp_start = AT + number
    export(tmp_path / "early.har", flows[:3])
    export(tmp_path / "late.har", flows[1:], milliseconds=True)
    run = load(tmp_path)
    assert column(run.requests, "request_ordinal") == [1, 2, 3, 4]
    assert column(run.calls, "requests_carried") == [3, 2, 1]


@pytest.mark.parametrize("whole", ["run.flow", "run.har"])
def test_the_copy_with_the_whole_reply_is_kept(whole, tmp_path):
    def copy(name):
        return [flow(REQUEST, answer(usage=70) if name == whole else None, at=AT)]

    write(tmp_path / "run.flow", copy("run.flow"))
    export(tmp_path / "run.har", copy("run.har"))
    requests = load(tmp_path).requests
    assert (column(requests, "reported_input_tokens"), column(requests, "capture")) == ([70], [str(tmp_path / whole)])


@pytest.mark.parametrize("apart", [0, 0.001, 0.05, 5])
def test_identical_requests_in_one_capture_all_count(apart, tmp_path):
    flows = [flow(REQUEST, answer(id="canned"), at=AT + apart * number) for number in range(3)]
    assert len(load(write(tmp_path / "run.flow", flows)).requests) == 3
    export(tmp_path / "run.har", flows)
    assert len(load(tmp_path).requests) == 3


@pytest.mark.parametrize(
    "other",
    [
        flow(REQUEST, answer(id="first"), at=AT + 0.05),
        flow(REQUEST, answer(id="second"), at=AT),
        flow(ask(user("no")), answer(id="first"), at=AT),
    ],
    ids=["a retry", "another reply", "another request"],
)
def test_what_only_looks_alike_in_another_file_counts(other, tmp_path):
    write(tmp_path / "one.flow", [flow(REQUEST, answer(id="first"), at=AT)])
    export(tmp_path / "two.har", [other])
    assert len(load(tmp_path).requests) == 2
