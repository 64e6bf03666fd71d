"""Running `footprint lifecycle` in a test."""

import shlex
import sys
from pathlib import Path

from click.testing import CliRunner

from agent_footprint.cli import main
from agent_footprint.formats.lifecycle_matrix import load_matrix

CACHE = Path(__file__).parents[2] / ".cache"


def toy_agent(*faults):
    return f"toy={shlex.join([sys.executable, str(Path(__file__).with_name('acp_agent.py')), *faults])}"


def lifecycle(out, *arguments, env=None):
    """The command's result, and the matrix that it wrote."""
    result = CliRunner().invoke(
        main,
        ["lifecycle", "--out", str(out), *arguments],
        env={"COLUMNS": "100", **(env or {})},
        catch_exceptions=False,
    )
    return result, load_matrix(out / "matrix.json") if (out / "matrix.json").exists() else None
