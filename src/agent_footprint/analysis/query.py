"""What a user asks to have read: files, prices and a selection. A report from the index never imports pandas."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from ..model import GROUPINGS
from ..pricing.price_list import kept_path
from ..pricing.prices import Prices
from ..session.extracts import Extract, Progress
from ..session.index import Index, stamp_of
from ..session.loading import Loader
from ..session.meanwhile import Meanwhile
from ..session.memory import seldom_collecting
from ..session.packing import packed
from ..session.selection import EVERYTHING, Selection
from ..session.session import Session
from ..sources.files import is_log
from ..wire.values import Json
from .cache.use import CacheUses
from .inputs import Inputs, PathLike, sort_inputs
from .own_logs import own_logs

if TYPE_CHECKING:
    from .profile import Profile

# Given the number of bytes to read, it shows how far the reading has come.
ShowProgress = Callable[[int], AbstractContextManager[Progress | None]]


def no_progress(total: int) -> AbstractContextManager[None]:
    return nullcontext()


class _Summarised(NamedTuple):
    summary: Json
    groups: dict[str, Json]  # for each value of `--by`
    selection: Selection
    start_times: list[float]  # of all requests, chosen or not, in order
    depends_on: list[Path]

    def shown(self, by: str | None) -> Json:
        return self.summary | self.groups[by] if by else self.summary

    def holds_for(self, selection: Selection) -> bool:
        """A period such as `7d` moves with the clock, and keeps its summary until it takes in other requests."""
        bounds = ((self.selection.since, selection.since), (self.selection.until, selection.until))
        return all(self._before(kept) == self._before(asked) for kept, asked in bounds)

    def _before(self, at: float | None) -> int | None:
        return None if at is None else bisect_left(self.start_times, at)


@dataclass(frozen=True)
class Query:
    """The files are found, and none is read yet."""

    inputs: Inputs
    prices: Path | None = None
    selection: Selection = EVERYTHING

    def profile(self, *, executor: Executor | None = None, progress: ShowProgress = no_progress) -> "Profile":
        prices = Prices(self.prices)  # first, so that a wrong file is refused before any long work
        with Index() as index, seldom_collecting():
            loader = Loader(self.inputs.captures, index)
            start = _HeadStart()
            with progress(loader.unread_bytes) as advance:
                extracts = loader.load(executor, advance, start)
            from .profile import Profile

            start.session.update(extracts)
            return Profile(start.session, prices, self.inputs.probes, self.selection, start.uses)

    @property
    def is_of_logs(self) -> bool:
        files = self.inputs.captures
        return bool(files) and not self.inputs.probes and all(map(is_log, files))

    def summary(self, by: str | None, progress: ShowProgress = no_progress) -> Json:
        if self.is_of_logs:
            return self._of_logs(progress).shown(by)
        return self._summarised([by] if by else [], progress).shown(by)

    def summary_and_groups(self, progress: ShowProgress) -> tuple[Json, dict[str, list[Json]]]:
        """Of logs alone, with the groups for each value of `--by`."""
        kept = self._of_logs(progress)
        return kept.summary, {key: each["groups"] for key, each in kept.groups.items()}

    def _of_logs(self, progress: ShowProgress) -> _Summarised:
        """The summary of logs is kept in the index too, for as long as none of them changes."""
        files = self.inputs.captures
        filters = replace(self.selection, since=None, until=None)
        name = repr((files[0].absolute(), len(files), filters, time.tzname, time.timezone))  # days are local
        stamp = stamp_of([*files, kept_path(), *([self.prices] if self.prices else [])])
        with Index() as index:
            kept = cast(_Summarised | None, index.get("report", name, stamp))
            if not (kept and kept.holds_for(self.selection)):
                kept = self._summarised(GROUPINGS, progress)
                index.put("report", name, stamp, packed(kept), kept.depends_on)
        return kept

    @seldom_collecting()
    def _summarised(self, groupings: Sequence[str], progress: ShowProgress) -> _Summarised:
        profile = self.profile(progress=progress)
        from .summary import grouped, summarise

        times = [step.call.started_at for step in profile.session.steps if step.call.started_at is not None]
        depends_on = list(dict.fromkeys(path for extract in profile.extracts for path in extract.depends_on))
        groups = {key: grouped(profile, key) for key in groupings}
        return _Summarised(summarise(profile), groups, self.selection, sorted(times), depends_on)


class _HeadStart(Meanwhile):
    """The first work on a profile. Should a later log hold an earlier call after all, the session starts over."""

    def __init__(self) -> None:
        self.session = Session([])
        self.uses = CacheUses()

    def prepare(self) -> None:
        for name in (".profile", "genai_prices.data"):  # these take a second or two
            import_module(name, __package__)

    def take(self, extracts: list[Extract], before: float) -> None:
        self.session.update(extracts, before)
        self.uses.of(self.session.steps)


def query_of(
    paths: Iterable[PathLike] | None,
    prices: Path | None = None,
    selection: Selection | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Query:
    """With None for `paths`, the clients' own logs, and `say` is told what was found."""
    selection = selection or EVERYTHING
    return Query(Inputs(own_logs(selection, say)) if paths is None else sort_inputs(paths), prices, selection)


def read_profile(paths: Iterable[PathLike], *, prices: Path | None = None) -> "Profile":
    return query_of(paths, prices).profile()
