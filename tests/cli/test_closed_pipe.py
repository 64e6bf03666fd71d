import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.synthetic import session, write


@pytest.mark.parametrize(("requests", "code"), [(9, 0), (1, 1)])
def test_check_exits_with_its_verdict_when_nobody_reads_its_output(requests, code, tmp_path):
    capture = write(tmp_path / "run.flow", session([("find", "one")]))
    with capture.open("ab") as file:
        file.write(b"99:")  # cut off, so that there is a warning to write too
    budget = tmp_path / "budget.toml"
    budget.write_text(f"[conversation]\nrequests = {requests}")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        command = [sys.executable, "-m", "agent_footprint", "check", capture, "--budget", budget]
        assert subprocess.run(command, stdout=closed, stderr=closed).returncode == code


def test_a_short_table_ends_quietly_when_its_reader_has_left():
    capture = Path(__file__).parents[2] / "captures" / "codex-sse.flow"
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        command = [sys.executable, "-m", "agent_footprint", "table", "conversations", capture]
        ended = subprocess.run(command, stdout=closed, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (1, b"")
