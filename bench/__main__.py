"""Every speed and memory target in one table: python -m bench [live] [offline] [--quick]"""

import sys

from . import live, offline
from .results import print_table

if __name__ == "__main__":
    halves = [half for name, half in (("live", live), ("offline", offline)) if name in sys.argv] or [live, offline]
    rows = [row for half in halves for row in half.run("--quick" in sys.argv)]
    print_table(rows)
    sys.exit(0 if all(row.met for row in rows) else 1)
