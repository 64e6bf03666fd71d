"""`load`, and the `Run` that it returns: the whole Python API."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .analysis.inputs import PathLike
from .analysis.query import query_of
from .analysis.whatif.changes import Changes
from .phrases import counted
from .session.selection import When, selection_of

# pandas takes a second to import, which `load` spends while its workers read.
if TYPE_CHECKING:
    import pandas as pd

    from .analysis.profile import Profile
    from .analysis.whatif.result import WhatIf


class Run:
    """The tables of some captures or session logs. `load` makes it, and each table is built when it is first used."""

    def __init__(self, profile: Profile) -> None:
        from .analysis.row_text import RowText

        self._profile = profile
        self._row_text = RowText(profile)

    @cached_property
    def requests(self) -> pd.DataFrame:
        """One row per model request."""
        return self._profile.requests

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """One row per function output per request whose context holds it."""
        return self._profile.outputs

    @cached_property
    def calls(self) -> pd.DataFrame:
        """One row per call."""
        return self._profile.calls

    @cached_property
    def tools(self) -> pd.DataFrame:
        """One row per tool, the most carried first."""
        return self._profile.tools

    @cached_property
    def context(self) -> pd.DataFrame:
        """One row per request and category."""
        return self._profile.context

    @cached_property
    def instructions(self) -> pd.DataFrame:
        """One row per source of instructions, such as a memory file or a skill, the most carried first."""
        return self._profile.instructions

    @cached_property
    def conversations(self) -> pd.DataFrame:
        """One row per conversation, with its totals and its cost."""
        return self._profile.conversations

    @cached_property
    def findings(self) -> pd.DataFrame:
        """What to change, the costliest first."""
        return self._profile.findings

    @cached_property
    def warnings(self) -> list[str]:
        """What could not be read."""
        return self._profile.warnings

    def text(self, row: Any) -> str:
        """The text behind a row of any table, given as a Series, a dict or a named tuple."""
        if hasattr(row, "_asdict"):
            return self._row_text.of_row(row._asdict(), getattr(row, "Index", None))
        return self._row_text.of_row(dict(row), getattr(row, "name", None))

    def whatif(
        self,
        *,
        without: str | Iterable[str] = (),
        cap_output: int | None = None,
        mask_after: int | None = None,
        compact_at: int | None = None,
        cache_lifetime: str | None = None,
        model: str | None = None,
    ) -> WhatIf:
        """The same work, priced again under the changes that `footprint whatif` takes.

        The result has `before`, `after`, `saved_tokens`, `saved_usd`, `assumptions`, and a table of `requests`.
        Raises FootprintError where `without` matches a tool that was called, or none.
        """
        from .analysis.whatif.result import whatif

        patterns = (without,) if isinstance(without, str) else tuple(without or ())
        return whatif(self._profile, Changes(patterns, cap_output, mask_after, compact_at, cache_lifetime, model))

    def __repr__(self) -> str:
        steps = self._profile.steps
        conversations = len({step.conversation for step in steps})
        return f"<Run: {counted(len(steps), 'request')} in {counted(conversations, 'conversation')}>"

    def _repr_html_(self) -> str:
        from .render.notebook import overview

        return overview(self._profile)


def load(
    paths: PathLike | Iterable[PathLike] | None = None,
    *more: PathLike,
    executor: Executor | None = None,
    prices: PathLike | None = None,
    since: When | None = None,
    until: When | None = None,
    client: str | None = None,
    project: str | None = None,
    conversation: str | None = None,
) -> Run:
    """Read captures (.flow or HAR files), session logs, folders of them, or probe reports.

    With no paths, it reads the clients' own session logs from the last 7 days, and says on stderr what it found.
    `since` and `until` take a date, a time, an age such as "12h" or "30d", or "all". They, `client`, `project` and
    `conversation` narrow the tables. `executor` parses the files, one task each; its workers must see the same paths.
    `prices` is a TOML file that overrides the price list.

    Raises FootprintError for input that cannot be read, and warns of input that was read only in part.
    """
    given = None
    if paths is not None:
        given = [paths, *more] if isinstance(paths, str | os.PathLike) else [*paths, *more]
    selection = selection_of(
        since=since, until=until, client=client, project=project, conversation=conversation, in_own_logs=given is None
    )
    query = query_of(given, Path(prices) if prices else None, selection, lambda found: print(found, file=sys.stderr))
    run = Run(query.profile(executor=executor))
    for warning in run.warnings:
        warnings.warn(warning, stacklevel=2)
    return run
