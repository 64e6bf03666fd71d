"""`report`, `table`, `check` and `diff`."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from agent_footprint import load
from agent_footprint.analysis.query import read_profile
from agent_footprint.analysis.summary import summarise
from agent_footprint.analysis.tables.schema import TABLES
from agent_footprint.analysis.watch import Watch
from agent_footprint.render import follow
from tests.support.invoke import footprint
from tests.support.synthetic import ask, flow, prose, session, sse, tool, user, write

HOSTILE = (
    "=cmd|'/c calc'!A1 <script>x</script> [red]**b**[/red] [a](http://e.example) \x1b]0;t\x07\x1b[2J\u202e\n\ud83d"
)


@pytest.fixture
def capture(tmp_path):
    results = [("mcp__docs__find", prose(3000)), (HOSTILE, "…1 tokens truncated…"), ("日本" * 80, "x")]
    return write(tmp_path / "run.flow", session(results, tools=[tool(f"mcp__{HOSTILE}__a", prose(300))], idle_turns=4))


def test_help_does_not_import_pandas():
    code = "import sys, agent_footprint.cli as c\ntry: c.main(['--help'])\nfinally: print('pandas' in sys.modules)"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "report" in out and out.endswith("False\n")


def test_the_report_fits_and_leads_with_the_largest_finding(capture):
    out = footprint("report", capture).stdout
    assert max(map(cell_len, out.splitlines())) <= 100
    assert out.index("8 requests") < out.index("docs/find returned up to") < out.index("Where the tokens went")


@pytest.mark.parametrize("command", ["report", "table calls --format csv"])
def test_a_locale_that_is_not_utf_8(capture, command):
    argv = [sys.executable, "-m", "agent_footprint", *command.split(), capture]
    done = subprocess.run(argv, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "日本" in done.stdout.decode()) == (0, True)


def test_the_json_report(capture):
    report = json.loads(footprint("report", capture, "--json").stdout)
    assert (report["totals"]["requests"], report["totals"]["cost_usd"], report["calls"]) == (8, None, 3)


@pytest.mark.parametrize("name", TABLES)
def test_json_and_parquet_hold_the_whole_table(capture, tmp_path, name):
    table, rows = getattr(load(capture), name), json.loads(footprint("table", name, capture, "--format", "json").stdout)
    assert [[value is None for value in row.values()] for row in rows] == table.isna().to_numpy().tolist()
    assert footprint("table", name, capture, "-o", tmp_path / "t.parquet").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table)


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "table calls",
        "table findings --format markdown",
        "table tools --format csv",
        "table calls --format json",
    ],
)
def test_no_escape_sequence_reaches_the_terminal(capture, command):
    out = footprint(*command.split(), capture).stdout
    assert "calc" in out and not set(out) & set("\x1b\x07\u202e")


def test_csv_holds_no_formula(capture):
    rows = list(csv.DictReader(io.StringIO(footprint("table", "calls", capture, "--format", "csv").stdout)))
    assert (len(rows), rows[1]["tool"][:5], rows[1]["detail"]) == (3, "'=cmd", "")


def test_markdown_holds_no_markup(capture, tmp_path):
    empty = write(tmp_path / "before.flow", session([]))
    for out in (
        footprint("table", "calls", capture, "--format", "markdown"),
        footprint("diff", empty, capture, "--markdown"),
    ):
        html = MarkdownIt("commonmark").enable("table").render(out.stdout)
        assert "=cmd|'/c calc'!A1 &lt;script&gt;x&lt;/script&gt; [red]**b**[/red] [a](http://e.example)" in html


def test_columns_are_chosen_by_name(capture):
    assert footprint("table", "calls", capture, "--columns", "call_ordinal,server").stdout.split() == [
        "call_ordinal",
        "server",
        "1",
        "docs",
        "2",
        "-",
        "3",
        "-",
    ]
    assert "has no column 'size'" in footprint("table", "calls", capture, "--columns", "size").stderr


@pytest.mark.parametrize("command", ["table calls -o", "report --html"])
def test_an_output_never_replaces_a_capture_and_a_bad_one_is_named(capture, command):
    before = capture.read_bytes()
    assert (footprint(*command.split(), capture, capture).exit_code, capture.read_bytes()) == (2, before)
    result = footprint(*command.split(), capture.parent / "no" / "such", capture)
    assert (result.exit_code, "such" in result.stderr) == (2, True)


@pytest.mark.parametrize("command", ["report", "table calls", "check"])
def test_unreadable_input_exits_2(tmp_path, command):
    (path := tmp_path / "notes.flow").write_text("hello")
    result = footprint(*command.split(), path)
    assert (result.exit_code, result.stdout, "notes.flow: not a capture" in result.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("exchange", "code", "words"),
    [
        ({"response": sse({"type": "response.completed"})}, 0, "ok: 1 request"),
        ({"response": sse({}), "error": "Client disconnected."}, 0, "1 cancelled by the client"),
        ({"response": sse({})}, 1, "cut the stream before its terminal event (request 1 of conversation-1)"),
        ({"response": {}, "headers": {"x-api-key": "made-up"}}, 1, "carried a credential"),
        ({"response": {}, "path": "/v1/models?key=made-up"}, 1, "carried a credential"),
    ],
)
def test_check(tmp_path, exchange, code, words):
    result = footprint("check", write(tmp_path / "run.flow", [flow(ask(user("go")), **exchange)]))
    assert (result.exit_code, words in result.stdout) == (code, True), result.stdout


def test_check_fails_on_a_damaged_capture(capture):
    capture.write_bytes(capture.read_bytes() + b"rubbish")
    assert footprint("check", capture).exit_code == 1


def test_diff(tmp_path):
    before = write(tmp_path / "a.flow", session([("find", "abc"), ("same", "x")], tools=[tool("old")]))
    after = write(tmp_path / "b.flow", session([("find", "abc" * 100), ("same", "x")], tools=[tool("new")]))
    changes = json.loads(footprint("diff", before, after, "--json").stdout)
    assert [(each["tool"], each["status"]) for each in changes["tools"]] == [
        ("find", "changed"),
        ("old", "removed"),
        ("new", "added"),
    ]
    assert changes["tools"][0]["output_bytes"] == {"before": 5, "after": 302, "change": 297}
    assert changes["categories"][0]["bytes"]["change"] == 2 * 297
    assert changes["totals"][0]["cost_usd"]["change"] is None
    assert "+297" in footprint("diff", before, after).stdout
    assert "No tool or category changed" in footprint("diff", before, before).stdout


def test_following_reads_only_what_was_added(tmp_path):
    data, path = (
        write(tmp_path / "whole.flow", session([("a", "x"), ("b", "y")])).read_bytes(),
        tmp_path / "growing.flow",
    )
    watch = Watch([path], None)
    assert watch.poll() is None
    path.write_bytes(data[:-50])
    assert (len(watch.poll().requests), watch.poll()) == (2, None)
    with path.open("r+b") as file:
        file.seek(data.index(b":") + int(data.split(b":")[0]) + 2)  # the second flow, past the first bytes
        file.write(b"x" * 100)  # would be refused, were it read again
        file.seek(0, 2)
        file.write(data[-50:])
    assert list(watch.poll().calls["serialized_bytes"]) == [3, 3]


def test_following_starts_again_when_a_larger_capture_overwrites_the_file(tmp_path):
    path = write(tmp_path / "run.flow", session([("a", "x")]))
    watch = Watch([path], None)
    assert len(watch.poll().steps) == 2
    path.write_bytes(write(tmp_path / "other.flow", session([("b", "y")] * 5, prompt="other")).read_bytes())
    profile = watch.poll()
    assert (list(profile.calls["tool"]), profile.warnings) == (["b"] * 5, [])


def test_following_shows_the_top_of_the_report_on_a_small_screen(capture):
    screen = Console(file=io.StringIO(), force_terminal=True, width=80, height=12)
    follow._draw(summarise(read_profile([capture])), screen)
    lines = Text.from_ansi(screen.file.getvalue()).plain.splitlines()
    assert (len(lines), "8 requests" in "".join(lines[:3]), lines[-1]) == (11, True, "following; Ctrl-C stops")


def test_a_probe_report_without_its_captures(capture):
    report = Path(__file__).parents[1] / "probe" / "data" / "report-1.json"
    assert "verdict is PASS" in footprint("check", report).stdout
    assert "not beside its report" in footprint("table", "calls", report).stderr
    assert "only with another probe report" in footprint("diff", report, capture).stderr
