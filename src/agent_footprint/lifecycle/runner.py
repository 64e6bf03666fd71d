"""Every agent through every stage."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import product
from pathlib import Path

from ..formats.lifecycle_matrix import CellResult, Matrix, Stage
from ..isolation.processes import interruption, map_awake
from .agents import Agent
from .attempt import Interrupted
from .cell import Cell
from .client import STREAM_BOUNDARY
from .settings import LifecycleSettings
from .stages import DESCRIPTIONS

_AT_ONCE = 2


def run_matrix(
    agents: Sequence[Agent],
    stages: Sequence[Stage],
    settings: LifecycleSettings,
    progress: Callable[[CellResult], None],
) -> Matrix:
    """Writes `matrix.json` after each cell, so that a run which is stopped keeps what it has."""
    logging.getLogger("acp").setLevel(logging.CRITICAL)  # a traceback for each notification that it does not know
    settings.out.mkdir(parents=True, exist_ok=True)
    chosen = [stage for stage in DESCRIPTIONS if stage in stages or not stages]
    matrix = Matrix(
        date=datetime.now(UTC).date().isoformat(),
        client_sdk=version("agent-client-protocol"),
        endpoint="upstream" if settings.upstream else "scripted",
        interrupted=True,  # until the last cell is saved
        scenarios={stage: DESCRIPTIONS[stage] for stage in chosen},
        stream_boundary=STREAM_BOUNDARY,
        records=[],
    )
    _save(matrix, settings.out)
    with interruption() as interrupted, suppress(Interrupted):
        for cell in _finished_cells(agents, chosen, settings, interrupted):
            matrix.records.append(cell.record())
            if cell.contained is not None and matrix.os_egress_containment is not False:
                matrix.os_egress_containment = cell.contained
            _save(matrix, settings.out)
            progress(matrix.records[-1])
        matrix.interrupted = False
        _save(matrix, settings.out)
    return matrix


def _finished_cells(
    agents: Sequence[Agent], stages: Sequence[Stage], settings: LifecycleSettings, interrupted: threading.Event
) -> Iterator[Cell]:
    cells = [(stage, Cell(agent, stage, settings, interrupted)) for stage, agent in product(stages, agents)]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from map_awake(pool, Cell.run, [cell for stage, cell in cells if stage != "cancel"])
    # A cancel is timed, so it runs alone.
    yield from (cell.run() for stage, cell in cells if stage == "cancel")


def _save(matrix: Matrix, folder: Path) -> None:
    partial = folder / "matrix.json.partial"
    partial.write_text(json.dumps(matrix.model_dump(), indent=2) + "\n", encoding="utf-8")
    partial.replace(folder / "matrix.json")
