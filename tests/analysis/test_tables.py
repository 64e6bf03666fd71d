import re
from pathlib import Path

import pytest

from agent_footprint.analysis.tables.schema import TABLES
from tests.support.synthetic import (
    answer,
    ask,
    call,
    column,
    flow,
    output,
    prose,
    run_of,
    said,
    session,
    size,
    tool,
    user,
)

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", TABLES)
def test_an_empty_table_keeps_its_columns_and_dtypes(tmp_path, name):
    empty, full = (
        run_of(tmp_path, flow(b"", path="/other")),
        run_of(tmp_path, *session([("a", "…1 tokens truncated…")], instructions="Be brief.")),
    )
    assert (len(getattr(empty, name)), len(getattr(full, name)) > 0) == (0, True)
    for run in (empty, full):
        assert {key: str(dtype) for key, dtype in getattr(run, name).dtypes.items()} == TABLES[name]


@pytest.mark.parametrize("name", TABLES)
def test_every_column_is_documented(name):
    section = (DOCS / "tables.md").read_text().split(f"## `{name}`")[1].split("\n## ")[0]
    assert set(TABLES[name]) - set(re.findall(r"`(\w+)`", section)) <= {"capture", "conversation"}


def test_tools_sum_their_definitions_and_outputs(tmp_path):
    tools = [tool("mcp__docs__find"), tool("idle")]
    run = run_of(
        tmp_path, *session([("mcp__docs__find", "abc"), ("mcp__docs__find", "de"), ("unlisted", "")], tools=tools)
    )
    rows = run.tools.set_index("tool").loc[["find", "idle", "unlisted"]]
    assert column(rows, "server") == ["docs", None, None]
    assert column(rows, "definition_bytes") == [*map(size, tools), None]
    assert (column(rows, "requests_offered"), column(rows, "calls"), column(rows, "output_bytes")) == (
        [4, 4, 0],
        [2, 0, 1],
        [9, 0, 2],
    )
    outputs = run.calls.groupby("tool")["carried_tokens"].sum()
    assert rows["carried_tokens"]["find"] == 4 * rows["definition_tokens"]["find"] + outputs["find"]
    assert rows["cost_usd"].isna().all()


def test_growth_in_reported_usage_goes_to_what_was_added(tmp_path):
    start = [{"role": "developer", "content": prose(500)}, user("go")]
    run = run_of(
        tmp_path,
        flow(ask(*start), answer(call("a"), usage=1000)),
        flow(ask(*start, call("a"), output("a", prose(500))), answer(usage=2200)),
    )
    attributed = run.context.pivot(index="category", columns="request_ordinal", values="attributed_tokens")
    assert list(attributed.sum()) == [1000, 2200]
    assert attributed[2]["instructions"] == attributed[1]["instructions"]
    assert attributed[2]["tool_outputs"] + attributed[2]["tool_calls"] == 1200


def test_a_tool_s_cost_is_its_share_of_the_bill(tmp_path):
    run = run_of(tmp_path, flow(ask(call("a"), output("a", prose(10_000))), answer(usage=20_000)))
    assert run.requests["cost_usd"][0] == pytest.approx((20_000 * 1.25 + 10 * 10) / 1e6)
    assert run.tools["cost_usd"][0] == pytest.approx(20_000 * 1.25 / 1e6, rel=0.01)
    assert run.requests["reported_window_share"][0] == 20_000 / run.requests["context_window"][0]


def test_scripted_usage_and_unknown_models_give_null(tmp_path):
    scripted = flow(ask(user("a")), answer(usage=50), response_headers={"x-footprint-scripted": "1"})
    requests = run_of(tmp_path, scripted, flow(ask(user("b"), model="no-such-model"), answer(usage=50))).requests
    assert (column(requests, "reported_input_tokens"), column(requests, "cost_usd")) == ([None, 50], [None, None])


def test_a_body_that_spells_numbers_shortly_still_adds_up(tmp_path):
    body = b'{"input":[{"type":"x","n":[' + b",".join([b"1e9"] * 50) + b"]}]}"
    assert run_of(tmp_path, flow(body)).context["bytes"].sum() == len(body)


def test_the_text_behind_each_kind_of_row(tmp_path):
    listed = [{"type": "input_text", "text": "é"}]
    history = [
        user("go"),
        call("a"),
        output("a", "one"),
        output("a", "two"),
        call("b"),
        output("b", listed),
        said("ok"),
    ]
    run = run_of(tmp_path, flow(ask(*history, tools=[tool("search")])))
    assert [run.text(row) for row in run.outputs.itertuples()] == ["one", "two", '[{"type":"input_text","text":"é"}]']
    assert run.text(run.calls.iloc[0]) == "one\ntwo"
    assert run.text(run.context.query("category == 'assistant'").iloc[0]) == "ok"
    assert '"description":"A tool."' in run.text(run.tools.iloc[0])
    assert "go\n{}\none" in run.text(dict(run.requests.iloc[0]))


def test_a_run_shows_itself_in_a_notebook_with_names_as_text(tmp_path):
    shown = run_of(tmp_path, *session([("<img src=x>", "ok")]))._repr_html_()
    assert "2 requests" in shown and "&lt;img src=x&gt;" in shown and "<img" not in shown


def test_a_definition_that_changes_back_is_the_latest(tmp_path):
    tools = [tool("a", "Short."), tool("a", "Long. " * 50), tool("a", "Short.")]
    run = run_of(tmp_path, *(flow(ask(user("go"), tools=[each]), answer()) for each in tools))
    assert column(run.tools, "definition_bytes") == [size(tools[0])]
