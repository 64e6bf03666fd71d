"""The filters, the `conversations` table and `--by`."""

import json
import time
from datetime import date, datetime, timedelta

import pytest

from agent_footprint import FootprintError, load
from agent_footprint.analysis.tables.schema import COST_PARTS
from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, call, column, flow, output, prose, tool, user, write

DAYS = ["2026-03-28", "2026-03-29", "2026-03-30"]  # summer time starts on the second


@pytest.fixture(autouse=True)
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def turn(thread, number, when, *, parent=None, model="gpt-5", client="codex", usage=True):
    history = [item for n in range(1, number) for item in (call(f"{thread}{n}"), output(f"{thread}{n}", prose(400, n)))]
    headers = (
        {"user-agent": f"{client}/1", "thread-id": thread, "x-opencode-session-id": thread}
        if client != "codex"
        else {"user-agent": "codex", "thread-id": thread}
    )
    if parent:
        headers["x-codex-parent-thread-id"] = parent
    reply = answer(call(f"{thread}{number}"), usage=1000 * number if usage else None, cached=1000 * (number - 1))
    body = ask(user(thread), *history, tools=[tool("search")], model=model)
    return flow(body, reply, headers=headers, at=datetime.fromisoformat(when).timestamp())


@pytest.fixture
def capture(tmp_path):
    flows = [
        turn("main", 1, "2026-03-28T23:58"),
        turn("main", 2, "2026-03-28T23:59"),
        turn("main", 3, "2026-03-29T00:01"),
        turn("helper", 1, "2026-03-29T00:02", parent="main", model="gpt-5-mini"),
        turn("main", 4, "2026-03-30T00:30"),
        turn("it's other", 1, "2026-03-30T12:00", client="opencode"),
        turn("third", 1, "2026-03-30T13:00", usage=False),
    ]
    return write(tmp_path / "run.flow", flows)


def test_a_conversation_that_began_earlier_keeps_its_ordinals_and_its_context(capture):
    whole, day = load(capture), load(capture, since=DAYS[1], until=date(2026, 3, 29))
    assert day.requests.equals(whole.requests[2:4].reset_index(drop=True))
    assert day.outputs.equals(whole.outputs[whole.outputs["request_ordinal"] == 3].reset_index(drop=True))
    assert day.context.equals(whole.context.merge(day.requests[["conversation", "request_ordinal"]]))
    assert day.text(day.outputs.iloc[0]) == prose(400, 1)
    assert column(day.calls, "call_id") == ["main3", "helper1"]


def test_periods_add_up(capture):
    def figures(run):
        return run.tools[["requests_offered", "calls", "carried_tokens", "cost_usd"]].sum()

    days = sum(figures(load(capture, since=day, until=day)) for day in DAYS)
    assert days.tolist() == pytest.approx(figures(load(capture)).tolist())


@pytest.mark.parametrize(
    ("keywords", "conversations"),
    [
        ({"client": "OpenCode"}, ["it's other"]),
        ({"conversation": "ma"}, ["main", "helper"]),
        ({"conversation": "helper"}, ["helper"]),
        ({"since": "2026-03-30T12:30"}, ["third"]),
        ({"until": datetime(2026, 3, 29)}, ["main"]),
        ({"since": "all", "until": "1h"}, ["main", "helper", "it's other", "third"]),
        ({"since": timedelta(days=99999)}, ["main", "helper", "it's other", "third"]),
    ],
)
def test_filters(capture, keywords, conversations):
    assert column(load(capture, **keywords).conversations, "conversation") == conversations


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--since", "today", "the requests are from 2026-03-28 to 2026-03-30"),
        ("--client", "claude", "there are: codex, opencode"),
        ("--project", "app", "only a log names its project"),
    ],
)
def test_a_filter_that_leaves_nothing_says_what_there_is(capture, option, value, said):
    for command in (
        ["report"],
        ["report", "--by", "conversation"],
        ["report", "--by", "day"],
        ["table", "conversations"],
    ):
        result = footprint(*command, capture, option, value)
        assert (result.exit_code, said in result.stderr) == (0, True)


@pytest.mark.parametrize("keywords", [{"since": "03/04/2026"}, {"until": "9999-12-31"}, {"since": "1h", "until": "2h"}])
def test_a_wrong_time_is_refused(capture, keywords):
    with pytest.raises(FootprintError, match=r"since|until"):
        load(capture, **keywords)


def test_conversations(capture):
    run = load(capture)
    table = run.conversations.set_index("conversation")
    main = table.loc["main"]
    assert (main.requests, main.peak_context_tokens, main.reported_input_tokens, main.output_tokens) == (
        4,
        4000,
        10_000,
        40,
    )
    assert main[list(COST_PARTS)].tolist() == pytest.approx([6000 * 0.125e-6, 0, 4000 * 1.25e-6, 40 * 10e-6, 0])
    assert table["cost_usd"].sum() == pytest.approx(run.requests["cost_usd"].sum())
    assert column(table, "parent_conversation") == [None, "main", None, None]
    assert table.loc["third", ["peak_context_tokens", "cost_usd", "input_usd"]].isna().all()


@pytest.mark.parametrize(
    ("key", "requests"),
    [
        ("day", dict(zip(DAYS, [2, 2, 3], strict=True))),
        ("model", {"gpt-5": 6, "gpt-5-mini": 1}),
        ("project", {None: 7}),
        ("conversation", {"main": 5, "it's other": 1, "third": 1}),
    ],
)
def test_groups_add_up_to_the_totals(capture, key, requests):
    report = json.loads(footprint("report", capture, "--by", key, "--json").stdout)
    assert [(group[key], group["requests"]) for group in report["groups"]] == list(requests.items())
    for name in ("cost_usd", *COST_PARTS):
        assert sum(group[name] or 0 for group in report["groups"]) == pytest.approx(report["totals"][name])
    assert f"By {key}" in footprint("report", capture, "--by", key).stdout


def test_a_sub_agent_stands_under_its_parent(capture):
    lines = footprint("report", capture, "--by", "conversation").stdout.splitlines()
    at = next(index for index, line in enumerate(lines) if line.startswith("main"))
    assert lines[at + 1].startswith("└ helper")


def test_a_cost_that_leaves_out_requests_is_marked(capture):
    assert "* leaves out 1 request with no usage" in footprint("report", capture, "--by", "day").stdout


def test_many_conversations_lead_with_the_costliest_and_how_to_open_one(capture):
    report = footprint("report", capture, "--since", DAYS[0]).stdout
    assert report.index("Costliest conversations") < report.index("What to change")
    assert f"Open one: footprint report {capture} --since {DAYS[0]} --conversation main\n" in report
    opened = footprint("report", capture, "--conversation", "main").stdout
    assert ("5 requests, 2 conversations" in opened, "Costliest" in opened) == (True, False)


def test_the_command_that_opens_one_keeps_the_prices(capture, tmp_path):
    prices = tmp_path / "prices.toml"
    prices.write_text('[models."gpt-5"]\ninput = 100.0\noutput = 100.0\n')
    assert (
        f"report {capture} --prices {prices} --conversation" in footprint("report", capture, "--prices", prices).stdout
    )
