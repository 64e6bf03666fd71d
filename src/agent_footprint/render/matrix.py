"""The lifecycle matrix in a terminal."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..phrases import number
from .console import Grid, safe

if TYPE_CHECKING:
    from ..formats.lifecycle_matrix import CellResult, Matrix, WireEvidence

_UNKNOWN = "-"
_SIDE_COLUMNS = ("side\nrequests", "their est.\ntokens")


def print_matrix(matrix: "Matrix", console: Console) -> None:
    passed = sum(record.passed for record in matrix.records)
    if matrix.endpoint == "scripted":
        model = "scripted model"
    elif any(record.inference for record in matrix.records):
        model = "live models"
    else:
        model = "no live model"
    headline = f"ACP lifecycle, {matrix.date}, {model}: {passed} of {len(matrix.records)} cells passed"
    if matrix.interrupted:
        headline += "; the run was stopped early"
    console.print(safe(headline, "bold"))
    for table in (_statuses(matrix), _restarts(matrix), _cancels(matrix)):
        if table.rows:
            console.print()
            console.print(table)
    if notes := [note for record in matrix.records for note in _notes(record)]:
        console.print()
        console.print(*notes, sep="\n")


def _statuses(matrix: "Matrix") -> Table:
    stages = list(dict.fromkeys(record.stage for record in matrix.records))
    table = _table(None, ["agent", "version", *stages], [])
    for harness in dict.fromkeys(record.harness for record in matrix.records):
        cells = {record.stage: record for record in matrix.records if record.harness == harness}
        version = _version(cells.values())
        table.add_row(safe(harness), safe(version), *(_status(cells.get(stage)) for stage in stages))
    return table


def _restarts(matrix: "Matrix") -> Table:
    left = ["agent", "stage", "prefix", "token\nsent"]
    table = _table("After the restart", left, ["resent\nbytes", "est.\ntokens", *_SIDE_COLUMNS])
    for record, wire in _with_wire(matrix, lambda record: record.resume is not None):
        table.add_row(
            safe(record.harness),
            record.stage,
            _verdict(wire.prefix_survived, "kept", "broke"),
            _verdict(wire.token_on_wire, "yes", "no"),
            _number(wire.resumed_bytes),
            _number(wire.resumed_estimated_tokens),
            *_side(wire),
        )
    return table


def _cancels(matrix: "Matrix") -> Table:
    right = ["closed\nin ms", "stopped\nin ms", "bytes\nafter", *_SIDE_COLUMNS]
    table = _table("After the cancel", ["agent", "stream"], right)
    for record, wire in _with_wire(matrix, lambda record: bool(record.cancel_sent)):
        table.add_row(
            safe(record.harness),
            _verdict(wire.upstream_closed, "closed", "open"),
            _number(wire.upstream_closed_after_ms),
            _number(record.stopped_after_ms),
            _number(wire.bytes_after_cancel),
            *_side(wire),
        )
    return table


def _notes(record: "CellResult") -> Iterator[Text]:
    attempts = [record, record.resume] if record.resume else [record]
    notes = [record.cause] if record.cause else []
    if record.wire and record.wire.prefix_change:
        notes.append(f"the prefix broke: {record.wire.prefix_change}")
    if record.wire and (change := record.wire.prefix_first_change):
        notes.append(f"{change.before!r} became {change.after!r}")
    if record.wire and record.wire.proxy_integrity is False:
        notes.append(f"an exchange did not pass whole: see footprint check {record.capture}")
    if refused := sum(attempt.permission_requests for attempt in attempts):
        notes.append(f"permission requests refused: {refused}")
    if leftovers := [name for attempt in attempts for name in attempt.leftover_processes]:
        notes.append(f"had to be killed: {', '.join(leftovers)}")
    for note in notes:
        yield Text.assemble(safe(f"{record.harness} {record.stage}: ", "bold"), safe(note))


def _with_wire(matrix: "Matrix", applies: Callable[["CellResult"], bool]) -> list[tuple["CellResult", "WireEvidence"]]:
    order = [record.harness for record in matrix.records]
    records = sorted(filter(applies, matrix.records), key=lambda record: order.index(record.harness))
    return [(record, record.wire) for record in records if record.wire]


def _table(title: str | None, left: list[str], right: list[str]) -> Table:
    table = Grid(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, collapse_padding=True)
    table.show_edge = table.pad_edge = False
    for heading in left + right:
        table.add_column(heading, justify="left" if heading in left else "right", overflow="fold")
    return table


def _side(wire: "WireEvidence") -> tuple[str, str]:
    return _number(wire.side_requests), _number(wire.side_estimated_tokens)


def _version(records: Iterable["CellResult"]) -> str:
    for record in records:
        if record.agent_version:
            return record.agent_version
        if record.agent_info and record.agent_info.version:
            return record.agent_info.version
    return _UNKNOWN


def _status(record: "CellResult | None") -> Text:
    return _verdict(record.passed, record.status, record.status) if record else Text(_UNKNOWN)


def _verdict(good: bool | None, yes: str, no: str) -> Text:
    if good is None:
        return Text(_UNKNOWN)
    return Text(yes, "green") if good else Text(no, "red")


def _number(value: float | None) -> str:
    return number(None if value is None else round(value))
