import pytest

from tests.support.synthetic import PATHS, answer, ask, call, column, flow, output, prose, run_of, said, tool, user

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
    assert row.cache_break_tokens == 3100
    assert row.cache_break_usd == pytest.approx(row.cache_break_tokens * (1.25 - 0.125) / 1e6)
    finding = run.findings.iloc[0]
    assert (finding.kind, finding.wasted_tokens, finding.wasted_usd) == (
        "cache_break",
        row.cache_break_tokens,
        pytest.approx(row.cache_break_usd),
    )


def talk(turns):
    return [item for n in range(turns) for item in (user(f"{prose(300)} {n}"), {"role": "assistant", "content": "ok"})][
        :-1
    ]


def claude(
    turns, size, read, written, *, at, model="claude-sonnet-4-6", hour=False, reply=(), messages=None, **settings
):
    usage = {
        "input_tokens": size - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h" if hour else "5m"}}
    body = {"model": model, "messages": messages or talk(turns), **mark, **settings}
    message = {"type": "message", "content": [{"type": "text", "text": "ok"}], "usage": usage, **dict(reply)}
    return flow(body, message, path=PATHS["anthropic"], at=1.79e9 + at, headers={"x-claude-code-session-id": "s"})


def last_row(tmp_path, *flows):
    row = run_of(tmp_path, *flows).requests.tail(1)
    return tuple(column(row, name)[0] for name in ("cache_break", "cache_break_tokens", "expected_cached_tokens"))


@pytest.mark.parametrize(
    ("first", "second", "read", "expected"),
    [
        ({}, {"at": 10}, 9000, (None, None, 9000)),
        ({}, {"at": 10}, 8500, (None, None, 9000)),
        ({}, {"at": 10}, 6000, ("provider", 3000, 9000)),
        ({}, {"at": 400}, 0, ("expired", 9000, 0)),
        ({}, {"at": 400}, 9000, (None, None, 0)),
        ({"hour": True}, {"at": 400, "hour": True}, 0, ("provider", 9000, 9000)),
        ({"hour": True}, {"at": 4000, "hour": True}, 2000, ("expired", 7000, 0)),
        ({}, {"at": 10, "thinking": {"type": "adaptive"}}, 0, ("setting_changed", 9000, 0)),
        ({}, {"at": 10, "temperature": 0}, 0, ("provider", 9000, 9000)),
        ({}, {"at": 10, "model": "claude-opus-4-6"}, 0, ("model", 9000, 0)),
        ({}, {"at": 10, "system": "New."}, 1500, ("instructions_changed", 7500, 0)),
        ({}, {"at": 10, "system": "New."}, 9000, (None, None, 0)),
    ],
)
def test_usage_gives_the_size_of_a_loss_and_the_rules_its_cause(tmp_path, first, second, read, expected):
    flows = [claude(1, 9000, 0, 9000, at=0, **first), claude(2, 9900, read, 9900 - read, **second)]
    assert last_row(tmp_path, *flows) == expected


def test_nothing_breaks_below_a_models_minimum(tmp_path):
    small = [claude(n, 3000 + n, 0, 0, at=400 * n, model="claude-haiku-4-5", system=f"Run {n}.") for n in (1, 2)]
    assert last_row(tmp_path, *small) == (None, None, 0)


def test_a_failed_request_between_two_others_does_not_hide_a_miss(tmp_path):
    failed = claude(2, 0, 0, 0, at=5)
    failed.response.status_code, failed.response.content = 529, b"{}"
    assert last_row(tmp_path, claude(1, 9000, 0, 9000, at=0), failed, claude(2, 9900, 0, 9900, at=10))[:2] == (
        "provider",
        9000,
    )


def test_an_edit_falls_back_to_the_last_prefix_that_was_written_before_it(tmp_path):
    edited = [*talk(4)[:2], user("edited"), *talk(4)[3:]]
    earlier = [claude(n, 3000 * n, 3000 * (n - 1), 3000, at=n) for n in (1, 2, 3)]
    row = last_row(tmp_path, *earlier, claude(4, 9500, 3000, 6500, at=9, messages=edited))
    assert row == ("history_changed", 6000, 3000)


def test_a_change_after_the_cache_has_expired_is_not_blamed(tmp_path):
    edited = [user("edited"), *talk(3)[1:]]
    earlier = [claude(n, 3000 * n, 3000 * (n - 1), 3000, at=n) for n in (1, 2)]
    assert last_row(tmp_path, *earlier, claude(3, 7000, 0, 7000, at=900, messages=edited))[:2] == ("expired", 6000)


@pytest.mark.parametrize(("reason", "cause"), [("tools_changed", "tool_changed"), ("unavailable", "provider")])
def test_the_providers_own_diagnosis_names_what_we_cannot_see(tmp_path, reason, cause):
    diagnosed = claude(2, 9900, 0, 9900, at=9, reply={"diagnostics": {"cache_miss_reason": {"type": reason}}})
    row = run_of(tmp_path, claude(1, 9000, 0, 9000, at=0), diagnosed).requests.iloc[1]
    assert (row.cache_break, f"the provider says: {reason}" in row.cache_break_detail) == (cause, True)


def test_openai_serves_whole_blocks_also_to_another_conversation(tmp_path):
    def opening(text, model):
        return flow(ask(user(text), instructions=prose(1000), model=model), answer(said("ok")))

    for model, granularity in (("gpt-5", 128), ("gpt-5.6", 1)):
        run = run_of(tmp_path, opening("a", model), opening("b", model))
        shared = run.context.set_index("category")["tokens"]["instructions"].iloc[0]
        first, second = column(run.requests, "expected_cached_tokens")
        assert (first, second % granularity) == (0, 0)
        assert shared - granularity <= second <= shared + 2
    assert column(run_of(tmp_path, opening("a", "homemade")).requests, "expected_cached_tokens") == [None]


def test_reasoning_that_the_provider_drops_is_foreseen_and_is_no_finding(tmp_path):
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "A" * 9000}
    start = [user(prose(1500))]
    turn = [*start, thought, call("c"), output("c", prose(1500))]
    sizes = column(run_of(tmp_path, flow(ask(*start)), flow(ask(*turn))).requests, "estimated_input_tokens")
    run = run_of(
        tmp_path,
        flow(ask(*turn), answer(said("ok"), usage=sizes[1], cached=1024)),
        flow(ask(*turn, said("ok"), user("on")), answer(usage=sizes[1] - 1600, cached=sizes[0] // 128 * 128)),
    )
    row = run.requests.iloc[1]
    assert (row.cache_break, row.expected_cached_tokens) == ("provider", row.cached_input_tokens)
    assert "reasoning" in row.cache_break_detail
    assert "cache_break" not in set(run.findings["kind"])
