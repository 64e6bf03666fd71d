import base64
import json
import random

import pytest

from tests.support.synthetic import answer, ask, column, flow, prose, run_of, session, tool, user

RECORDS = {"rows": [{"id": n, "title": prose(6, n), "tags": ["a", "b"]} for n in range(40)]}
COMPACT = json.dumps(RECORDS, separators=(",", ":"))
BLOB = base64.b64encode(random.Random(1).randbytes(1500)).decode()
NAME = "mcp__docs__search"
CODEX = {"user-agent": "codex"}


def wrapped(**members):
    return json.dumps(members, separators=(",", ":"))


def returning(*results, idle_turns=1, **more):
    return session([(NAME, result) for result in results], idle_turns=idle_turns, **more)


def offering(*names):
    return returning("ok", idle_turns=8, tools=[tool(NAME), *(tool(name, prose(300)) for name in names)])


def failing(times):
    return [flow(ask(user(prose(300))), {}, status=429) for _ in range(times)] + [flow(ask(user(prose(300))), answer())]


def titled(words):
    title = user("You are a title generator. " + prose(words))
    return [flow(ask(title), answer()), *returning("ok", prompt=prose(2000))]


# Each remedy is also the capture that must not trigger the finding.
REMEDIES = {
    "pretty_json": (json.dumps(RECORDS, indent=2), COMPACT),
    "double_escaped_json": (wrapped(result=wrapped(inner=COMPACT)), wrapped(result={"inner": RECORDS})),
    "duplicate_representation": (
        wrapped(content=[{"type": "text", "text": COMPACT}], structuredContent=RECORDS),
        wrapped(content=[], structuredContent=RECORDS),
    ),
    "base64_text": (f"a picture: {BLOB} ends", "a picture:  ends"),
}
CASES = {kind: (returning(bad), returning(good), "search") for kind, (bad, good) in REMEDIES.items()} | {
    "repeated_result": (returning(prose(300), prose(300)), returning(prose(300), prose(300, 1)), "search"),
    "large_output": (returning(prose(3000), idle_turns=4), returning(prose(3000), idle_turns=3), "search"),
    "unused_server": (offering("mcp__idle__a", "mcp__idle__b"), offering(), "idle"),
    "unused_tool": (offering("mcp__docs__delete"), offering(), "delete"),
    "retry_storm": (failing(3), failing(2), "conversation-1"),
    "side_requests": (titled(2000), titled(20), "side-1"),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_has_a_capture_that_triggers_it_and_one_that_does_not(tmp_path, kind):
    triggering, clean, subject = CASES[kind]
    findings = run_of(tmp_path, *triggering).findings
    assert (column(findings, "kind"), column(findings, "subject")) == ([kind], [subject])
    assert findings["wasted_tokens"][0] > 0
    assert findings["remedy"][0]
    assert findings["basis"][0] == ("tradeoff" if kind == "large_output" else "lossless")
    assert run_of(tmp_path, *clean).findings.empty


@pytest.mark.parametrize("kind", [*REMEDIES, "unused_tool"])
def test_the_remedy_saves_what_the_finding_predicts(tmp_path, kind):
    before, after = (run_of(tmp_path, *flows) for flows in CASES[kind][:2])
    saved = before.requests["estimated_input_tokens"].sum() - after.requests["estimated_input_tokens"].sum()
    assert before.findings["wasted_tokens"][0] == pytest.approx(saved, rel=0.01)


def test_no_token_is_claimed_twice(tmp_path):
    records = {"rows": RECORDS["rows"] * 8, "blob": BLOB}
    result = wrapped(content=[{"type": "text", "text": json.dumps(records, indent=2)}], structuredContent=records)
    run = run_of(tmp_path, *returning(result, result, idle_turns=8))
    assert set(run.findings["kind"]) == {"repeated_result", "duplicate_representation", "base64_text", "large_output"}
    # All that remains unclaimed is 2,000 tokens of the first copy in each of its ten requests.
    assert run.findings["wasted_tokens"].sum() == run.outputs["tokens"].sum() - 2000 * 10
    assert run.findings["wasted_tokens"].is_monotonic_decreasing


def test_cached_tokens_are_saved_at_the_cached_price(tmp_path):
    def finding(cached_share):
        flows = offering("mcp__idle__a")
        for number, each in enumerate(flows):
            reply, usage = json.loads(each.response.content), 5000 + 1000 * number
            reply = answer(*reply["output"], usage=usage, cached=usage * cached_share)
            each.response.content = json.dumps(reply).encode()
        return run_of(tmp_path, *flows).findings.iloc[0]

    cold, warm = finding(0), finding(1)
    assert cold.wasted_usd == pytest.approx(cold.wasted_tokens * 1.25 / 1e6)
    assert warm.wasted_usd == pytest.approx(cold.wasted_usd / 10)


def test_without_usage_the_dollars_are_unknown(tmp_path):
    assert column(run_of(tmp_path, *offering("mcp__idle__a")).findings, "wasted_usd") == [None]


def test_built_in_tools_are_not_blamed(tmp_path):
    flows = session(
        [("read", json.dumps(RECORDS, indent=2))], tools=[tool("spare", prose(900))], idle_turns=1, headers=CODEX
    )
    assert run_of(tmp_path, *flows).findings.empty


def test_a_long_hex_digest_or_a_run_of_one_letter_is_no_base64(tmp_path):
    assert run_of(tmp_path, *returning(random.Random(1).randbytes(1500).hex(), "a" * 9000)).findings.empty
