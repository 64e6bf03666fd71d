"""The scripts and the notebook in analysis/, on the sample captures."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "analysis"
EXPECTED = {
    "cache_breaks.py": "broke the cached prefix",
    "compare_changes.py": "outputs masked",
    "context_growth.py": "tool_outputs",
    "costliest_conversations.py": "codex",
    "heaviest_calls.py": "get_log",
    "instruction_sources.py": "skills",
    "server_costs.py": "calendar",
}


@pytest.mark.parametrize("script", sorted(path.name for path in FOLDER.glob("*.py")))
def test_a_script(script, tmp_path):
    done = subprocess.run([sys.executable, FOLDER / script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert EXPECTED[script] in done.stdout


def test_the_notebook_runs_from_top_to_bottom(monkeypatch, tmp_path):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))  # so that a kernel of the user's is not chosen
    notebook = nbformat.read(FOLDER / "explore.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": FOLDER}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 4
    assert any("What to change" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert "unused_server, calendar (lossless)" in outputs[-1].text
