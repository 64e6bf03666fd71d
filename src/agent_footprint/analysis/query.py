"""What a user asks to have read: files, prices and a selection. A report from the index never imports pandas."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..pricing.prices import Prices
from ..session.extracts import Progress
from ..session.loading import expected_bytes, extract_files
from ..session.selection import EVERYTHING, Selection
from ..session.session import Session
from ..wire.values import Json
from .inputs import Inputs, PathLike, sort_inputs

if TYPE_CHECKING:
    from .profile import Profile

# Given the number of bytes to read, it shows how far the reading has come.
ShowProgress = Callable[[int], AbstractContextManager[Progress | None]]


def _no_progress(total: int) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Query:
    """The files are found, and none is read yet."""

    inputs: Inputs
    prices: Path | None = None
    selection: Selection = EVERYTHING

    def profile(self, *, executor: Executor | None = None, progress: ShowProgress = _no_progress) -> "Profile":
        prices = Prices(self.prices)  # first, so that a wrong file is refused before any long work
        with progress(sum(map(expected_bytes, self.inputs.captures))) as advance:
            extracts = extract_files(self.inputs.captures, executor, advance)
        from .profile import Profile

        return Profile(Session(extracts), prices, self.inputs.probes, self.selection)

    def summary(self, by: str | None, progress: ShowProgress = _no_progress) -> Json:
        from .summary import summarise

        return summarise(self.profile(progress=progress), by)


def query_of(
    paths: Iterable[PathLike] | None,
    prices: Path | None = None,
    selection: Selection | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Query:
    """With None for `paths`, the clients' own logs, and `say` is told what was found."""
    return Query(sort_inputs(paths or ()), prices, selection or EVERYTHING)


def read_profile(paths: Iterable[PathLike], *, prices: Path | None = None) -> "Profile":
    return query_of(paths, prices).profile()
