"""Each request that could not reuse the one before it as a prefix, and the first thing that changed.

python analysis/cache_breaks.py [CAPTURE...]
"""

import sys
from pathlib import Path

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

breaks = run.requests.dropna(subset="cache_break").sort_values("cache_break_tokens", ascending=False)
print(f"{len(breaks)} of {len(run.requests)} requests broke the cached prefix.")
if not breaks.empty:
    columns = ["capture", "request_ordinal", "prefix_share", "cache_break_tokens", "cache_break_detail"]
    print(breaks[columns].round(2).to_string(index=False))
