"""Measures each real client, and writes the table in docs/clients.md: `python -m bench.client_matrix`.

It needs tests/clients/install.sh to have run.
"""

import os
import re
import sys
import tempfile
import threading
from pathlib import Path

from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.formats.probe_scenario import ProbeCall, ProbeScenario
from agent_footprint.probe.execution import Job, execute
from agent_footprint.probe.observed import observe
from agent_footprint.probe.rig import Rig
from agent_footprint.probe.rows import build_row
from agent_footprint.probe.servers import Server
from tests.support.clients import client, search_path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "clients.md"
SERVER = Server("demo", (sys.executable, str(ROOT / "tests" / "support" / "mcp_server.py")))
LARGE = 100_000
SIZES_PER_RUN = 6


class Subject:
    def __init__(self, name, mode, rig, folder):
        self.launcher = LAUNCHERS[name.removesuffix("-newest")](client(name))
        self.mode, self.rig, self.folder = mode, rig, folder

    def run(self, calls, servers=(SERVER,)):
        job = Job(self.launcher, self.mode, None, ProbeScenario(calls=calls), 0, servers, self.folder / "run.flow", 300)
        row, problems = build_row(job, execute(job, self.rig, threading.Event()), observe(job.capture))
        if problems:
            raise SystemExit(f"{self.launcher.title}, {self.mode}: {problems[0].message}")
        return row

    def largest_whole_text(self):
        whole, cut = 0, LARGE
        while cut - whole > 1:
            sizes = sorted(
                {whole + (cut - whole) * n // (SIZES_PER_RUN + 1) for n in range(1, SIZES_PER_RUN + 1)} - {whole}
            )
            calls = self.run([big(size) for size in sizes]).projections
            cut = min((size for size, call in zip(sizes, calls, strict=True) if call.lost_bytes), default=cut)
            whole = max((size for size in sizes if size < cut), default=whole)
        return whole

    def measure(self):
        empty = self.run([], servers=())
        tools = ("differ", "structure", "fail", "image", "picture", "link")
        row = self.run([*(ProbeCall(tool=tool) for tool in tools), big(LARGE)])
        differ, structure, fail, image, picture, link, large = row.projections
        return {
            "model name": f"`{row.model}`",
            "text and `structuredContent` differ: what survives": differ.survived,
            "`structuredContent` alone": kept(structure.survived != "none"),
            "error flag": kept(fail.error_flag_reached_model),
            "copies of an error's payload": 1 + fail.duplicated,
            "image": picture_fate(image),
            "image beside `structuredContent`": picture_fate(picture),
            "resource link": kept(not link.dropped),
            "descriptions in a 9 kB schema": kept(not any(tool.descriptions_lost for tool in row.definitions)),
            "largest text kept whole, B": f"{self.largest_whole_text():,}",
            f"kept of a {LARGE:,} B text, B": f"{LARGE - large.lost_bytes:,}",
            "empty conversation, B": f"{empty.requests[0].bytes:,}",
            "of which tool definitions, B": f"{empty.requests[0].tools_bytes:,}",
            "empty conversation, estimated tokens": f"{empty.requests[0].estimated_input_tokens:,}",
            "side requests": empty.side_requests,
        }


def big(size):
    return ProbeCall(tool="big", arguments={"size": size})


def kept(condition):
    return "kept" if condition else "dropped"


def picture_fate(call):
    return "as base64 text" if call.base64_text_bytes else kept(call.images_arrived)


def main():
    os.environ["PATH"] = search_path()
    columns = {}
    with Rig() as rig, tempfile.TemporaryDirectory() as folder:
        for name in ("codex-newest", "claude", "gemini", "opencode"):
            for mode in LAUNCHERS[name.removesuffix("-newest")].modes:
                subject = Subject(name, mode, rig, Path(folder))
                heading = f"{subject.launcher.title} {subject.launcher.version()}, {mode}"
                print(heading, file=sys.stderr)
                columns[heading] = subject.measure()
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += [[label, *(column[label] for column in columns.values())] for label in next(iter(columns.values()))]
    table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
    PAGE.write_text(re.sub(r"(?s)(?<=<!-- matrix -->\n).*(?=<!-- end -->)", lambda _: table, PAGE.read_text()))
    print(table)


if __name__ == "__main__":
    main()
