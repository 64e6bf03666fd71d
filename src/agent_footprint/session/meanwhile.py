"""What a process can do while its workers still read, so that less is left to do on one core afterwards."""

from collections.abc import Mapping
from pathlib import Path

from ..sources.files import guessed_start
from .extracts import Extract

_TRACKING_WORK = 0.15  # for a log, against the work of extracting it


class Meanwhile:
    """The caller's own work. By default there is none."""

    def prepare(self) -> None:
        """The workers have just started."""

    def take(self, extracts: list[Extract], before: float) -> None:
        """These are ready, and the logs that are still being read seem to hold no call from before that time."""


def newest_logs(sizes: Mapping[Path, int], workers: int) -> dict[Path, float]:
    """With their starts: as many as the workers can extract while all the others are tracked."""
    work = _TRACKING_WORK * workers
    room = sum(sizes.values()) * work / (1 + work)
    # A large log must not come last, or one worker would read it alone.
    small = [path for path, size in sizes.items() if size * workers < room / 2]
    starts = {path: start for path in small if (start := guessed_start(path))}
    newest = {}
    for path in sorted(starts, key=starts.__getitem__, reverse=True):
        room -= sizes[path]
        if room < 0:
            break
        newest[path] = starts[path]
    return newest
