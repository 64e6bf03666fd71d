"""How the context of the longest conversation grew, request by request and by category.

python analysis/context_growth.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")
if run.requests.empty:
    sys.exit("no model request")

longest = run.requests["conversation"].value_counts().idxmax()
context = run.context[run.context["conversation"] == longest]
growth = context.pivot(index="request_ordinal", columns="category", values="tokens")
growth = growth.loc[:, growth.any()].assign(total=growth.sum(axis="columns"))
growth["added"] = growth["total"].diff()
print(f"Estimated tokens in conversation {longest}")
print(growth.to_string())
