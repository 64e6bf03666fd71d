"""Captures of real clients that are kept outside the project, against what is known of each."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from mitmproxy import io
from mitmproxy.addons.savehar import SaveHar
from pandas.testing import assert_frame_equal

from agent_footprint import load
from tests.support.synthetic import column, size

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (SHARED / "captures").is_dir(), reason="the outside captures are absent"),
]

STUDY = "start prompt get_turn close list"
PROJECTION = "small fail big big image"
PARALLEL = "small fail image small small"
# Requests by kind (Turn, Warm-up, Compaction, Side), with `!` after a cache break; then the calls.
EXPECTED = {
    "codex-normal": ("TTT", "capabilities list"),
    "codex-domain-error": ("TTT", "start list"),
    "codex-truncated": ("TTTTTT", STUDY),
    "codex-result-shapes": ("TT", "shape shape shape shape shape nope shape"),
    "codex-parallel": ("TTT", "shape capabilities list start"),
    "codex-websocket": ("WTTTTTT", STUDY),
    "codex-retry": ("TTTTT", "capabilities start list"),
    "codex-shell-patch": ("TTTTT", "exec_command exec_command apply_patch exec_command"),
    "codex-image": ("TTT", "shape view_image"),
    "codex-compaction": ("TTC!T!T", "capabilities get_turn list"),
    "codex-zstd": ("TTT", "capabilities list"),
    "codex-forward-https": ("TTT", "capabilities list"),
    "codex-npm-servers": ("TTTTT", "read_text_file directory_tree get_sum get_tiny_image"),
    "codex-newest-truncated": ("TTTTTT", STUDY),
    "codex-newest-tool-search": ("TTTT", "tool_search start get_turn"),
    "codex-newest-code-mode": ("TTTTT", "exec exec exec exec"),
    "codex-newest-remote-compaction": ("TTCT!T", "capabilities get_turn list"),
    "codex-newest-subagent": ("TTTTTT", "exec spawn_agent wait_agent exec"),
    "codex-newest-default-websocket": ("WTT", "exec"),
    "openai-agents-previous-response-id": ("TTTTT", "capabilities start get_turn list"),
    "claude-projection": ("TTTTTTT", f"ToolSearch {PROJECTION}"),
    "claude-subagent": ("TTTTTTT", "Agent ToolSearch small ToolSearch small"),
    "claude-compaction": ("TTTTCCT!T", "ToolSearch small big fail small"),
    "gemini-projection": ("STTTTTT", PROJECTION),
    "gemini-parallel": ("TTTT", PARALLEL),
    "gemini-masking": ("STTT!T", "big " * 9 + "small fail"),
    "opencode-projection": ("STTTTTT", PROJECTION),
    "opencode-parallel": ("STTTC!T!", PARALLEL),
    "codex-acp-history": ("TST", ""),
    "codex-acp-cancel": ("TST", ""),
    "claude-acp-history": ("STTS", ""),
    "claude-acp-cancel": ("STTS", ""),
    "grok-acp-history": ("STSTSS", ""),
}
each_capture = pytest.mark.parametrize("name", EXPECTED)


def path_of(name):
    return SHARED / "captures" / f"{name}.flow"


def flows_of(name):
    with path_of(name).open("rb") as file:
        return list(io.FlowReader(file).stream())


def bodies_of(name):
    for flow in sorted(flows_of(name), key=lambda flow: flow.request.timestamp_start):
        if flow.websocket:
            yield from (message.content for message in flow.websocket.messages if message.from_client)
        elif flow.request.method == "POST" and "countTokens" not in flow.request.path:
            yield flow.request.content


def output_values(history):
    for item in history:
        if item.get("type", "").endswith("_output"):
            yield item.get("output", item.get("tools"))
        elif item.get("role") == "tool":
            yield item["content"]
        for block in item.get("parts") or item.get("content") or ():
            if isinstance(block, dict) and "functionResponse" in block:
                yield block["functionResponse"]["response"]
            elif isinstance(block, dict) and block.get("type") == "tool_result":
                yield block["content"]


@each_capture
def test_requests_breaks_and_calls(name):
    run = load(path_of(name))
    kinds = (
        kind[0].upper() + "!" * bool(cause)
        for kind, cause in zip(run.requests["kind"], column(run.requests, "cache_break"), strict=True)
    )
    assert ("".join(kinds), " ".join(run.calls["tool"])) == EXPECTED[name]
    for _, calls in run.calls.groupby("conversation"):
        assert column(calls, "call_ordinal") == list(range(1, len(calls) + 1))


@each_capture
def test_sizes_equal_those_computed_from_the_bodies(name):
    run = load(path_of(name))
    sums = run.context.groupby(["conversation", "request_ordinal"])[["bytes", "tokens"]].sum()
    for row, raw in zip(run.requests.itertuples(), bodies_of(name), strict=True):
        body = json.loads(raw)
        history = next(body[key] for key in ("input", "messages", "contents") if key in body)
        tools = [holder["tools"] for holder in (body, *history) if "tools" in holder]
        assert (row.bytes, row.input_bytes, row.tools_bytes) == (len(raw), size(history), sum(map(size, tools)))
        assert list(sums.loc[row.conversation, row.request_ordinal]) == [row.bytes, row.estimated_input_tokens]
        sent = run.outputs.query(
            "conversation == @row.conversation and request_ordinal == @row.request_ordinal and sent"
        )
        assert column(sent, "serialized_bytes") == [size(value) for value in output_values(history)]


@each_capture
def test_the_har_export_gives_the_same_sizes_and_ordinals(name, tmp_path):
    (har := tmp_path / "export.har").write_text(json.dumps(SaveHar().make_har(flows_of(name))))
    runs = load(path_of(name)), load(har)
    for table in ("outputs", "calls", "context"):
        assert_frame_equal(*(getattr(run, table).drop(columns="capture") for run in runs))


def test_the_whole_folder_keeps_its_captures_apart():
    run = load(SHARED / "captures")
    assert run.requests.groupby("conversation")["capture"].nunique().max() == 1
    assert Counter(run.requests["outcome"]) == {
        "completed": len(run.requests) - 4,
        "cancelled": 2,
        "cut": 1,
        "error": 1,
    }


def test_a_forked_sub_agent_carries_its_parent_s_calls():
    calls = load(path_of("codex-newest-subagent")).calls
    assert (calls["conversation"].nunique(), column(calls, "requests_carried")) == (2, [5, 4, 1, 1])


def test_masked_outputs_are_marked_where_they_are_masked():
    outputs = load(path_of("gemini-masking")).outputs
    assert list(outputs.groupby("request_ordinal")["truncated"].sum()) == [0, 4, 4]


def test_the_usage_corpus_meets_its_targets(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    score = subprocess.run([sys.executable, "-B", SHARED / "usage-corpus/score.py"], capture_output=True, text=True)
    assert (score.returncode, bool(re.search(r"(\d+)/\1 read, 0 wrong", score.stdout))) == (0, True), score.stdout
