import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, call, column, flow, output, prose, run_of, said, user, write

START = [user("go"), call("a"), output("a", prose(5000))]  # about 10,000 tokens


def unseen(run):
    rows = run.context[run.context["category"] == "unseen"]
    return dict(zip(rows["request_ordinal"], rows["attributed_tokens"], strict=True))


def test_the_estimate_s_own_error_is_not_unseen(tmp_path):
    assert unseen(run_of(tmp_path, flow(ask(*START), answer(usage=10_400)))) == {}


def test_unseen_input_is_not_spread_over_the_categories_or_charged_to_tools(tmp_path):
    run = run_of(tmp_path, flow(ask(*START), answer(usage=30_000, cached=20_000)))
    assert unseen(run) == {1: 30_000 - run.requests["estimated_input_tokens"][0]}
    seen = run.context[run.context["category"] != "unseen"]
    assert column(seen, "attributed_tokens") == column(seen, "tokens")
    # The cache held the front of the request, which is the unseen part, so the output was paid for in full.
    assert run.tools["cost_usd"][0] == pytest.approx(10_000 * 1.25 / 1e6, rel=0.01)


def test_what_the_server_holds_is_unseen_however_small(tmp_path):
    run = run_of(tmp_path, flow(ask(*START, previous_response_id="resp_elsewhere"), answer(usage=10_200)))
    assert unseen(run) == {1: 10_200 - run.requests["estimated_input_tokens"][0]}


def test_unseen_input_stays_until_growth_shows_that_it_changed(tmp_path):
    history, flows = list(START), []
    for number, usage in enumerate([15_000, 16_100, 22_000, 22_100]):
        flows.append(flow(ask(*history), answer(said("ok"), usage=usage)))
        history += [said("ok"), user(prose(500, number))]
    assert list(unseen(run_of(tmp_path, *flows)).values()) == pytest.approx([5000, 5000, 9900, 9050], abs=100)


@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(1, 3000)), min_size=1, max_size=8))
def test_rows_sum_to_the_request_s_figures(requests):
    turns = [item for number in range(3) for item in (said("ok"), user(prose(200, number)))]
    flows = [flow(ask(user("go"), *turns[: 2 * length]), answer(usage=usage)) for length, usage in requests]
    with tempfile.TemporaryDirectory() as folder:
        run = run_of(Path(folder), *flows)
    sums = run.context.groupby(["conversation", "request_ordinal"], sort=False).sum(min_count=1)
    assert column(sums, "attributed_tokens") == [usage for _, usage in requests]
    assert column(sums, "tokens") == column(run.requests, "estimated_input_tokens")
    assert column(sums, "bytes") == column(run.requests, "bytes")
    assert not (run.context["attributed_tokens"] < 0).any()


@pytest.mark.parametrize(("usage", "is_said"), [(11_000, False), (20_000, True)])
def test_the_report_says_when_over_a_tenth_is_unseen(tmp_path, usage, is_said):
    path = write(tmp_path / "a.flow", [flow(ask(*START), answer(usage=usage))])
    assert ("50% of the reported input" in footprint("report", path).stdout) == is_said
    assert footprint("report", path, "--html", tmp_path / "a.html").exit_code == 0
    assert "unseen" not in footprint("diff", path, path, "--json").stdout
