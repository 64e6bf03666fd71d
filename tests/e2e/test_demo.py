import os
import subprocess
import sys
from pathlib import Path


def test_the_demo_leads_with_the_report_and_fits_100_columns(tmp_path):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, "-m", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = (done.stdout + done.stderr).splitlines()
    assert [line.split()[2] for line in lines if line.startswith("$ ")] == ["report", "table", "check"]
    assert "ci/get_log" in done.stdout.partition("$ footprint table")[0]
    assert [line for line in lines if len(line) > 100] == []
