"""Files in version 1 of each format still mean what they meant. The samples in `data/` never change."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from agent_footprint import load
from agent_footprint.formats.endpoint_scenario import load_endpoint_scenario
from agent_footprint.formats.probe_scenario import load_probe_scenario
from agent_footprint.formats.tap_log import TapEvent, read_tap_log
from agent_footprint.harness import tap
from agent_footprint.probe.transcript import read_transcript
from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, flow, session, tool, user, write

DATA = Path(__file__).with_name("data")


def test_a_probe_scenario():
    scenario = load_probe_scenario(DATA / "probe-scenario-1.toml")
    assert scenario.model_dump(exclude_defaults=True) == {
        "name": "orders",
        "markers": ["ORDER-"],
        "error_markers": ["E_GONE"],
        "servers": {
            "shop": {"command": "python", "args": ["server.py", "8"], "env": {"DEBUG": "true"}, "cwd": "."},
            "stock": {"url": "http://127.0.0.1:8000/mcp", "headers": {"X-Shop": "demo"}},
        },
        "calls": [
            {
                "tool": "create_order",
                "server": "shop",
                "id": "order",
                "arguments": {"item": "café", "due": "2026-03-01"},
            },
            {
                "tool": "get_order",
                "arguments": {"id": "${order.id}"},
                "target": True,
                "expect": {
                    "error": False,
                    "truncated": False,
                    "duplicated": False,
                    "json_parses": True,
                    "survived": "text",
                    "marker_hits": 1,
                    "contains": ["ORDER-"],
                    "max_bytes": 8000,
                    "max_tokens": 2000,
                },
            },
        ],
    }


def test_an_endpoint_scenario():
    scenario = load_endpoint_scenario(DATA / "endpoint-scenario-1.toml")
    calls = [{"tool": "list_directory"}, {"tool": "echo", "server": "demo", "arguments": {"message": "café"}}]
    assert scenario.model_dump(exclude_defaults=True) == {
        "max_requests": 20,
        "models": ["small", "large"],
        "steps": [
            {"tool": "apply_patch", "server": "files", "arguments": "*** Begin Patch", "input_tokens": 150_000},
            {"reasoning": "Both at once.", "calls": calls},
            {"status": 503, "delay": 0.5},
            {"text": "That is all.", "pace": 0.05, "end": "cut"},
        ],
    }


def test_a_price_file(tmp_path):
    reply = answer()
    reply["usage"] = {
        "input_tokens": 1_000_000,
        "input_tokens_details": {"cached_tokens": 500_000},
        "output_tokens": 1000,
    }
    capture = write(tmp_path / "run.flow", [flow(ask(user("go"), model="home-made"), reply)])
    costs = load(capture, prices=DATA / "prices-1.toml").requests.cost_usd
    assert costs.tolist() == pytest.approx([0.5 * 2.0 + 0.5 * 0.2 + 0.001 * 8])


def test_a_budget(tmp_path):
    def capture(name, words):
        calls = [("mcp__docs__find", "tiny"), ("mcp__docs__find", "x " * words)]
        return write(tmp_path / name, session(calls, tools=[tool("mcp__docs__find")]))

    capture("baseline.flow", 100)
    budget = shutil.copy(DATA / "budget-1.toml", tmp_path)
    result = footprint("check", capture("grown.flow", 200), "--budget", budget)
    growth, requests = result.stdout.splitlines()
    assert result.exit_code == 1
    assert 'tool."docs/find".output_bytes' in growth
    assert "conversation.requests" in requests


def test_a_tap_log():
    transcript = read_transcript("faulty", [DATA / "tap-log-1.jsonl"])
    assert (transcript.faults, "echo" in transcript.tools) == ([], True)
    assert [call.result["structuredContent"] for call in transcript.calls] == [{"got": {"value": "café"}}]


@pytest.mark.parametrize("server", ["cat", "no-such-program"])
def test_the_tap_writes_what_the_format_describes(server, tmp_path):
    log = tmp_path / "log"
    subprocess.run([sys.executable, tap.__file__, log, server], input=b"a line\n", capture_output=True)
    events = read_tap_log(log)
    assert (events[0]["event"], events[-1]["event"]) == ("start", "end")
    assert TypeAdapter(list[TapEvent]).validate_json(json.dumps(events), strict=True) == events
