"""The conversations that cost the most, or where no cost is known, those with the most requests.

python analysis/costliest_conversations.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

columns = ["conversation", "client", "requests", "peak_context_tokens", "cost_usd", "cache_read_usd", "cache_write_usd"]
costliest = run.conversations.sort_values(["cost_usd", "requests"], ascending=False)
print("Tokens are as reported, and dollars at list prices.")
print(costliest[columns].head(15).to_string(index=False))
