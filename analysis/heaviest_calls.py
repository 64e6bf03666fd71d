"""The calls whose output cost the most, counting every request that carried it.

python analysis/heaviest_calls.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

calls = run.calls.assign(share=(run.calls["carried_tokens"] / run.requests["estimated_input_tokens"].sum()).round(3))
columns = ["tool", "server", "detail", "serialized_bytes", "tokens", "requests_carried", "carried_tokens", "share"]
print("Tokens are estimates; share is of all input.")
print(calls.sort_values("carried_tokens", ascending=False)[columns].head(15).to_string(index=False, max_colwidth=40))
