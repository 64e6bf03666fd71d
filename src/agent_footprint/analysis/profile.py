"""A session with its prices: the tables, and all that the commands show. `Run` is the public face of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..phrases import counted
from ..pricing.prices import Prices
from ..session.extracts import warnings_of
from ..session.selection import EVERYTHING, Selection
from ..session.session import Session
from ..session.tracker import Step
from ..wire.values import total
from .attribution import Attribution, attribute
from .bill import bill_lines, conversations_table
from .cache.use import CacheUse, CacheUses
from .charges import Charge, charge
from .findings import find
from .findings.claims import Claims
from .findings.finding import Finding
from .sections import SectionTable
from .span_sums import SpanPrices
from .span_table import SpanTable
from .tables.calls import calls_table
from .tables.context import category_totals, context_table
from .tables.instructions import instructions_table
from .tables.outputs import outputs_table
from .tables.requests import requests_table
from .tables.schema import from_rows
from .tables.tools import tools_table
from .whatif.building import workload_of
from .whatif.costs import Saving
from .whatif.workload import Workload

if TYPE_CHECKING:
    from ..formats.probe_report import Report


class Profile:
    """The analysis of a session as it stands now. Each table is built when it is first used."""

    def __init__(
        self,
        session: Session,
        prices: Prices,
        probes: Sequence["Report"] = (),
        selection: Selection = EVERYTHING,
        uses: CacheUses | None = None,
    ) -> None:
        """`uses` are those of an earlier profile of the same session."""
        self.session = session
        self.selection = selection
        self.steps = selection.choose(session.steps)
        self.extracts = session.extracts
        self.prices = prices
        self.probes = probes
        self._uses = uses or CacheUses()
        self._wider: Profile | None = None  # keeps what is worked out over all the steps, chosen or not

    def narrowed(self, conversation: str) -> "Profile":
        """The same as with `--conversation`, without going over the whole session again."""
        narrow = Profile(self.session, self.prices, self.probes, replace(self.selection, conversation=conversation))
        narrow._wider = self._wider or self
        return narrow

    def cache_use(self, step: Step) -> CacheUse:
        """Without its price."""
        return (self._wider or self)._cache_uses[step]

    @cached_property
    def requests(self) -> pd.DataFrame:
        return requests_table(self.steps, self.charges, self.caches, self.prices, self.session.steps)

    @cached_property
    def outputs(self) -> pd.DataFrame:
        return outputs_table(self.spans)

    @cached_property
    def calls(self) -> pd.DataFrame:
        return calls_table(self.spans)

    @cached_property
    def tools(self) -> pd.DataFrame:
        return tools_table(self.spans, self._span_prices)

    @cached_property
    def context(self) -> pd.DataFrame:
        return context_table(self.steps, self._attribution)

    @cached_property
    def instructions(self) -> pd.DataFrame:
        return instructions_table(self.sections, self._span_prices)

    @cached_property
    def categories(self) -> pd.DataFrame:
        """The sums of `context` by category."""
        return category_totals(self.steps, self._attribution)

    @cached_property
    def conversations(self) -> pd.DataFrame:
        return conversations_table(self.bill)

    @cached_property
    def findings(self) -> pd.DataFrame:
        return from_rows("findings", [finding.row() for finding in self.found])

    @cached_property
    def found(self) -> list[Finding]:
        """The rows of `findings`, each with the rows of other tables that it counts."""
        return find(self._claims, self.probes)

    @cached_property
    def lossless_saving(self) -> Saving:
        """What following all the lossless findings saves."""
        savings = [finding.saving for finding in self.found if finding.basis == "lossless"]
        tokens, usd = total(*(each.tokens for each in savings)), total(*(each.usd for each in savings))
        overlap = self._claims.overlap()
        if any(finding.saving.tokens for finding in self.found):
            tokens = (tokens or 0) - (overlap.tokens or 0)
        if usd:
            usd -= overlap.usd or 0
        return Saving(tokens, usd)

    @cached_property
    def _claims(self) -> Claims:
        return Claims(self.sections, self.workload, self.caches, is_probe=bool(self.probes))

    @cached_property
    def workload(self) -> Workload:
        whole = self._wider or self
        unseen = dict(zip(self.session.steps, whole._attribution_of_all.unseen.tolist(), strict=True))
        return workload_of(self.session, self.steps, self.charges, whole._cache_uses, unseen, self.prices)

    @cached_property
    def warnings(self) -> list[str]:
        """What could not be read."""
        found = warnings_of(self.extracts)
        for extract in self.extracts:
            for api, count in extract.unread_apis.items():
                found.append(f"{extract.name}: {counted(count, 'exchange')} left out: {api} cannot be read yet")
        flows = sum(extract.records for extract in self.extracts)  # none, in a recording that has just begun
        if self.session.steps and not self.steps:
            found.append(self.selection.why_none_of(self.session.steps))
        elif not self.steps and any(extract.is_log for extract in self.extracts):
            found.append("no model request was found in the logs")
        elif flows and not self.steps and not any(extract.unread_apis for extract in self.extracts):
            found.append(f"none of the {flows} flows is a model request; was the client pointed at the proxy?")
        problems = Counter((step.call.capture, step.problem) for step in self.steps if step.problem)
        for (capture, problem), count in problems.items():
            found.append(f"{capture}: {counted(count, 'request')} read only in part: {problem}")
        return found

    @cached_property
    def bill(self) -> pd.DataFrame:
        return bill_lines(self.requests, self.steps, self.charges)

    @cached_property
    def spans(self) -> SpanTable:
        return SpanTable(self.session, self.steps)

    @cached_property
    def sections(self) -> SectionTable:
        return SectionTable(self.spans)

    @cached_property
    def charges(self) -> list[Charge]:
        """One for each step."""
        return [charge(step.call, self.prices) for step in self.steps]

    @cached_property
    def caches(self) -> list[CacheUse]:
        """One for each step."""
        return [self.cache_use(step).priced(charge) for step, charge in zip(self.steps, self.charges, strict=True)]

    @cached_property
    def _cache_uses(self) -> dict[Step, CacheUse]:
        return self._uses.of(self.session.steps)  # earlier steps filled the cache, chosen or not

    @cached_property
    def _attribution_of_all(self) -> Attribution:
        # A request's attribution builds on the one before it, chosen or not.
        return attribute(self.session.steps, list(map(self.cache_use, self.session.steps)))

    @cached_property
    def _attribution(self) -> Attribution:
        chosen = set(self.steps)
        is_chosen = np.array([step in chosen for step in self.session.steps], bool)
        return Attribution(*(values[is_chosen] for values in (self._wider or self)._attribution_of_all))

    @cached_property
    def _span_prices(self) -> SpanPrices:
        return SpanPrices(self.session, self.steps, self.charges, self._attribution.unseen.tolist())
