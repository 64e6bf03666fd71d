"""One agent through one stage: agent, meter, proxy with the addon, and the endpoint."""

import os
import threading
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from ..clients.base.adapter import BaseUrl
from ..clients.base.upstream import Upstream
from ..formats.lifecycle_matrix import Attempt, CellResult, Stage
from ..harness.endpoint import Endpoint
from ..harness.proxy import Proxy
from ..isolation.sandbox import Sandbox
from ..live.routing import is_loopback
from ..recording import network
from ..wire.credentials import MADE_UP_KEY, SHORTEST_SEARCHED, is_secret_header, scrub
from . import verdict
from .agents import Agent
from .attempt import AgentLaunch, Interrupted, Trial
from .evidence import Evidence
from .meter import TrafficMeter
from .settings import URL_PLACEHOLDER, LifecycleSettings
from .stages import StagePlan, plan_for, scripted_model

_MODELS = ("grok-4.6",)  # Grok takes the model that the endpoint lists, and the others do not ask
_LOG_BYTES = 1 << 20
_CAUSE_LENGTH = 500


class Cell:
    """One cell of the matrix. `run` drives the agent, and `record` then judges what it did."""

    def __init__(self, agent: Agent, stage: Stage, settings: LifecycleSettings, interrupted: threading.Event) -> None:
        self._agent, self._stage, self._settings, self._interrupted = agent, stage, settings, interrupted
        self._capture = settings.out / f"{agent.name}-{stage}.flow"
        self._log = self._capture.with_suffix(".log")
        self._variables = settings.keys(agent) | dict(settings.variables)
        self._plan = plan_for(stage)
        self.contained: bool | None = None

    def run(self) -> Self:
        """The part that may share its time with another cell."""
        if self._interrupted.is_set():
            raise Interrupted
        for earlier in (self._capture, self._log):
            earlier.unlink(missing_ok=True)
        if not self._agent.missing:
            self._first, self._second, self._meter = self._drive(self._plan)
        return self

    def record(self) -> CellResult:
        if self._agent.missing:
            return CellResult(
                harness=self._agent.name,
                stage=self._stage,
                tested_at=datetime.now(UTC).isoformat(),
                status="not_installed",
                cause=self._agent.missing,
            )
        first, second, evidence = self._first, self._second, Evidence(self._capture)
        trials = [first, second] if second else [first]
        for trial in trials:
            verdict.explain(trial, evidence)
            self._finish_cause(trial.attempt)
        wire = evidence.wire(first, second, self._plan.token, self._meter)
        record = verdict.record(self._agent.name, self._stage, first.attempt, second.attempt if second else None, wire)
        record.capture = self._capture.name if self._capture.exists() else None
        return record

    def _drive(self, plan: StagePlan) -> tuple[Trial, Trial | None, TrafficMeter]:
        with ExitStack() as stack:
            sandbox = stack.enter_context(Sandbox())
            upstream = self._settings.upstream
            if upstream is None:
                endpoint = stack.enter_context(Endpoint(scripted_model, models=_MODELS))
                upstream = Upstream.parse(endpoint.url)
            proxy = stack.enter_context(self._proxy(upstream, sandbox.root))
            meter = stack.enter_context(TrafficMeter(proxy.port))
            stack.callback(self._keep_log, sandbox.root / "stderr")
            url = BaseUrl(
                plain=meter.url + upstream.base_path(None, versioned=False),
                versioned=meter.url + upstream.base_path(None, versioned=True),
            )
            argv = [word.replace(URL_PLACEHOLDER, url.plain) for word in self._agent.argv]
            variables = {name: value.replace(URL_PLACEHOLDER, url.plain) for name, value in self._variables.items()}
            configured = self._agent.configure(url, sandbox.home)
            launch = AgentLaunch(
                argv=sandbox.contain(argv, [meter.port]),
                env=sandbox.environment({"PATH": self._agent.search_path, **configured, **variables}),
                workspace=sandbox.workspace,
                stderr=stack.enter_context((sandbox.root / "stderr").open("ab")),
                meter=meter,
                timeout=self._settings.timeout,
                interrupted=self._interrupted,
            )
            first, second = Trial(launch, plan.first).run(), None
            if plan.after_restart and first.attempt.status == "prompt_ok":
                second = Trial(launch, plan.after_restart, first.session_id).run()
            self.contained = sandbox.contained
        return first, second, meter

    def _proxy(self, upstream: Upstream, scratch: Path) -> Proxy:
        if self._settings.upstream is None:
            return Proxy(self._capture, upstream.origin)
        return Proxy(
            self._capture,
            upstream.origin,
            auth="allow",
            arguments=network.upstream_trust(os.environ, scratch),
            proxies=None if is_loopback(upstream.host) else network.existing_proxies(os.environ),
        )

    def _keep_log(self, stderr: Path) -> None:
        size = stderr.stat().st_size if stderr.exists() else 0
        if not size:
            return
        with stderr.open("rb") as file:
            if size > _LOG_BYTES:
                file.seek(size - _LOG_BYTES)
                file.readline()  # it could start in the middle of a key
            self._log.write_text(self._scrubbed(file.read().decode(errors="replace")), encoding="utf-8")

    def _finish_cause(self, attempt: Attempt) -> None:
        if attempt.cause is None:
            return
        cause = self._scrubbed(attempt.cause)
        if attempt.status == "agent_exited" and self._log.exists():
            last_words = self._log.read_text(encoding="utf-8").strip().rpartition("\n")[2]
            cause += f"; {self._log.name} ends with: {last_words}"
        attempt.cause = cause if len(cause) <= _CAUSE_LENGTH else f"{cause[:_CAUSE_LENGTH]}..."

    def _scrubbed(self, text: str) -> str:
        secrets = (value for name, value in self._variables.items() if is_secret_header(name, value))
        return scrub(text, [value for value in secrets if len(value) >= SHORTEST_SEARCHED and value != MADE_UP_KEY])
