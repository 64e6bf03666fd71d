"""Every speed and memory target in one table: python -m bench [live] [offline] [logs] [view] [--quick]"""

import sys

from . import live, logs, offline, view
from .results import print_table

if __name__ == "__main__":
    parts = {"live": live, "offline": offline, "logs": logs, "view": view}
    chosen = [part for name, part in parts.items() if name in sys.argv] or parts.values()
    rows = [row for part in chosen for row in part.run("--quick" in sys.argv)]
    print_table(rows)
    sys.exit(0 if all(row.met for row in rows) else 1)
