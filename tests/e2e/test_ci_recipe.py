"""A server author's loop, with real Codex: the documented CI recipe, and a finding's remedy."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent_footprint import load
from tests.support.invoke import footprint

RECIPE = (Path(__file__).parents[2] / "docs/budgets.md").read_text().split("## A CI recipe")[1]
SET_UP, ON_CHANGE = re.findall(r"```sh\n(.*?)```", RECIPE, re.DOTALL)
SERVER = """
import base64, json, random
from mcp.server.mcpserver import MCPServer

server = MCPServer("docs")
ROWS = [{{"id": n, "title": f"About cats, part {{n}}", "tags": ["pets", "cats"]}} for n in range(60)]
THUMBNAIL = base64.b64encode(random.Random(1).randbytes(3000)).decode()

@server.tool(structured_output=False)
def search(query: str) -> str:
    "Search the documents."
    return {result}

server.run()
"""


def shell(script, folder, result):
    (folder / "server.py").write_text(SERVER.format(result=result))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)


def test_the_recipe_passes_and_then_fails_when_the_output_grows(tmp_path):
    for script in (SET_UP, ON_CHANGE):
        done = shell(script, tmp_path, "json.dumps(ROWS[:20])")
        assert done.returncode == 0, done.stdout + done.stderr
    assert "No tool or category changed" in (tmp_path / "footprint.md").read_text()
    grown = shell(ON_CHANGE, tmp_path, "json.dumps(ROWS)")
    assert grown.returncode == 1
    rule = r'client\."codex direct"\.tool\."\w+/search"\.output_tokens'
    assert re.search(rf"FAIL {rule}: [\d,]+ is over the limit .*call \d", grown.stdout)
    assert re.search(r"/search \|.*output bytes.*\| \+[\d,]+ \(\+\d+%\)", (tmp_path / "footprint.md").read_text())


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("pretty_json", "json.dumps(ROWS, indent=2)", 'json.dumps(ROWS, separators=(",", ":"))'),
        ("base64_text", 'f"Found one. Thumbnail: {THUMBNAIL}"', '"Found one. Thumbnail: "'),
    ],
)
def test_the_remedy_saves_what_the_finding_predicted(tmp_path, kind, before, after):
    for name, result in (("before", before), ("after", after)):
        done = shell(SET_UP.splitlines()[0].replace("--out probe", f"--out {name}"), tmp_path, result)
        assert done.returncode == 0, done.stdout + done.stderr
    runs = load(tmp_path / "before"), load(tmp_path / "after")
    predicted = runs[0].findings.query("kind == @kind and subject == 'search'")["wasted_tokens"].sum()
    saved = runs[0].requests["estimated_input_tokens"].sum() - runs[1].requests["estimated_input_tokens"].sum()
    assert predicted == pytest.approx(saved, rel=0.05)
    assert kind not in set(runs[1].findings["kind"])
    assert "What to change" in footprint("report", tmp_path / "before").stdout
