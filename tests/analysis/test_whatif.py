import json
import pickle
import random
from datetime import datetime

import numpy as np
import pytest

from agent_footprint import FootprintError, load
from agent_footprint.analysis.whatif import recounting
from agent_footprint.analysis.whatif.piles import Piles
from tests.support.billing import MODEL, START, Round, Script, billed, billed_capture, billed_flows, price_file
from tests.support.invoke import footprint
from tests.support.synthetic import (
    answer,
    ask,
    call,
    column,
    flow,
    output,
    profile_of,
    prose,
    run_of,
    said,
    session,
    tool,
    user,
)

IDLE = ("mcp__idle__a", "mcp__idle__b")
WORK = Script([Round(prose(400, n)) for n in range(4)], tools=("mcp__docs__search", *IDLE))
PAUSED = WORK.but(rounds=[Round(prose(400, n), pause=pause) for n, pause in enumerate((5, 900, 5, 4000, 900))])
WRITTEN = "cache_creation_input_tokens"
NO_CHANGES = [
    {},
    {"cap_output": 10**9},
    {"mask_after": 10**9},
    {"compact_at": 10**9},
    {"cache_lifetime": "5m"},
    {"model": MODEL},
]


def sizes(run):
    return column(run.requests, "reported_input_tokens")


def assert_comes_true(predicted, recorded):
    requests = recorded.requests
    assert column(predicted.requests, "after_input_tokens") == column(requests, "reported_input_tokens")
    assert column(predicted.requests, "after_cached_tokens") == column(requests, "cached_input_tokens")
    assert column(predicted.requests, "after_cost_usd") == pytest.approx(column(requests, "cost_usd"))
    assert predicted.after.cost_usd == pytest.approx(requests["cost_usd"].sum())


@pytest.mark.parametrize("changes", NO_CHANGES)
def test_no_change_saves_exactly_nothing_and_real_misses_stay(tmp_path, changes):
    run = billed(tmp_path, PAUSED.but(misses=(1,)))
    result = run.whatif(**changes)
    assert (result.saved_tokens, result.saved_usd, result.after) == (0, 0, result.before)
    assert result.before.input_tokens == sum(sizes(run))
    assert result.before.cost_usd == pytest.approx(run.requests["cost_usd"].sum())


@pytest.mark.parametrize("pattern", ["idle", "IDLE", "idle/*", "mcp__idle", "mcp__idle__*", ["a", "idle/b"]])
def test_without_a_server_comes_true(tmp_path, pattern):
    script = PAUSED.but(misses=(1,))
    assert_comes_true(
        billed(tmp_path, script).whatif(without=pattern), billed(tmp_path, script.but(tools=WORK.tools[:1]))
    )


def test_tools_stay_in_the_cache_however_much_of_the_input_is_unseen(tmp_path):
    tools, history = [tool("idle", prose(500))], [user("go"), said("ok"), user("on")]
    first = flow(ask(history[0], tools=tools), answer(usage=50_000, cached=0))
    second = flow(ask(*history, tools=tools), answer(usage=50_010, cached=10_240))
    rows = run_of(tmp_path, first, second).whatif(without="idle").requests
    saved = rows["before_input_tokens"][1] - rows["after_input_tokens"][1]
    assert saved > 1000
    assert rows["after_cached_tokens"][1] == 10_240 - saved


def test_without_the_tool_that_broke_the_cache_there_is_no_break(tmp_path):
    run = billed(tmp_path, WORK.but(late_tools=("mcp__late__a",)))
    assert column(run.requests, "cache_break")[2] == "tool_added"
    assert_comes_true(run.whatif(without="late"), billed(tmp_path, WORK))


def test_without_any_tool_the_providers_tool_prompt_goes_too(tmp_path):
    talk = Script([Round("more", None)] * 2, tools=IDLE)
    assert_comes_true(billed(tmp_path, talk).whatif(without="*"), billed(tmp_path, talk.but(tools=())))


def test_a_prefix_that_becomes_too_short_is_not_cached(tmp_path):
    result = billed(tmp_path, Script([Round("more", None)], tools=IDLE, system="Be brief.")).whatif(without="*")
    assert result.after.cached_tokens == 0 < result.before.cached_tokens
    assert result.after.cost_usd == pytest.approx((result.after.input_tokens * 10 + 20 * 50) / 1e6)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("docs", r"was called.*docs/search \(4 calls\)"), ("*", "was called"), ("idel", "never called: idle/a, idle/b")],
)
def test_without_refuses_what_was_called_and_what_is_not_there(tmp_path, pattern, words):
    with pytest.raises(FootprintError, match=words):
        billed(tmp_path, WORK).whatif(without=pattern)


def test_a_tool_that_a_script_called_was_called():
    with pytest.raises(FootprintError, match=r"was called.*ci/get_log"):
        load("captures/codex-code-mode.flow").whatif(without="ci")


def test_a_cap_saves_one_write_and_then_reads(tmp_path):
    run = billed(tmp_path, Script([Round(prose(1000)), Round("ok"), Round("ok")]))
    excess = run.calls["tokens"][0] - 500
    result = run.whatif(cap_output=500)
    assert result.saved_tokens == 3 * excess
    assert result.saved_usd == pytest.approx(excess * (12 + 1 + 1) / 1e6)


def test_masking_is_charged_for_its_break_and_can_cost_more(tmp_path):
    run = billed(tmp_path, Script([Round(prose(200)), Round(prose(2000), None), Round("ok", None)]))
    size, freed = sizes(run), run.calls["tokens"][0] - 30
    result = run.whatif(mask_after=2)
    # The fourth request is the first without the output, and only the first one's prefix still serves it.
    assert column(result.requests, "after_input_tokens") == [*size[:3], size[3] - freed]
    assert column(result.requests, "after_cached_tokens") == [0, size[0], size[1], size[0]]
    assert result.saved_tokens == freed
    assert result.saved_usd == pytest.approx((freed * 12 - (size[2] - size[0]) * (12 - 1)) / 1e6)
    assert result.saved_usd < 0


def test_compaction_is_charged_for_its_summary_and_its_break(tmp_path):
    run = billed(tmp_path, Script([Round(prose(9000, n)) for n in range(3)] + [Round("ok")]))
    size = sizes(run)
    result = run.whatif(compact_at=size[3] - 1)
    base = column(result.requests, "after_cached_tokens")[3]
    assert size[0] - 10 < base < size[0]  # all of the first request but the user's words
    after = base + 8000
    assert column(result.requests, "after_input_tokens") == [*size[:3], after, after + size[4] - size[3]]
    assert column(result.requests, "summary_input_tokens") == [0, 0, 0, size[3], 0]
    assert (result.after.requests, result.after.output_tokens) == (6, result.before.output_tokens + 8000)
    # The summary reads what the turn would have read. Then the turn is sent, and the next one reads less.
    extra = 8000 * 50 + base * 1 + 8000 * 12
    assert result.saved_usd == pytest.approx(((size[3] - after) * 1 - extra) / 1e6)


@pytest.mark.parametrize(("model", "kept"), [(MODEL, slice(0, 3)), ("claude-opus-4-7", slice(3, 5))])
def test_requests_that_went_to_the_model_already_keep_their_size(tmp_path, model, kept):
    script = WORK.but(headers={"x-claude-code-session-id": "one", "user-agent": "claude-cli/2.1.0"})
    later = billed_flows(tmp_path, script.but(model="claude-opus-4-7", misses=(3,)))[3:]
    flows = [*billed_flows(tmp_path, script)[:3], *later]
    for each in flows:  # as in a log, which omits some of the input
        reply = json.loads(each.response.content)
        reply["usage"]["cache_read_input_tokens" if reply["usage"]["cache_read_input_tokens"] else WRITTEN] += 9000
        each.response.content = json.dumps(reply).encode()
    rows = run_of(tmp_path, *flows).whatif(model=model).requests
    assert column(rows, "after_input_tokens")[kept] == column(rows, "before_input_tokens")[kept]
    assert rows["after_cached_tokens"][3] == rows["after_input_tokens"][2]


def growing(sizes, replies):
    """A conversation that only adds to its history, whatever the sizes that the provider reports."""
    history = [user("go")]
    for size, items in zip(sizes, replies, strict=True):
        yield flow(ask(*history), answer(usage=size))
        history = history + items


def test_what_was_summarised_cannot_leave_the_context_again(tmp_path):
    sizes = [1000, 91_000, 121_000, 61_000, 62_000]
    run = run_of(tmp_path, *growing(sizes, [[said("ok"), user("on")]] * 5))
    rows = run.whatif(compact_at=90_000).requests
    first, summarised, grown, shrunk, _ = column(rows, "after_input_tokens")
    assert grown == summarised + 30_000
    # Half of the history left with no trace, and so did half of what came after the summary.
    assert shrunk == pytest.approx(summarised + 15_000, abs=20)
    assert first < summarised < 10_000


def test_reasoning_that_came_after_a_summary_leaves_in_full(tmp_path):
    def task(name):
        thought = {"type": "reasoning", "encrypted_content": name * 4000, "summary": []}
        return [thought, call(name), output(name, "ok")], [said("ok"), user("on")]

    sizes = [1000, 2000, 91_000, 121_000, 101_000]
    rows = run_of(tmp_path, *growing(sizes, [*task("a"), *task("b"), []])).whatif(compact_at=90_000).requests
    *_, summarised, grown, shrunk = column(rows, "after_input_tokens")
    assert (grown, shrunk) == (summarised + 30_000, summarised + 10_000)


@pytest.mark.parametrize(("real", "asked", "seconds"), [(300, "1h", 3600), (3600, "5m", 300)])
def test_another_lifetime_comes_true(tmp_path, real, asked, seconds):
    script = PAUSED.but(lifetime=real, misses=(1,))
    assert_comes_true(
        billed(tmp_path, script).whatif(cache_lifetime=asked), billed(tmp_path, script.but(lifetime=seconds))
    )


def test_a_lifetime_that_the_provider_does_not_sell_changes_nothing_and_says_so(tmp_path):
    first = ask(user(prose(1000)))
    flows = [flow(first, answer(usage=2100), at=START), flow(first, answer(usage=2100), at=START + 1800)]
    result = run_of(tmp_path, *flows).whatif(cache_lifetime="1h")
    assert result.saved_usd == 0
    assert any("Only Claude's cache" in each for each in result.assumptions)


def test_all_at_once_on_a_model_with_another_tokeniser_comes_true(tmp_path):
    result = billed(tmp_path, PAUSED).whatif(model="claude-opus-4-7", without="idle", cache_lifetime="1h")
    other = PAUSED.but(model="claude-opus-4-7", tools=WORK.tools[:1], lifetime=3600)
    requests = billed(tmp_path, other).requests
    assert column(result.requests, "after_input_tokens") == column(requests, "reported_input_tokens")
    assert column(result.requests, "after_cached_tokens") == column(requests, "cached_input_tokens")
    # The scripted provider writes as many tokens on any model.
    assert result.after.cost_usd == pytest.approx(requests["cost_usd"].sum(), rel=0.01)


@pytest.mark.slow
def test_workers_count_as_one_process_does(tmp_path, monkeypatch):
    run = load([billed_capture(tmp_path, WORK.but(prompt=prompt)) for prompt in ("one", "two")])
    here = run.whatif(model="gpt-5")
    monkeypatch.setattr(recounting, "PARALLEL_FROM_PARTS", 0)
    assert run.whatif(model="gpt-5") == here
    assert here.saved_tokens


def test_another_vendor_has_its_own_cache(tmp_path):
    script = WORK.but(rounds=[Round(prose(400), pause=pause) for pause in (5, 400, 900)])
    result = billed(tmp_path, script).whatif(model="gpt-5")
    size, cached = (column(result.requests, name) for name in ("after_input_tokens", "after_cached_tokens"))
    # Ten minutes, blocks of 128 tokens, and no fee for a write.
    assert cached == [0, size[0] // 128 * 128, size[1] // 128 * 128, 0]
    usd = (sum(size) - sum(cached)) * 1.25 + sum(cached) * 0.125 + result.after.output_tokens * 10
    assert result.after.cost_usd == pytest.approx(usd / 1e6)


def test_a_request_that_falls_to_a_lower_tier_is_priced_there(tmp_path):
    script = Script([Round(prose(3000))], model="claude-sonnet-4-5", system=" a" * 197_000)
    run = load(billed_capture(tmp_path, script))
    result = run.whatif(cap_output=100)
    (first, second), after = sizes(run), column(result.requests, "after_input_tokens")[1]
    assert after < 200_000 < second
    assert run.requests["cost_usd"][1] == pytest.approx((first * 0.6 + (second - first) * 7.5 + 225) / 1e6)
    assert result.requests["after_cost_usd"][1] == pytest.approx((first * 0.3 + (after - first) * 3.75 + 150) / 1e6)


def test_unknown_is_null(tmp_path):
    unbilled = run_of(tmp_path, *session([("search", prose(900))], tools=[tool("search")], idle_turns=1))
    result = unbilled.whatif(cap_output=100)
    assert (result.before.cost_usd, result.after.cost_usd, result.saved_usd, result.after.cached_tokens) == (None,) * 4
    assert (result.input_basis, result.before.input_tokens) == (
        "estimated",
        unbilled.requests["estimated_input_tokens"].sum(),
    )
    assert result.saved_tokens == 2 * (unbilled.calls["tokens"][0] - 100)

    result = billed(tmp_path, WORK).whatif(model="no-such-model")
    assert (result.after.cost_usd, result.saved_usd, result.saved_tokens) == (None, None, 0)
    assert result.before.cost_usd > 0
    assert any("No price is known for 5 requests after" in each for each in result.assumptions)


def test_a_period_counts_its_own_requests_under_a_change_that_began_earlier(tmp_path):
    changes = {"mask_after": 1, "compact_at": 3000, "cache_lifetime": "1h"}
    whole = billed(tmp_path, PAUSED).whatif(**changes).requests
    part = billed(tmp_path, PAUSED, since=datetime.fromtimestamp(START + 906)).whatif(**changes)
    assert column(part.requests, "request_ordinal") == [4, 5, 6]
    assert part.after.cost_usd == pytest.approx(whole["after_cost_usd"][3:].sum())
    with pytest.warns(UserWarning, match="no request"):
        nothing = billed(tmp_path, PAUSED, client="codex").whatif(**changes, model="gpt-5")
    assert (nothing.saved_tokens, nothing.saved_usd, nothing.before.requests) == (None, None, 0)


@pytest.mark.parametrize(
    "changes",
    [
        {"cap_output": 0},
        {"mask_after": -1},
        {"compact_at": "9"},
        {"cache_lifetime": "2h"},
        {"model": " "},
        {"without": ""},
    ],
)
def test_a_value_that_makes_no_sense_is_refused(tmp_path, changes):
    with pytest.raises(FootprintError, match=next(iter(changes)).replace("_", "-")):
        billed(tmp_path, WORK).whatif(**changes)


def random_script(rng, prompt):
    rounds = [
        Round(
            prose(rng.choice((3, 200, 900)), n), rng.choice(("mcp__docs__search", None)), rng.choice((5, 5, 900, 4000))
        )
        for n in range(rng.randint(1, 9))
    ]
    return WORK.but(
        rounds=rounds,
        prompt=prompt,
        system=prose(900) + prompt,
        lifetime=rng.choice((300, 3600)),
        # A miss after a long pause could not be told from an expiry.
        misses=tuple(n for n, each in enumerate(rounds, 1) if each.pause == 5 and rng.random() < 0.3),
        start=START + rng.random(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_properties_of_any_changes(tmp_path, seed):
    rng = random.Random(seed)
    scripts = [random_script(rng, prompt) for prompt in ("one", "two")]
    both, alone = billed(tmp_path, *scripts), [billed(tmp_path, script) for script in scripts]
    without = both.whatif(without="idle", cache_lifetime="1h")
    assert_comes_true(without, billed(tmp_path, *(each.but(tools=WORK.tools[:1], lifetime=3600) for each in scripts)))
    caps = [both.whatif(cap_output=cap) for cap in (50, 300, 1500)]
    assert caps[0].saved_usd >= caps[1].saved_usd >= caps[2].saved_usd >= 0
    choices = {
        "without": ("idle", "a"),
        "cap_output": (1, 300),
        "mask_after": (1, 3),
        "compact_at": (1, 4000),
        "cache_lifetime": ("5m", "1h"),
        "model": ("gpt-5", "claude-haiku-4-5"),
    }
    for _ in range(6):
        changes = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.5}
        result = both.whatif(**changes)
        rows = result.requests
        assert rows["after_cached_tokens"].between(0, rows["after_input_tokens"]).all()
        assert (rows["after_cost_usd"] > 0).all()
        assert result.after.input_tokens == (rows["after_input_tokens"] + rows["summary_input_tokens"]).sum()
        assert result.saved_tokens == result.before.input_tokens - result.after.input_tokens
        assert result.saved_usd == pytest.approx(result.before.cost_usd - result.after.cost_usd)
        assert result.saved_usd == pytest.approx(sum(run.whatif(**changes).saved_usd for run in alone))
        if "model" not in changes:
            assert (rows["after_input_tokens"] <= rows["before_input_tokens"]).all()


@pytest.mark.parametrize("seed", range(8))
def test_sums_and_cuts_in_piles_match_a_walk_down_each_pile(seed):
    rng, pile, tops, spans = random.Random(seed), [], [], []
    for place in range(30):
        for span in pile[(kept := rng.randint(max(len(pile) - 4, 0), len(pile))) :]:
            spans[span][2] = place
        del pile[kept:]
        for _ in range(rng.randrange(5)):
            spans.append([pile[-1] if pile else -1, place, 30, rng.randint(1, 9)])
            pile.append(len(spans) - 1)
        tops.append(list(pile))
    below, start, end, tokens = np.array(spans).T
    piles = Piles(below, start, end, np.ones(len(spans), bool), tokens)
    top = np.array([each[-1] if each else -1 for each in tops])
    assert piles.running[top].tolist() == [tokens[each].sum() for each in tops]
    lengths = np.array([rng.uniform(0, tokens[each].sum()) for each in tops])
    assert piles.cut(np.full(30, -1), top, lengths).before(piles.running, tokens) == pytest.approx(lengths)


def test_a_workload_is_plain_data(tmp_path):
    work = profile_of(tmp_path, *session([("search", "ok")])).workload
    assert pickle.loads(pickle.dumps(work)).load.size.tolist() == work.load.size.tolist()


def test_the_command_prints_what_python_gives(tmp_path):
    capture, prices = billed_capture(tmp_path, PAUSED), price_file(tmp_path)
    arguments = ["whatif", capture, "--without", "idle", "--cache-lifetime", "1h", "--prices", prices]
    printed = json.loads(footprint(*arguments, "--json").stdout)
    result = load(capture, prices=prices).whatif(without="idle", cache_lifetime="1h")
    assert printed == result.to_dict()
    assert printed["saved_usd"] == result["saved_usd"] == result.saved_usd
    assert "would have acted the same" in printed["assumptions"][0]
    text = footprint(*arguments).stdout
    assert f"{result.saved_tokens:,} fewer input tokens" in text
    assert "more" in footprint("whatif", capture, "--compact-at", "2000").stdout.splitlines()[1]


def test_the_json_of_version_1_keeps_its_members(tmp_path):
    printed = billed(tmp_path, WORK).whatif().to_dict()
    assert printed["format_version"] == 1
    assert printed.keys() >= {"changes", "before", "after", "saved_tokens", "saved_usd", "input_basis", "assumptions"}
    totals = {"input_tokens", "cost_usd", "cached_tokens", "output_tokens", "requests", "peak_input_tokens"}
    assert printed["before"].keys() == printed["after"].keys() >= totals


def test_a_namespace_that_lists_no_tool_does_not_leave_with_another_tool(tmp_path):
    idle = {"type": "function", "name": "view_image", "description": prose(100)}
    namespace = {"type": "namespace", "name": "multi_agent_v1", "description": prose(500), "tools": []}
    kept = {"type": "function", "name": "exec_command", "description": "Run."}

    def saved(*tools):
        run = run_of(tmp_path, flow(ask(user("go"), tools=list(tools)), answer(), headers={"user-agent": "codex"}))
        return run.whatif(without="view_image").saved_tokens

    assert saved(kept, idle, namespace) == saved(kept, idle)
