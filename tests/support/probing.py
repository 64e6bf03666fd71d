"""Running `footprint probe` in the test's own process, where its parts can be given faults."""

import json
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from agent_footprint.cli import main
from agent_footprint.formats.probe_report import load_report
from tests.support.clients import client, search_path


@dataclass
class Probed:
    exit_code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def report(self):
        return load_report(self.out)


def server_command(folder, *arguments):
    """A copy of the faulty server in `folder`, outside any checkout."""
    shutil.copy(Path(__file__).with_name("mcp_server.py"), folder)
    return shlex.join([sys.executable, str(folder / "mcp_server.py"), *arguments])


def config_of(folder, servers):
    """A config file. Each server is a file of this folder, with its arguments."""
    entries = {}
    for name, command in servers.items():
        file, *arguments = command.split()
        entries[name] = {
            "command": sys.executable,
            "args": [shutil.copy(Path(__file__).with_name(file), folder), *arguments],
        }
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    return folder / "mcp.json"


def run_probe(folder, *arguments, clients=("codex",), passes=None):
    options = [f"--client={name.removesuffix('-newest')}" for name in clients]
    options += [f"--client-bin={client(name)}" for name in clients]
    # The default timeout is for a quiet machine. A later option wins.
    argv = ["probe", *options, "--timeout=240", "--out", str(folder / "out"), *map(str, arguments)]
    result = CliRunner().invoke(main, argv, env={"PATH": search_path()}, catch_exceptions=False)
    probed = Probed(result.exit_code, result.stdout, result.stderr, folder / "out")
    if passes is not None:
        assert probed.exit_code == (0 if passes else 1), result.output
        assert probed.report.harness_status == ("PASS" if passes else "INCONCLUSIVE")
    return probed
