"""What each MCP server cost, split into definitions and outputs, and how many of its tools were never called.

python analysis/server_costs.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

tools = run.tools.assign(
    server=run.tools["server"].fillna("(no server)"),
    never_called=run.tools["calls"] == 0,
    carried_output_tokens=run.tools["carried_tokens"] - run.tools["carried_definition_tokens"],
)
columns = ["never_called", "calls", "carried_definition_tokens", "carried_output_tokens", "carried_tokens"]
servers = tools.groupby("server")[columns].sum()
servers.insert(0, "tools", tools.groupby("server").size())
print("Tokens are estimates, summed over every request.")
print(servers.sort_values("carried_tokens", ascending=False).to_string())
