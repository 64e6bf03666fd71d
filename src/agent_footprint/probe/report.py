"""From the rows of a probe to its report: the verdict, the totals, and what was measured."""

from collections.abc import Sequence
from datetime import UTC, datetime

from ..clients.base.launcher import Launcher
from ..formats.probe_report import FORMAT_VERSION, SCHEMA_VERSION, Binding, ModelUsage, Money, Report, Row
from ..formats.probe_scenario import ProbeScenario
from ..wire.values import complete_total
from . import provenance
from .problems import INTERRUPTED
from .servers import Server

_SEMANTICS = {
    "bytes": "direct-observation-of-serialized-utf8",
    "marker_hits": "occurrences-in-selected-function-output",
    "newly_added_output_bytes": "first-observed-call-id-output-serialization",
    "request_bytes": "whole-http-json-body-not-token-usage",
    "model_usage": "estimate-from-request-bodies-no-model-executed",
    "money": "estimate-of-input-tokens-at-uncached-list-price-nothing-billed",
    "tokens": "estimate-from-request-bodies-no-model-executed",
    "lost_bytes": "server-payload-at-the-tap-less-what-the-request-holds",
}


class ReportDraft:
    """Made before the first run, so that `finish` can tell whether the servers' code has changed since."""

    def __init__(
        self,
        servers: Sequence[Server],
        scenarios: Sequence[ProbeScenario],
        launchers: Sequence[Launcher],
        *,
        is_study: bool,
    ) -> None:
        self._servers, self._scenarios, self._launchers, self._is_study = servers, scenarios, launchers, is_study
        self._started_at = _now()
        self._before = provenance.snapshot(servers, alone=is_study)

    def finish(self, rows: list[Row], *, interrupted: bool) -> Report:
        before, after = self._before, provenance.snapshot(self._servers, alone=self._is_study)
        build_unchanged = before.build_digest == after.build_digest if before.build_digest else None
        # Outside a checkout, the files that the command runs are all the source that is known.
        source_unchanged = before.source_digest == after.source_digest if before.source_digest else build_unchanged
        faults = {
            INTERRUPTED: interrupted,
            "the server's source changed during the probe": source_unchanged is False,
            "the files that the server's command runs changed during the probe": build_unchanged is False,
        }
        problems = [message for message, found in faults.items() if found]
        one_client = len({(row.client, row.client_version) for row in rows}) == 1
        only_codex = all(row.client == "codex" for row in rows)
        keyed = any(launcher.needs_key for launcher in self._launchers)
        scenarios = "".join(scenario.model_dump_json(exclude={"servers"}) for scenario in self._scenarios)
        return Report(
            schema_version=SCHEMA_VERSION,
            format_version=FORMAT_VERSION,
            harness_status="PASS" if rows and all(row.passed for row in rows) and not problems else "INCONCLUSIVE",
            problems=problems,
            binding=Binding(commit=before.commit, digest=before.source_digest) if before.source_digest else None,
            build_digest=before.build_digest,
            node=provenance.node_version(self._servers),
            fixture_digest=provenance.sha256(scenarios),
            route="synthetic-loopback-responses" if only_codex else "synthetic-loopback",
            authentication=f"{'made-up-key' if keyed else 'disabled'}-empty-disposable-client-home",
            client_version=rows[0].client_version if one_client else None,
            started_at=self._started_at,
            ended_at=_now(),
            source_unchanged=source_unchanged,
            build_unchanged=build_unchanged,
            model_usage=_model_usage(rows),
            money=_money(rows),
            real_cloud_projection=None,
            os_egress_containment=_all_contained(rows),
            metric_semantics=_SEMANTICS,
            rows=rows,
        )


def _all_contained(rows: Sequence[Row]) -> bool | None:
    """False if any run was not contained, True if all were, and otherwise unknown."""
    verdicts = {row.os_egress_containment for row in rows}
    if False in verdicts:
        return False
    return True if verdicts == {True} else None


def _model_usage(rows: Sequence[Row]) -> ModelUsage | None:
    tokens = [row.estimated_input_tokens for row in rows if row.requests]
    total = complete_total(*tokens) if tokens else None
    return None if total is None else ModelUsage(estimated_input_tokens=total)


def _money(rows: Sequence[Row]) -> Money | None:
    costs = [row.estimated_cost_usd for row in rows if row.requests]
    if not costs or None in costs:
        return None
    models = sorted({row.price_model for row in rows if row.price_model})
    return Money(estimated_input_usd=round(sum(cost or 0 for cost in costs), 6), price_models=models)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
