"""All the runs of a probe: for each client and mode, a pilot and its repetitions."""

import os
import queue
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from ..clients.base.launcher import MADE_UP_MODEL, Launcher, Mode
from ..errors import FootprintError
from ..formats.probe_report import REPORT_NAME, Report, Row, load_report
from ..formats.probe_scenario import ProbeScenario
from ..isolation.processes import interruption, map_awake
from ..pricing.prices import Prices
from . import study
from .execution import Job, execute, hide_secrets
from .observed import observe
from .problems import INTERRUPTED, Problem, excerpt
from .report import ReportDraft
from .rig import Rig
from .rows import build_row
from .servers import Server
from .transcript import all_calls

DEFAULT_PRICE_MODEL = "gpt-5.5"
_MAX_PARALLEL_RUNS = 4
_MOST_STRETCH = 5  # times the default timeout


@dataclass(frozen=True)
class ProbePlan:
    """What the user asked to probe. With no `servers`, it is the reference study."""

    launchers: Sequence[Launcher]
    out: Path
    servers: Sequence[Server] = ()
    unprobed: Mapping[str, str] = field(default_factory=dict)  # by server, why the probe cannot run it
    scenario: ProbeScenario = field(default_factory=ProbeScenario)
    model: str | None = None
    modes: Sequence[Mode] = ()
    repetitions: int | None = None
    timeout: float = 60
    stretches_timeout: bool = False  # on a busy machine
    price_model: str | None = None


# Hears of each finished run, with its problems.
RunListener = Callable[[Row, Sequence[Problem]], None]


def probe(plan: ProbePlan, listener: RunListener = lambda row, problems: None) -> Report:
    """Carry out `plan`, and write the report and the captures. An interruption still leaves a report."""
    with interruption() as interrupted:
        report = _Campaign(plan, listener, interrupted).run()
        (plan.out / REPORT_NAME).write_text(report.model_dump_json(indent=2) + "\n", "utf-8")
    return report


class _Campaign:
    """Runs a plan: for each client and mode a pilot, and the repetitions if the pilot passes."""

    def __init__(self, plan: ProbePlan, listener: RunListener, interrupted: threading.Event) -> None:
        self._plan, self._listener, self._interrupted = plan, listener, interrupted
        self._is_study = not plan.servers
        self._servers = plan.servers or [study.fixture_server()]
        self._scenarios = study.SCENARIOS if self._is_study else (plan.scenario,)
        self._prices = Prices()
        self._lock = threading.Lock()
        self._rigs = queue.LifoQueue[Rig]()
        if plan.price_model and not self._prices.rates(plan.price_model, None, None, None):
            raise FootprintError(f"--price-model: no price is known for '{plan.price_model}'")
        self._modes = {launcher.name: self._modes_of(launcher) for launcher in plan.launchers}

    def run(self) -> Report:
        _prepare(self._plan.out)
        draft = ReportDraft(self._servers, self._scenarios, self._plan.launchers, is_study=self._is_study)
        # The fixture shares nothing between runs. A user's server may hold a port or a lock.
        workers = min(os.cpu_count() or 1, _MAX_PARALLEL_RUNS) if self._is_study else 1
        with ExitStack() as stack:
            for _ in range(workers):
                self._rigs.put(stack.enter_context(Rig()))
            pool = stack.enter_context(ThreadPoolExecutor(workers))
            rows = [row for launcher in self._plan.launchers for row in self._rows_of(launcher, pool)]
        return draft.finish(rows, interrupted=self._interrupted.is_set())

    def _modes_of(self, launcher: Launcher) -> Sequence[Mode | None]:
        if not self._plan.modes:
            if self._plan.model:
                return [None]  # the model decides the mode
            return launcher.modes[:1] if self._is_study else launcher.modes
        if modes := [mode for mode in launcher.modes if mode in self._plan.modes]:
            return modes
        raise FootprintError(f"--mode: {launcher.title} has only {', '.join(launcher.modes)}")

    def _rows_of(self, launcher: Launcher, pool: ThreadPoolExecutor) -> list[Row]:
        count = self._plan.repetitions
        if count is None:
            count = study.REPETITIONS if self._is_study else 0
        repetitions = range(1, count + 1)
        version = launcher.version()
        rows: list[Row] = []
        left_out: dict[str, str] = {}
        for mode in self._modes[launcher.name]:
            pilots, problems = self._pilots(launcher, mode, left_out)
            rows += pilots
            if any(problem.broke_the_run for problem in problems):
                break
            if not problems:
                scenarios = product(self._scenarios, repetitions)
                jobs = [self._job(launcher, mode, one, number, left_out) for one, number in scenarios]
                rows += [row for row, _ in map_awake(pool, self._run, jobs) if row]
        for row in rows:
            row.client_version = version
        return rows

    def _pilots(
        self, launcher: Launcher, mode: Mode | None, left_out: dict[str, str]
    ) -> tuple[list[Row], list[Problem]]:
        """Run the pilot. While it finds some servers broken, add them to `left_out` and run it with the others."""
        rows = []
        while True:
            job = self._job(launcher, mode, self._scenarios[0], 0, left_out)
            row, problems = self._run(job)
            if row:
                rows.append(row)
            broken = {problem.server: problem.message for problem in problems if problem.server}
            if not broken or len(broken) == len(job.servers):
                return rows, problems
            left_out |= broken

    def _job(
        self, launcher: Launcher, mode: Mode | None, scenario: ProbeScenario, repetition: int, left_out: dict[str, str]
    ) -> Job:
        client = f"{launcher.name}-{mode}" if mode else launcher.name
        scenario_name = re.sub(r"[^\w-]", "_", scenario.name)[:60]
        stem = f"{client}-{scenario_name}-{repetition}"
        if left_out:
            stem += f"-without-{len(left_out)}"
        servers, plan = [server for server in self._servers if server.name not in left_out], self._plan
        capture = plan.out / f"{stem}.flow"
        timeout = stretched(plan.timeout) if plan.stretches_timeout else plan.timeout
        return Job(
            launcher, mode, plan.model, scenario, repetition, servers, capture, timeout, dict(left_out), plan.unprobed
        )

    def _run(self, job: Job) -> tuple[Row | None, list[Problem]]:
        if self._interrupted.is_set():
            return None, []
        rig = self._rigs.get()
        try:
            artifacts = execute(job, rig, self._interrupted)
            if artifacts.client.exit_code != 0 or artifacts.client.leftovers:
                rig.reset()
        finally:
            self._rigs.put(rig)
        with self._lock:
            row, problems = build_row(job, artifacts, observe(job.capture))
            if self._is_study:
                own = study.annotate(row, all_calls(artifacts.transcripts), job.launcher, artifacts.client.stdout)
                problems = problems or list(own)
            if artifacts.client.exit_code is None and not artifacts.client.timed_out:
                problems = [Problem(INTERRUPTED)]
            problems = [self._without_secrets(problem) for problem in problems]
            row.passed, row.problems = not problems, [problem.message for problem in problems]
            for loss in row.losses:
                if loss.reason:
                    loss.reason = hide_secrets(loss.reason, self._servers)
            self._price(row)
            self._listener(row, problems)
        return row, problems

    def _without_secrets(self, problem: Problem) -> Problem:
        message, evidence = (hide_secrets(text, self._servers) for text in (problem.message, problem.evidence))
        return replace(problem, message=message, evidence=excerpt(evidence))

    def _price(self, row: Row) -> None:
        """A run in which any request has no estimate or no price gets no cost."""
        if row.estimated_input_tokens is None:
            return
        model = self._plan.price_model or (DEFAULT_PRICE_MODEL if row.model == MADE_UP_MODEL else row.model)
        cost = 0.0
        for request in row.requests:
            tokens = request.estimated_input_tokens or 0
            rates = self._prices.rates(model, None, None, tokens)
            if rates is None:
                return
            cost += rates.input * tokens
        row.price_model, row.estimated_cost_usd = model, round(cost, 6)


def stretched(seconds: float) -> float:
    """As many times longer as there are waiting processes for each core, since a client's start is all computation."""
    load = os.getloadavg()[0] / (os.cpu_count() or 1)
    return round(seconds * min(max(load, 1), _MOST_STRETCH))


def _prepare(out: Path) -> None:
    """Make the folder, and take out the files of an earlier probe, which would pass for this one's."""
    out.mkdir(parents=True, exist_ok=True)
    if not (out / REPORT_NAME).exists():
        return
    try:
        earlier = load_report(out)
    except FootprintError as error:
        raise FootprintError(f"{error}, so it is not replaced: choose another --out") from None
    for row in earlier.rows:
        if row.capture:
            for suffix in (".flow", ".mcp.jsonl", ".stderr"):
                (out / f"{Path(row.capture).stem}{suffix}").unlink(missing_ok=True)
    (out / REPORT_NAME).unlink()
