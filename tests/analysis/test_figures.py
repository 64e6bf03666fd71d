"""What diffs and budgets are never given as a figure."""

import pytest

from agent_footprint.analysis.figures import figures
from agent_footprint.analysis.query import read_profile
from tests.support.reports import report, searching
from tests.support.synthetic import answer, ask, flow, profile_of, user


@pytest.mark.parametrize(("changes", "tools"), [({}, {"shop/find"}), ({"definitions": []}, {"ToolSearch"})])
def test_only_a_report_with_no_definitions_takes_its_tools_from_the_requests(tmp_path, changes, tools):
    profile = read_profile([report(tmp_path / "report.json", searching(120) | changes)])
    assert {figure.subject for figure in figures(profile) if figure.scope == "tool"} == tools


@pytest.mark.parametrize(("model", "is_known"), [("gpt-5", True), ("home-made", False)])
def test_a_conversation_has_no_cost_if_a_request_has_no_price(tmp_path, model, is_known):
    headers = {"user-agent": "codex", "thread-id": "one"}
    flows = [flow(ask(user("go"), model=each), answer(usage=1000), headers=headers) for each in ("gpt-5", model)]
    found = figures(profile_of(tmp_path, *flows))
    (cost,) = (each.value for each in found if (each.scope, each.metric) == ("conversation", "cost_usd"))
    assert (cost is not None) == is_known
