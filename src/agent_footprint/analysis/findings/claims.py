"""The account that keeps findings from counting a token twice, and that prices what they claim through the replay."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...phrases import counted
from ...session.tracker import Step
from ...tokens.estimate import opens_turn
from ...wire.values import total
from ..cache.use import CacheUse
from ..offers import Offers
from ..sections import SectionTable, label_of
from ..span_table import SpanColumns, integers
from ..whatif.assumptions import LATER_COMPACTION
from ..whatif.costs import BREAK_WEIGHT, Saving, weight_of
from ..whatif.replay import replay
from ..whatif.together import saving_together
from ..whatif.workload import Workload
from .finding import Basis, Finding, Rows
from .usage import ToolUse

MIN_TOKENS = 250
MIN_SHARE = 0.001  # of all input tokens


class SpanAccount:
    """The unclaimed tokens of some spans, in the requests that no finding has claimed whole."""

    def __init__(self, claims: "Claims", spans: SpanColumns, tokens: np.ndarray) -> None:
        self.spans = spans
        self.requests = spans.count(claims.open_steps)  # that held each span
        self.tokens = np.where(self.requests > 0, tokens, 0)  # of each span, in one request
        self._claims = claims

    def carried(self, rows: np.ndarray) -> int:
        return int((self.tokens[rows] * self.requests[rows]).sum())

    def take(self, rows: np.ndarray, tokens: np.ndarray | None = None) -> Saving:
        """Claim that many tokens of each of those spans, or all of them, in every request that held it."""
        tokens = self.tokens[rows] if tokens is None else tokens
        self.tokens[rows] -= tokens
        return self._claims.take_spans(self.spans.number[rows], tokens)


class Claims:
    """What is left to claim. Whole requests are claimed first, and the spans' accounts start from the rest.

    A step is named by its row in the `requests` table, and `places` gives each row's place in the workload.
    """

    def __init__(self, sections: SectionTable, work: Workload, caches: Sequence[CacheUse], *, is_probe: bool) -> None:
        self.sections = sections
        self.table = table = sections.table
        self.steps = table.steps
        self.work = work
        self.places = work.places
        self.caches = caches
        self.is_probe = is_probe  # a script then decides what is called, and how long the session is
        self.request_tokens = integers(step.estimate or 0 for step in self.steps)
        self.threshold = max(MIN_TOKENS, MIN_SHARE * self.request_tokens.sum())
        self.open_steps = table.timeline.readable.copy()  # those that no finding has claimed whole
        self.lifetimes = np.zeros(len(self.steps), np.int64)  # of the cache, where a finding advises one
        self.hour_saves: dict[int, Saving] = {}  # by step: an hour's lifetime, over all the steps of its setting
        self.now_have_an_hour: set[int] = set()  # the steps whose setting asks for an hour by the end of the input
        self._lost = np.zeros(len(self.steps))  # what the breaks that findings report cost the cache
        self._pending: list[tuple[np.ndarray, Saving]] = []  # the spans of the finding that is being made
        self._removed = np.zeros(len(work.spans.tokens), np.int64)  # by lossless findings
        self._lossless: list[Saving] = []  # of those, and of the findings on the cache

    def price_spans(self, numbers: np.ndarray, tokens: np.ndarray) -> Saving:
        """What the replay saves if those tokens of those spans were never there. `numbers` are `Span.number`."""
        return replay(self.work, removed=self._by_span(numbers, tokens)).saving(self.places[self.open_steps])

    def take_spans(self, numbers: np.ndarray, tokens: np.ndarray) -> Saving:
        """The same, and the tokens are claimed. Take outputs and definitions from their accounts instead."""
        saving = self.price_spans(numbers, tokens)
        self._pending.append((self._by_span(numbers, tokens), saving))
        return saving

    def open_tokens(self, steps: list[int]) -> int:
        return int((self.request_tokens * self.open_steps)[steps].sum())

    def take_requests(self, steps: list[int]) -> Saving:
        """Claim whole requests. Their cost is what the provider reported."""
        places = self.places[[step for step in steps if self.open_steps[step]]]
        self.open_steps[steps] = False
        usd = total(*(cost for cost in self.work.steps.usd[places].tolist() if not np.isnan(cost)))
        load = self.work.load.at(places)
        return Saving(round(load.size.sum()), usd, float(weight_of(load).sum()))

    def take_lifetime(self, steps: list[int], seconds: int, saving: Saving) -> None:
        self.lifetimes[steps] = seconds
        self._lossless.append(saving)

    def price_breaks(self, steps: list[int]) -> Saving:
        """What the cache lost in those steps, at the figures of the `requests` table."""
        uses = [self.caches[step] for step in steps]
        tokens = sum(use.tokens or 0 for use in uses)
        unpriced = sum(use.usd is None for use in uses)
        return Saving(tokens, total(*(use.usd for use in uses)), tokens * BREAK_WEIGHT, unpriced)

    def take_breaks(self, steps: list[int]) -> Saving:
        """The same, claimed for a lossless finding."""
        self._lost[steps] = [self.caches[step].tokens or 0 for step in steps]
        self._lossless.append(self.price_breaks(steps))
        return self._lossless[-1]

    def settle(self, finding: Finding) -> Finding:
        """Note that what was taken since the last finding belongs to this one."""
        if any(self.work.precedes_compaction[self.work.spans.start[removed > 0]].any() for removed, _ in self._pending):
            finding.message += f" {LATER_COMPACTION}"
        if finding.saving.usd is not None and finding.saving.unpriced:
            finding.message += f" The dollars leave out {counted(finding.saving.unpriced, 'request')} with no price."
        if finding.basis == "lossless":
            for removed, saving in self._pending:
                self._removed += removed
                self._lossless.append(saving)
        self._pending.clear()
        return finding

    def overlap(self) -> Saving:
        """What the lossless findings count twice, as when a break sent a tool again that was never called."""
        if len(self._lossless) < 2:
            return Saving(0, 0.0)
        lifetimes, lost = np.zeros((2, len(self.work.load.size)))
        lifetimes[self.places], lost[self.places] = self.lifetimes, self._lost
        together = saving_together(self.work, self._removed, lifetimes, lost, self.places[self.open_steps])
        tokens = sum(each.tokens or 0 for each in self._lossless) - (together.tokens or 0)
        usd = sum(each.usd or 0 for each in self._lossless) - (together.usd or 0)
        return Saving(max(tokens, 0), max(usd, 0.0))

    def about_requests(
        self, kind: str, steps: list[int], message: str, saving: Saving, remedy: str, basis: Basis = "lossless"
    ) -> Finding:
        """Its subject is their conversation, or for steps of several conversations their client."""
        first = self.steps[steps[0]]
        subject = first.request.client or "several conversations"
        finding = Finding(kind, subject, message, saving, remedy=remedy, basis=basis, rows=Rows("requests", steps))
        if all(self.steps[step].conversation == first.conversation for step in steps):
            finding.subject = finding.conversation = first.conversation
            finding.request_ordinal = first.ordinal
        return finding

    @cached_property
    def steps_by_client(self) -> dict[str | None, np.ndarray]:
        steps: defaultdict[str | None, list[int]] = defaultdict(list)
        for index, step in enumerate(self.steps):
            steps[step.request.client].append(index)
        return {client: np.array(indexes) for client, indexes in steps.items()}

    @cached_property
    def client_of(self) -> dict[str, str | None]:
        """By conversation."""
        return {step.conversation: step.request.client for step in self.steps}

    @cached_property
    def sub_agents(self) -> set[str]:
        """Their conversations."""
        return {step.conversation for step in self.steps if is_sub_agent(step)}

    @cached_property
    def outputs(self) -> SpanAccount:
        return SpanAccount(self, self.table.outputs, self.table.output_own_tokens)

    @cached_property
    def definitions(self) -> SpanAccount:
        return SpanAccount(self, self.table.definitions, self.table.definitions.tokens)

    @cached_property
    def instructions(self) -> SpanAccount:
        return SpanAccount(self, self.sections.spans, self.sections.tokens)

    @cached_property
    def offers(self) -> Offers:
        return Offers(self.sections)

    @cached_property
    def use(self) -> ToolUse:
        return ToolUse(self.sections)

    def instruction_rows(self, rows: list[int]) -> Rows:
        """From rows of `sections`."""
        return Rows("instructions", list({label_of(self.sections.key_of(row)) for row in rows}), ("kind", "name"))

    def _by_span(self, numbers: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        return np.bincount(self.work.span_indexes(numbers), tokens, len(self._removed)).round().astype(np.int64)


def is_sub_agent(step: Step) -> bool:
    return step.parent is not None and step.kind != "side"


def has_new_prompt(step: Step) -> bool:
    return any(opens_turn(span.part) for span in step.context.entered_history)


def groups(keys: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows` split by their value in `keys`."""
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(keys[ordered])) + 1) if len(rows) else []
