"""A probe's losses in few lines: one for all the tools and clients that lose the same thing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..formats.probe_losses import Loss, LossRule, rank, reason_clause, rule_in_words
from ..phrases import number_range

if TYPE_CHECKING:
    from ..formats.probe_report import Row

# Their details are lists of words, which one line can join for all of a server's tools.
_JOINED: tuple[LossRule, ...] = ("stripped_keywords", "dropped_fields")

_Found = list[tuple["Row", Loss]]


@dataclass(frozen=True)
class LossGroup:
    """Losses of one server under one rule, each with its run."""

    found: _Found

    @property
    def first(self) -> Loss:
        return self.found[0][1]

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(loss.tool for _, loss in self.found if loss.tool))

    @property
    def rows(self) -> list["Row"]:
        """One for each client and mode."""
        return list({row.variant: row for row, _ in self.found}.values())

    def sentence(self, subject: str, where: str) -> str:
        words = rule_in_words(self.first.rule, self._shared_detail())
        return f"{subject}: {words}{self._size()} ({where}){reason_clause(self.first.reason)}"

    def _shared_detail(self) -> str | None:
        details = {loss.detail for _, loss in self.found if loss.detail}
        if self.first.rule in _JOINED:
            return ", ".join(sorted({word for detail in details for word in detail.split(", ")}))
        if self.first.rule == "dropped_descriptions" and len(self.tools) > 1:
            return None  # the detail counts those of one tool
        return details.pop() if len(details) == 1 else None

    def _size(self) -> str:
        """What each run lost, if all of it was measured."""
        by_run: defaultdict[int, int] = defaultdict(int)
        for row, loss in self.found:
            if loss.lost_bytes is None:
                return ""
            by_run[id(row)] += loss.lost_bytes
        return f", {number_range(by_run.values())} B lost" if all(by_run.values()) else ""


def loss_groups(rows: Iterable["Row"]) -> list[LossGroup]:
    """The gravest first."""
    by_tool: defaultdict[tuple[tuple[object, ...], str | None], _Found] = defaultdict(list)
    for row in rows:
        for loss in row.losses:
            by_tool[_likeness(row, loss), loss.tool].append((row, loss))
    groups: defaultdict[tuple[object, ...], _Found] = defaultdict(list)
    for (likeness, tool), found in by_tool.items():
        # Tools share a line if the same clients lose the same of them. A result's loss has a line for each tool.
        _, first = found[0]
        variants = None if first.rule in _JOINED else frozenset(row.variant for row, _ in found)
        is_result = first.call_ordinal is not None
        groups[likeness, variants, tool if is_result else None] += found
    return sorted(map(LossGroup, groups.values()), key=lambda group: rank(group.first.rule))


def _likeness(row: "Row", loss: Loss) -> tuple[object, ...]:
    if loss.rule in _JOINED:
        return loss.rule, loss.server, row.client
    detail = None if loss.rule == "dropped_descriptions" else loss.detail
    return loss.rule, loss.server, detail, loss.reason, loss.unavoidable
