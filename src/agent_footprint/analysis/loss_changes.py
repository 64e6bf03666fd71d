"""Which losses are new in the later of two inputs, and which are fixed."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from ..formats.probe_losses import ABSENCES, RULE_WORDS
from .figures import Figure
from .loss_totals import RESULT_LOSSES, LossTotal

_JITTER = 1.05  # a client's note on a cut holds a path and a count, which move the size a little
_STATUSES = ("new", "worse", "fixed", "standing", "not compared")


class LossChange(NamedTuple):
    """A loss as it is now, or as it was if it is fixed."""

    status: Literal["new", "worse", "fixed", "standing", "not compared"]
    loss: LossTotal
    before: LossTotal | None = None


def loss_changes(
    before: list[LossTotal], after: list[LossTotal], figures_after: list[Figure], compared: Collection[str | None]
) -> list[LossChange]:
    """The gravest first. `compared` holds the clients and modes that ran on both sides."""
    changes = [*_present(before, after, compared), *_fixed(before, after, figures_after)]
    rules = list(RULE_WORDS)
    return sorted(
        changes,
        key=lambda each: (_STATUSES.index(each.status), rules.index(each.loss.rule), -(each.loss.lost_bytes or 0)),
    )


def _present(before: list[LossTotal], after: list[LossTotal], compared: Collection[str | None]) -> Iterator[LossChange]:
    earlier = {loss.key: loss for loss in before}
    for loss in after:
        old = earlier.get(loss.key)
        if loss.variant not in compared:
            yield LossChange("not compared", loss)
        elif old is None:
            yield LossChange("new", loss)
        else:
            yield LossChange("worse" if _is_worse(old, loss) else "standing", loss, old)


def _is_worse(old: LossTotal, new: LossTotal) -> bool:
    if new.rule in ABSENCES:
        return False
    if new.times > old.times or (new.parameters or 0) > (old.parameters or 0):
        return True
    return old.lost_bytes is not None and new.lost_bytes is not None and new.lost_bytes > old.lost_bytes * _JITTER


def _fixed(before: list[LossTotal], after: list[LossTotal], figures_after: list[Figure]) -> Iterator[LossChange]:
    """A loss is fixed only if what it befell was measured again, and arrived. Not to call a tool fixes nothing."""
    remaining = {_proof(loss) for loss in after}
    measured = {(each.variant, each.server, each.name, each.metric) for each in figures_after if each.value is not None}
    keys = {loss.key for loss in after}
    # A dropped server's instructions are measured too, as nothing.
    dropped = {(loss.variant, loss.server) for loss in after if loss.rule == "dropped_server"}
    for loss in before:
        if (loss.variant, loss.server) in dropped:
            continue
        has_another = loss.rule in RESULT_LOSSES and _proof(loss) in remaining
        if loss.key not in keys and _proof(loss) in measured and not has_another:
            yield LossChange("fixed", loss, loss)


def _proof(loss: LossTotal) -> tuple[str | None, str | None, str | None, str]:
    """The figure that a run has if it got as far as the thing that this loss befell."""
    if loss.rule in RESULT_LOSSES:
        metric = "output_bytes"
    elif loss.rule == "cut_instructions":
        metric = "instruction_bytes"
    else:
        metric = "definition_bytes"
    return loss.variant, loss.server, loss.tool, metric
