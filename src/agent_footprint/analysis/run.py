"""`load` and what it returns."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..phrases import counted
from ..pricing.prices import Prices
from . import tables
from .cache import CacheUse, cache_uses
from .carriage import Carriage
from .findings import find
from .inputs import PathLike, sort_inputs
from .loading import Progress, expected_bytes, parse_files
from .records import Parsed
from .steps import track
from .texts import Texts

if TYPE_CHECKING:
    from ..formats.probe_report import Report


class Run:
    """The tables of one or more captures. `load` makes it, and each table is built when it is first used."""

    def __init__(self, files: list[Parsed], prices: Prices, probes: Sequence["Report"] = ()) -> None:
        self._probes = probes
        self._files = files
        self._prices = prices
        self._steps = track(files, prices)

    @cached_property
    def requests(self) -> pd.DataFrame:
        """One row per model request."""
        return tables.requests(self._carriage, self._caches, self._prices)

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """One row per function output per request whose context holds it."""
        return tables.outputs(self._carriage)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """One row per call."""
        return tables.calls(self._carriage)

    @cached_property
    def tools(self) -> pd.DataFrame:
        """One row per tool, the most carried first."""
        return tables.tools(self._carriage)

    @cached_property
    def context(self) -> pd.DataFrame:
        """One row per request and category."""
        return tables.context(self._carriage, self._caches)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """What to change, the largest first."""
        return find(self._carriage, self._caches, self._probes)

    @cached_property
    def warnings(self) -> list[str]:
        """What could not be read."""
        found = [parsed.warning for parsed in self._files if parsed.warning]
        if self._files and not self._steps:
            flows = sum(parsed.flows for parsed in self._files)
            found.append(f"none of the {flows} flows is a model request; was the client pointed at the proxy?")
        problems = Counter((step.record.capture, tables.problem(step)) for step in self._steps)
        return found + [
            f"{capture}: {counted(count, 'request')} read only in part: {problem}"
            for (capture, problem), count in problems.items()
            if problem
        ]

    def text(self, row: Any) -> str:
        """The text behind a row of any table, given as a Series, a dict or a named tuple."""
        if hasattr(row, "_asdict"):
            return self._texts.of_row(row._asdict(), getattr(row, "Index", None))
        values: Mapping[str, Any] = dict(row)
        return self._texts.of_row(values, getattr(row, "name", None))

    def __repr__(self) -> str:
        conversations = len({step.turn.conversation for step in self._steps})
        return f"<Run: {counted(len(self._steps), 'request')} in {counted(conversations, 'conversation')}>"

    def _repr_html_(self) -> str:
        from ..render.notebook import overview

        return overview(self)

    @cached_property
    def _carriage(self) -> Carriage:
        return Carriage(self._steps)

    @cached_property
    def _caches(self) -> list[CacheUse]:
        return cache_uses(self._steps)

    @cached_property
    def _texts(self) -> Texts:
        return Texts(self._carriage, [parsed.path for parsed in self._files])


def load(
    paths: PathLike | Iterable[PathLike],
    *more: PathLike,
    executor: Executor | None = None,
    prices: PathLike | None = None,
) -> Run:
    """Read captures: .flow or HAR files, also as .zst or .gz, folders of them, or probe reports.

    `executor` parses the files, one task each; its workers must see the same paths. `prices` is a TOML
    file that overrides the price list. Raises FootprintError for input that cannot be read, and warns of
    input that was read only in part.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    run = read_run([*given, *more], executor=executor, prices=Path(prices) if prices else None)
    for warning in run.warnings:
        warnings.warn(warning, stacklevel=2)
    return run


def read_run(
    paths: Iterable[PathLike],
    *,
    executor: Executor | None = None,
    prices: Path | None = None,
    progress: Callable[[int], AbstractContextManager[Progress | None]] = lambda total: nullcontext(),
) -> Run:
    inputs, price_list = sort_inputs(paths), Prices(prices)
    with progress(sum(map(expected_bytes, inputs.captures))) as advance:
        files = parse_files(inputs.captures, executor, advance)
    return Run(files, price_list, inputs.probes)
