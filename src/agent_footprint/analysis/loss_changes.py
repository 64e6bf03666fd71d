"""Which losses are new in the later of two inputs, and which are fixed."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple, get_args

from ..formats.probe_losses import ABSENCES, rank
from ..phrases import result_part, some_of
from .figures import Figure
from .loss_totals import RESULT_LOSSES, LossTotal

_JITTER = 1.05  # a client's note on a cut holds a path and a count, which move the size a little

LossStatus = Literal["new", "worse", "fixed", "standing", "not compared"]
_STATUSES: tuple[LossStatus, ...] = get_args(LossStatus)

_FigureKey = tuple[str | None, str | None, str | None, str]  # a figure's variant, server, name and metric


class LossChange(NamedTuple):
    """A loss as it is now, or as it was if it is fixed."""

    status: LossStatus
    loss: LossTotal
    before: LossTotal | None = None


class Side(NamedTuple):
    """One of the two inputs."""

    losses: list[LossTotal]
    figures: list[Figure]
    older: Collection[str | None] = ()  # the clients and modes whose run predates the list of losses

    def measured(self) -> set[_FigureKey]:
        return {(each.variant, each.server, each.name, each.metric) for each in self.figures if each.value is not None}


def loss_changes(before: Side, after: Side, compared: Collection[str | None]) -> list[LossChange]:
    """The gravest first. `compared` holds the clients and modes that ran on both sides."""
    changes = [*_present(before, after.losses, compared), *_fixed(before.losses, after)]
    return sorted(
        changes,
        key=lambda each: (_STATUSES.index(each.status), rank(each.loss.rule), -(each.loss.lost_bytes or 0)),
    )


def _present(before: Side, after: list[LossTotal], compared: Collection[str | None]) -> Iterator[LossChange]:
    earlier, measured = {loss.key: loss for loss in before.losses}, before.measured()
    unprobed = {(loss.variant, loss.server) for loss in before.losses if loss.rule == "unprobed_server"}
    for loss in after:
        if loss.variant not in compared:
            yield LossChange("not compared", loss)
        elif old := earlier.get(loss.key):
            yield _compared(old, loss)
        else:
            was_unprobed = (loss.variant, loss.server) in unprobed
            was_overlooked = loss.variant in before.older and _could_be_overlooked(loss, before.losses, measured)
            yield LossChange("not compared" if was_unprobed or was_overlooked else "new", loss)


def _could_be_overlooked(loss: LossTotal, losses: list[LossTotal], measured: set[_FigureKey]) -> bool:
    """Whether an older probe, with these `losses` and figures, may have met this loss and not have named it so."""
    if loss.rule in ("cut_instructions", "dropped_parameters"):
        return True
    if loss.rule == "rejected_result":  # to that probe, the content was dropped
        return any(each.rule == "dropped_content" and _figure_key(each) == _figure_key(loss) for each in losses)
    if _figure_key(loss) in measured:
        return False
    if loss.rule in ("hidden_tool", "collided_tool"):  # it knew the tool, and may have given up loading it
        return (loss.variant, loss.server, loss.tool, "declared_bytes") in measured
    return loss.rule in ABSENCES


def _compared(old: LossTotal, new: LossTotal) -> LossChange:
    if _is_worse(old, new):
        return LossChange("worse", new, old)
    newly_dropped = new.names_beyond(old.names)
    if not newly_dropped:
        return LossChange("standing", new, old)
    # The detail has room for only a few parameters, or for the parts of one call.
    if new.rule == "dropped_parameters":
        detail = some_of([*newly_dropped, *new.names])
    else:
        detail = " and ".join(map(result_part, new.names))
    return LossChange("new", new._replace(detail=detail), old)


def _is_worse(old: LossTotal, new: LossTotal) -> bool:
    if new.rule in ABSENCES:
        return False
    if new.times > old.times or (new.parameters or 0) > (old.parameters or 0):
        return True
    return old.lost_bytes is not None and new.lost_bytes is not None and new.lost_bytes > old.lost_bytes * _JITTER


def _fixed(before: list[LossTotal], after: Side) -> Iterator[LossChange]:
    """A loss is fixed only if what it befell was measured again, and arrived. Not to call a tool fixes nothing."""
    remaining, measured = {_figure_key(loss) for loss in after.losses}, after.measured()
    keys = {loss.key for loss in after.losses}
    # A dropped server's instructions are measured too, as nothing.
    dropped = {(loss.variant, loss.server) for loss in after.losses if loss.rule == "dropped_server"}
    for loss in before:
        if (loss.variant, loss.server) in dropped:
            continue
        if loss.rule == "dropped_parameters" and loss.variant in after.older:
            continue  # such a probe did not look at parameters
        has_another = loss.rule in RESULT_LOSSES and _figure_key(loss) in remaining
        if loss.key not in keys and _figure_key(loss) in measured and not has_another:
            yield LossChange("fixed", loss, loss)


def _figure_key(loss: LossTotal) -> _FigureKey:
    """The figure that a run has if it got as far as the thing that this loss befell."""
    if loss.rule in RESULT_LOSSES:
        metric = "output_bytes"
    elif loss.rule == "cut_instructions":
        metric = "instruction_bytes"
    else:
        metric = "definition_bytes"
    return loss.variant, loss.server, loss.tool, metric
