"""Follows captures that are still being written, reading only what each has gained."""

from collections.abc import Iterable
from pathlib import Path

from ..pricing.prices import Prices
from ..sources.files import find_captures
from .records import Parser
from .run import Run


class Watch:
    def __init__(self, paths: Iterable[Path], prices: Path | None) -> None:
        self._paths = list(paths)
        self._prices = Prices(prices)
        self._parsers: dict[Path, Parser] = {}
        self._seen: dict[Path, tuple[int, int]] = {}  # inode and size

    def poll(self) -> Run | None:
        """The run as it is now, or None if no file has changed. A file that is not there yet is waited for."""
        files = find_captures(self._paths, must_exist=False)
        now = {file: ((stat := file.stat()).st_ino, stat.st_size) for file in files}
        if now == self._seen:
            return None
        for file, (inode, size) in now.items():
            old_inode, old_size = self._seen.get(file, (None, 0))
            if inode != old_inode or size < old_size:
                self._parsers[file] = Parser(file)
        self._seen = now
        return Run([self._parsers[file].update() for file in files], self._prices)
