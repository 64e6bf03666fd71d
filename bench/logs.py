"""`footprint report` on a few months of session logs, the first time and again."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

from .log_sessions import write_logs
from .results import Row
from .timing import FOOTPRINT, TIKTOKEN, interleaved, measure, ratio_row

CCUSAGE = "20.0.24"
_CACHE = Path(__file__).parents[1] / ".cache"

_IN_HOME = "import os\nos.environ['HOME'] = sys.argv.pop(1)\n"
_WITHOUT_INDEX = "import shutil\nshutil.rmtree(os.path.expanduser('~/.cache'), ignore_errors=True)\n"
_AFTER_A_CHANGE = """
from pathlib import Path
max(Path.home().glob(".claude/projects/*/*.jsonl")).touch()
"""
_FIRST, _AGAIN = _IN_HOME + _WITHOUT_INDEX + FOOTPRINT, _IN_HOME + FOOTPRINT
_CCUSAGE = _IN_HOME + "os.execv(sys.argv[1], [sys.argv[1], 'daily', '--json', '--offline'])"
_CHECK = """
from agent_footprint import load
run = load(since="all")
assert run.requests["reported_input_tokens"].sum() == int(sys.argv[1]) and not run.warnings
"""
_PARSE_AND_TOKENISE = """
import json
from pathlib import Path
seen = set()
for path in Path.home().rglob("*.jsonl"):
    for line in path.open("rb"):
        record = json.loads(line)
        item = record.get("message") or record["payload"]
        content = item.get("content", [item])
        for block in content if isinstance(content, list) else [item]:
            for name in ("text", "content", "output", "arguments", "input"):
                if name in block and hash(text := str(block[name])) not in seen:
                    seen.add(hash(text))
                    encoding.encode_ordinary(text)
"""
_REPORT = ("report", "--since", "all")
# A log omits the definitions, so there is nothing for `--without`.
_CHANGES = ("--cap-output", "2000", "--mask-after", "10", "--compact-at", "50000", "--cache-lifetime", "1h")
_WHATIF = ("whatif", "--since", "all", *_CHANGES)


def run(quick: bool) -> list[Row]:
    sessions, rounds = (40, 1) if quick else (400, 5)
    ccusage = _install_ccusage()
    # Only the homes that we make may be read.
    with (
        tempfile.TemporaryDirectory(prefix="footprint-bench-") as name,
        patch.dict(os.environ, PATH=os.environ["PATH"], clear=True),
    ):
        home, small = Path(name, "home"), Path(name, "small")
        reported = write_logs(home, sessions)
        write_logs(small, sessions // 10)
        sides = {
            "first": (_FIRST, home, *_REPORT),
            "plain": (_IN_HOME + TIKTOKEN + _PARSE_AND_TOKENISE, home),
            "second": (_AGAIN, home, *_REPORT),
            "changed": (_IN_HOME + _AFTER_A_CHANGE + FOOTPRINT, home, *_REPORT),
            "ccusage": (_CCUSAGE, home, ccusage),
            "whatif": (_FIRST, home, *_WHATIF),
            "whatif, another model": (_FIRST, home, *_WHATIF, "--model", "claude-opus-4-7"),
            "tenth": (_FIRST, small, *_REPORT),
        }
        costs = interleaved(sides, rounds)
        first, second, changed = (
            measure(*sides[side], watch_memory=True).megabytes for side in ("first", "second", "changed")
        )
        measure(_IN_HOME + _CHECK, home, reported)
    memory = f"{first:.0f} MB, then {second:.0f} MB; {changed:.0f} MB after a change"
    again = ratio_row("Logs: a second report, against `ccusage daily`", costs["second"], costs["ccusage"], 4)
    return [
        ratio_row(
            "Logs: a first report on 400 MB, against parsing and tokenising alone", costs["first"], costs["plain"], 1
        ),
        Row(
            again.target,
            again.limit,
            f"{again.measured}; {costs['changed'].seconds:.1f} s after one log has changed",
            again.met,
        ),
        Row("Logs: peak memory, all processes", "600 MB", memory, max(first, second, changed) < 600),
        ratio_row("Logs: ten times the sessions", costs["first"], costs["tenth"], 11),
        ratio_row("Logs: `whatif` with four changes, against a first report", costs["whatif"], costs["first"], 2),
        ratio_row("Logs: the same on another model", costs["whatif, another model"], costs["first"], 2),
    ]


def _install_ccusage() -> Path:
    folder = _CACHE / f"ccusage-{CCUSAGE}"
    program = folder / "node_modules" / ".bin" / "ccusage"
    if not program.exists():
        if not shutil.which("npm"):
            raise SystemExit("npm is needed to install ccusage")
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
        subprocess.run(
            ["npm", "install", "--prefix", folder, *options, f"ccusage@{CCUSAGE}"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
    return program
