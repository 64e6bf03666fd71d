"""The clients' own session logs, for a user who names no input."""

import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from ..errors import FootprintError
from ..phrases import counted
from ..session.selection import Selection
from ..sources.files import find_logs, log_places


def own_logs(selection: Selection, say: Callable[[str], None]) -> list[Path]:
    """Those that can hold a chosen request. `say` is told what was found."""
    found = {client: logs for client, logs in find_logs(os.environ).items() if logs}
    if not found:
        places = [f"  {place}" for places in log_places(os.environ).values() for place in places]
        raise FootprintError("\n".join(["no capture was given, and no session log was found in", *places]))
    chosen = _chosen(found, selection)
    counts = ", ".join(f"{counted(len(logs), 'log')} of {client}" for client, logs in chosen.items() if logs)
    period = f" since {datetime.fromtimestamp(selection.since):%Y-%m-%d %H:%M}" if selection.since else ""
    left_out = sum(map(len, found.values())) - sum(map(len, chosen.values()))
    others = f"; left out: {counted(left_out, 'other log')} (see --since and --client)" if left_out else ""
    say(f"found {counts or 'no log'}; taking the requests{period}{others}" if period or others else f"found {counts}")
    return [log for logs in chosen.values() for log in logs]


def recent_logs(selection: Selection) -> list[Path]:
    """The same for a caller that asks again and again, and waits where there is none."""
    return [log for logs in _chosen(find_logs(os.environ), selection).values() for log in logs]


def _chosen(found: dict[str, list[Path]], selection: Selection) -> dict[str, list[Path]]:
    wanted = (selection.client or "").lower()
    return {
        client: [log for log in logs if selection.since is None or _last_change(log) >= selection.since]
        for client, logs in found.items()
        if wanted in ("", client)
    }


def _last_change(log: Path) -> float:
    """No request in a log is later than this. An archive may give a file any `mtime`, and cannot set its `ctime`."""
    if log.suffix not in (".jsonl", ".zst", ".gz"):
        return float("inf")  # a database, or a session in many files, gains requests without this file changing
    try:
        stat = log.stat()
    except OSError:
        return 0  # the client has just deleted it
    return max(stat.st_mtime, stat.st_ctime)
