"""A dictionary of bounded size, so that `footprint serve` can run for days."""

from collections import OrderedDict

_MAX_REMEMBERED = 10_000


class RecentItems[K, V](OrderedDict[K, V]):
    """Forgets the entries that were set longest ago."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > _MAX_REMEMBERED:
            self.popitem(last=False)
