"""The losses of a probe or a capture, added up so that one input's can be held against another's."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..formats.probe_losses import TOOL_ABSENCES, Loss, LossRule, reason_clause, rule_in_words, size_clause
from ..phrases import counted, qualified, result_part
from ..wire.values import complete_total
from .summary import rows

if TYPE_CHECKING:
    from ..formats.probe_report import Row
    from .profile import Profile

RESULT_LOSSES: tuple[LossRule, ...] = ("rejected_result", "cut_result", "dropped_content", "missing_capability")

_Key = tuple[str, str, str | None, LossRule]  # variant, server, tool and rule


class LossTotal(NamedTuple):
    """All that one tool or server loses under one rule in one client and mode. Only avoidable losses count."""

    variant: str | None  # None in a plain capture
    server: str | None
    tool: str | None
    rule: LossRule
    times: int  # the calls that it befell, or else 1
    lost_bytes: int | None
    detail: str | None = None
    reason: str | None = None
    parameters: int | None = None  # how many are dropped, under `dropped_parameters`
    names: tuple[str, ...] = ()  # of the dropped parameters, or the dropped parts of results

    @property
    def subject(self) -> str:
        return qualified(self.server, self.tool)

    @property
    def key(self) -> tuple[str | None, str | None, str | None, LossRule]:
        return self.variant, self.server, self.tool, comparable_rule(self.rule)

    @property
    def words(self) -> str:
        """What happened and how much, without the subject and the client's reason."""
        words = rule_in_words(self.rule, self.detail)
        if self.times > 1 and self.rule in RESULT_LOSSES:
            words += f" in {counted(self.times, 'call')}"
        return words + size_clause(self.lost_bytes)

    @property
    def sentence(self) -> str:
        place = f" ({self.variant})" if self.variant else ""
        return f"{self.subject}{place}: {self.words}{reason_clause(self.reason)}"

    def names_beyond(self, known: Collection[str]) -> list[str]:
        return [name for name in self.names if name not in known]


def comparable_rule(rule: LossRule) -> LossRule:
    """A tool that stays out of sight is no new loss because its cause is now known, or is another."""
    return "hidden_tool" if rule in TOOL_ABSENCES else rule


def probed_losses(profile: "Profile") -> list[LossTotal]:
    groups: defaultdict[_Key, list[Loss]] = defaultdict(list)
    dropped: defaultdict[_Key, set[str]] = defaultdict(set)
    for report in profile.probes:
        for row, loss in report.avoidable_losses():
            groups[_key(row, loss)].append(loss)
        for row in report.rows:
            for loss in row.losses:
                dropped[_key(row, loss)].update(_dropped_names(row, loss))
    totals = []
    for key, losses in groups.items():
        first, names = losses[0], tuple(sorted(dropped[key]))
        # Each scenario shows the same definitions again, but has calls of its own.
        distinct = losses if first.rule in RESULT_LOSSES else [first]
        size = complete_total(*(loss.lost_bytes for loss in distinct))
        parameters = len(names) if first.rule == "dropped_parameters" else None
        totals.append(LossTotal(*key, len(distinct), size, first.detail, first.reason, parameters, names))
    return totals


def _key(row: "Row", loss: Loss) -> _Key:
    return row.variant, loss.server, loss.tool, loss.rule


def _dropped_names(row: "Row", loss: Loss) -> list[str]:
    tool = (loss.server, loss.tool)
    if loss.rule == "dropped_parameters":
        return [name for each in row.definitions if (each.server, each.tool) == tool for name in each.parameters_lost]
    if loss.rule == "dropped_content" and not loss.unavoidable:
        parts = (part for each in row.projections if (each.server, each.tool) == tool for part in each.dropped)
        # The others were cut, or are dropped from every server's results.
        return [part for part in parts if result_part(part) in (loss.detail or "").split(" and ")]
    return []


def captured_losses(profile: "Profile", skipped: Iterable[str] = ()) -> list[LossTotal]:
    """A capture shows only the outputs in which a client left its mark of a cut. `skipped` names captures."""
    calls, endings = profile.calls, tuple(f"/{name}" for name in skipped)
    sizes: defaultdict[tuple[str | None, str | None], list[int | None]] = defaultdict(list)
    for call in rows(calls[calls["truncated"].fillna(False)]):
        if not f"/{call['capture']}".endswith(endings):
            lost = max(call["uncut_bytes"] - call["serialized_bytes"], 0) if call["uncut_bytes"] else None
            sizes[call["server"], call["tool"]].append(lost)
    return [LossTotal(None, *tool, "cut_result", len(lost), complete_total(*lost)) for tool, lost in sizes.items()]


def servers_losses(profile: "Profile") -> list[LossTotal]:
    """What a gate fails on. A client's cut of its own shell's output is no server's loss."""
    probed = [row.capture for report in profile.probes for row in report.rows if row.capture]
    cuts = [loss for loss in captured_losses(profile, probed) if loss.server]
    own = built_in_tools(profile) if cuts else set()
    return probed_losses(profile) + [loss for loss in cuts if (loss.server, loss.tool) not in own]


def built_in_tools(profile: "Profile") -> set[tuple[str | None, str | None]]:
    """The server and name of each tool that is the client's or the provider's own."""
    return {(tool["server"], tool["tool"]) for tool in rows(profile.tools) if tool["origin"] in ("client", "provider")}
