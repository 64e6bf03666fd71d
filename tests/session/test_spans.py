"""Sums over spans against the plain way, and the work that long conversations and their text take."""

import gzip
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint import FootprintError, Run, load
from agent_footprint.analysis.watch import Watch
from agent_footprint.dialects.responses import Responses
from agent_footprint.session.tracker import Tracker
from agent_footprint.sources import flow as flow_source
from tests.support.synthetic import answer, ask, call, flow, output, profile_of, prose, session, tool, user, write

THREAD = {"user-agent": "codex", "thread-id": "t"}


def chain(turns, **settings):
    flows = [flow(ask(user("go")), answer(call("c0"), id="r0"))]
    for n in range(1, turns):
        body = ask(output(f"c{n - 1}", f"result {n}"), previous_response_id=f"r{n - 1}", **settings)
        flows.append(flow(body, answer(call(f"c{n}"), id=f"r{n}")))
    return flows


def counting(monkeypatch, owner, name):
    """Returns a list that gains an item each time that the function runs."""
    runs, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: runs.append(1) or function(*arguments))
    return runs


# For each request: whether it is readable, its tools, and the sizes of its outputs, which may change at any time.
edits = st.tuples(
    st.integers(0, 5), st.lists(st.sampled_from("ab"), max_size=3), st.lists(st.integers(1, 3), max_size=4)
)


@given(st.lists(edits, min_size=1, max_size=6), st.integers(0, 100))
def test_sums_over_spans_equal_sums_over_every_request(requests, cached):
    flows = []
    for readable, tools, sizes in requests:
        rounds = ([call(f"c{n}", "a"), output(f"c{n}", prose(20 * size))] for n, size in enumerate(sizes))
        body = ask(user("go"), *(item for items in rounds for item in items), tools=list(map(tool, tools)))
        flows.append(flow(body if readable else b"{", answer(usage=1000, cached=10 * cached), headers=THREAD))
    with tempfile.TemporaryDirectory() as folder:
        profile = profile_of(Path(folder), *flows)
    held = [step.context.spans() for step in profile.steps]
    for row in profile.calls.itertuples():
        rows = profile.outputs[profile.outputs["call_ordinal"] == row.call_ordinal]
        assert (row.requests_carried, row.carried_tokens) == (rows["request_ordinal"].nunique(), rows["tokens"].sum())
    assert len(profile.outputs) == sum(len(sizes) for readable, _, sizes in requests if readable)
    context = profile.context.set_index(["conversation", "request_ordinal"])
    unseen = context.loc[context["category"] == "unseen", "attributed_tokens"].to_dict()
    for row in profile.tools.itertuples():
        assert row.requests_offered == sum(row.tool in tools for readable, tools, _ in requests if readable)
        usd = 0
        for step, charge, spans in zip(profile.steps, profile.charges, held, strict=True):
            seen = 1000 - unseen.get((step.conversation, step.ordinal), 0)
            left = (seen - 10 * (100 - cached)) / seen * sum(span.measure.tokens for span in spans)
            for span in spans:
                read = min(max(left, 0), span.measure.tokens)
                left -= span.measure.tokens
                owner = span.call.tool if span.part.category == "tool_outputs" else span.part.tool
                if owner == row.tool and span.part.category != "tool_calls":
                    paid = read * charge.rates.cache_read + (span.measure.tokens - read) * charge.uncached_rate
                    usd += paid * seen / step.estimate
        assert row.cost_usd == pytest.approx(usd)


def test_a_chain_takes_spans_in_proportion_to_its_turns(tmp_path):
    profile = profile_of(tmp_path, *chain(300, tools=[tool("search")]))
    assert len(profile.session.spans) == 1 + 1 + 2 * 299
    assert profile.calls["requests_carried"].sum() == 299 * 300 // 2


def test_instructions_that_change_each_turn_do_not_make_the_history_enter_again(tmp_path):
    flows = [flow(ask(user("go"), instructions="It is 0."), answer(id="r0"))]
    for n in range(1, 50):
        flows.append(
            flow(ask(user("on"), instructions=f"It is {n}.", previous_response_id=f"r{n - 1}"), answer(id=f"r{n}"))
        )
    profile = profile_of(tmp_path, *flows)
    assert len(profile.session.spans) == 2 * 50
    assert set(profile.requests["cache_break"][1:]) == {"instructions_changed"}


def test_text_is_fetched_from_its_own_record(tmp_path, monkeypatch):
    run = Run(profile_of(tmp_path, *chain(50)))
    records = counting(monkeypatch, flow_source, "_state")
    assert (run.text(run.calls.iloc[30]), len(records)) == ("result 31", 1)


def test_a_whole_history_is_fetched_from_two_records_at_most(tmp_path, monkeypatch):
    run = Run(profile_of(tmp_path, *session([("search", f"result {n}") for n in range(30)])))
    records = counting(monkeypatch, flow_source, "_state")
    assert run.text(run.requests.iloc[20]).count("result") == 20
    assert len(records) <= 2


def test_a_compressed_file_is_not_decompressed_once_for_each_text(tmp_path, monkeypatch):
    path = write(tmp_path / "run.flow.gz", chain(20))
    path.write_bytes(gzip.compress(path.read_bytes()))
    run = load(path)
    readings = counting(monkeypatch, flow_source.FlowCapture, "contents_at")
    assert [run.text(row) for row in run.calls.itertuples()] == [*(f"result {n}" for n in range(1, 20)), ""]
    assert len(readings) == 2


@pytest.mark.parametrize("content", [b"", b"12:rubbish", b"{}"])
def test_text_from_a_file_that_has_changed_is_an_error(tmp_path, content):
    run = load(path := write(tmp_path / "run.flow", chain(3)))
    path.write_bytes(content)
    with pytest.raises(FootprintError, match=r"run\.flow: "):
        run.text(run.calls.iloc[0])


def test_following_tracks_only_what_is_new_unless_it_started_earlier(tmp_path, monkeypatch):
    late, *flows = flow(ask(user("slow")), answer()), *chain(20)
    watch, path = Watch([tmp_path], None), write(tmp_path / "run.flow", flows[:18])
    tracked = counting(monkeypatch, Tracker, "add")
    watch.poll()
    write(path, flows)
    assert (len(watch.poll().calls), len(tracked)) == (20, 20)
    write(path, [*flows, late])
    assert watch.poll().requests.equals(load(path).requests)


def test_a_fault_of_ours_is_not_called_a_bad_capture(tmp_path, monkeypatch):
    monkeypatch.setattr(Responses, "item", lambda self, item: {}["ours"])
    with pytest.raises(KeyError, match="ours"):
        profile_of(tmp_path, *chain(2))
    monkeypatch.setattr(flow_source.flows, "exchanges", lambda state: {}["ours too"])
    with pytest.raises(KeyError, match="ours too"):
        profile_of(tmp_path, *chain(2))
