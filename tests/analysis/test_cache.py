import pytest

from tests.support.synthetic import answer, ask, call, column, flow, output, prose, run_of, said, tool, user

TOOLS = [tool("a"), tool("b")]
HISTORY = [user("go"), call("c"), output("c", prose(1500))]
FIRST = {"tools": TOOLS, "instructions": "It is 2026-01-02 10:00:00. Be brief."}


def pair(tmp_path, history=HISTORY, *, idle=5, cached=(0, 0), **changes):
    return run_of(
        tmp_path,
        flow(ask(*HISTORY, **FIRST), answer(said("ok"), usage=3100, cached=cached[0]), at=1.79e9),
        flow(
            ask(*history, said("ok"), user("on"), **(FIRST | changes)),
            answer(usage=3120, cached=cached[1]),
            at=1.79e9 + idle,
        ),
    )


@pytest.mark.parametrize(
    ("changes", "cause", "words"),
    [
        ({"tools": TOOLS[::-1]}, "tools_reordered", "b moved"),
        ({"tools": [*TOOLS, tool("new")]}, "tool_added", "tool new was added"),
        ({"tools": TOOLS[:1]}, "tool_removed", "tool b was removed"),
        ({"tools": [tool("a", "Changed."), tool("b")]}, "tool_changed", "tool a changed"),
        ({"instructions": "It is 2026-01-02 10:00:07. Be brief."}, "timestamp", "block 1"),
        ({"instructions": "It is 2026-01-02 10:00:00. Be kind."}, "instructions_changed", "block 1"),
        ({"model": "gpt-5-mini"}, "model", "from gpt-5 to gpt-5-mini"),
        ({"history": [*HISTORY[:2], output("c", "gone")]}, "output_rewritten", "call 1 (search)"),
        ({"history": HISTORY[:1]}, "history_changed", "tool calls"),
        ({"idle": 3600}, "expired", "60 minutes"),
        ({"cached": (2048, 0)}, "provider", "nothing changed"),
    ],
)
def test_the_first_change_is_named(tmp_path, changes, cause, words):
    requests = pair(tmp_path, **changes).requests
    assert column(requests, "cache_break") == [None, cause]
    assert words in requests["cache_break_detail"][1]


@pytest.mark.parametrize("changes", [{}, {"idle": 3600, "cached": (0, 3072)}, {"temperature": 0}])
def test_no_break_where_nothing_changed_or_the_cache_held(tmp_path, changes):
    run = pair(tmp_path, **changes)
    assert (column(run.requests, "cache_break"), column(run.requests, "prefix_share")) == ([None, None], [None, 1])
    assert "cache_break" not in set(run.findings["kind"])


def test_a_break_costs_the_premium_over_the_cached_price(tmp_path):
    run = pair(tmp_path, tools=TOOLS[::-1])
    row = run.requests.iloc[1]
    assert row.prefix_tokens == 0
    assert row.cache_break_tokens == pytest.approx(run.requests["estimated_input_tokens"][0], rel=0.02)
    assert row.cache_break_usd == pytest.approx(row.cache_break_tokens * (1.25 - 0.125) / 1e6)
    finding = run.findings.iloc[0]
    assert (finding.kind, finding.wasted_tokens, finding.wasted_usd) == (
        "cache_break",
        row.cache_break_tokens,
        pytest.approx(row.cache_break_usd),
    )
