"""What some changes would have saved, each alone. A negative figure is a loss, as when masking breaks the cache.

python analysis/compare_changes.py [CAPTURE...]
"""

import sys
from pathlib import Path

import pandas as pd

from agent_footprint import load

run = load(sys.argv[1:] or Path(__file__).parents[1] / "captures")

results = {
    "outputs capped at 2,000 tokens": run.whatif(cap_output=2000),
    "outputs masked after 5 requests": run.whatif(mask_after=5),
    "compaction at 100,000 tokens": run.whatif(compact_at=100_000),
    "a cache lifetime of an hour": run.whatif(cache_lifetime="1h"),
}
rows = [(change, result.saved_tokens, result.saved_usd) for change, result in results.items()]
print("Each assumes that the model would have acted the same.")
print(pd.DataFrame(rows, columns=["change", "saved_tokens", "saved_usd"]).convert_dtypes().to_string(index=False))
