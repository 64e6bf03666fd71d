"""Where the instructions come from: by kind, and then the largest files, skills, servers and hooks.

python analysis/instruction_sources.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

kinds = run.instructions.groupby("kind")[["carried_tokens", "cost_usd"]].sum(min_count=1)
print("Tokens are estimates; carried counts every request that held them.")
print(kinds.sort_values("carried_tokens", ascending=False).to_string(), end="\n\n")
print(run.instructions.dropna(subset="name").head(15).to_string(index=False, max_colwidth=60))
