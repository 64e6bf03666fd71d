import shlex
import subprocess
import sys
from pathlib import Path

from .session import fix_a_bug, play

CAPTURE = Path(".cache/demo.flow")
CALL_COLUMNS = "server,tool,tokens,truncated,carried_tokens"


def footprint(*arguments):
    print(f"\n$ footprint {shlex.join(arguments)}", flush=True)
    if code := subprocess.call([sys.executable, "-m", "agent_footprint", *arguments]):
        raise SystemExit(code)


print("Codex fixes a bug with three MCP servers, through mitmdump and the addon. The model is scripted.", flush=True)
play(fix_a_bug(), CAPTURE)
footprint("report", str(CAPTURE))
footprint("table", "calls", str(CAPTURE), "--columns", CALL_COLUMNS)
footprint("check", str(CAPTURE))
