"""The reference study on the real clients."""

import json
from pathlib import Path

import pytest

from agent_footprint import load
from agent_footprint.isolation.sandbox import containment_available
from tests.support.probing import run_probe

PUBLISHED = Path(__file__).parents[3] / "shared" / "reference" / "projection-report.json"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run_probe(tmp_path_factory.mktemp("study"), passes=True)


def targets(report):
    return {row.scenario: row.target_output.serialized_bytes for row in report.rows}


def keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {key for name, item in value.items() for key in {prefix + name} | keys(item, f"{prefix}{name}.")}


@pytest.mark.timeout(600)
class TestCodex:
    def test_it_gives_the_published_figures(self, study):
        rows = study.report.rows
        assert (len(rows), sum(len(row.requests) for row in rows)) == (16, 63)
        assert [row.pilot for row in rows] == [True] + [False] * 15
        measured = {
            (
                row.scenario,
                row.server_target.content_bytes,
                row.server_target.structured_bytes,
                row.target_output.serialized_bytes,
            )
            for row in rows
        }
        assert measured == {
            ("normal", 518, 435, 529),
            ("domain-error", 118, 79, 129),
            ("truncated", 65891, 65830, 12062),
        }
        assert study.report.client_version == "0.162.0"

    def test_the_frames_have_the_published_sizes(self, study):
        assert {row.server_target.wire_bytes for row in study.report.rows} == {1021, 280, 131789}

    def test_the_loss_comes_from_the_tap(self, study):
        row = study.report.rows[-1]
        large = row.projections[2]
        assert (large.lost_bytes, large.truncated, large.json_parses, large.survived) == (
            53864,
            True,
            True,
            "structured",
        )
        assert row.server_completed_capped_turn and row.client_completed_truncated_json_decoded
        assert (row.server_target.assistant_bytes, row.server_target.state) == (65536, "completed")

    def test_it_fills_the_nulls_that_it_can(self, study):
        report = study.report
        assert report.os_egress_containment is (True if containment_available() else None)
        assert report.real_cloud_projection is None
        assert report.model_usage.estimated_input_tokens > 63 * 5000
        assert (report.money.kind, report.money.price_models) == ("estimate", ["gpt-5.5"])

    def test_the_report_holds_no_bodies(self, study):
        written = (study.out / "report.json").read_text()
        assert not [
            body for body in ("FOOTPRINT_MARK", "Sentence 0001", "unknown_workspace", "codex_exec") if body in written
        ]

    def test_the_capture_gives_the_same_figures(self, study):
        row = study.report.rows[-1]
        requests = load(study.out / row.capture).requests
        for column in ("bytes", "tools_bytes", "newly_added_output_bytes", "estimated_input_tokens"):
            assert list(requests[column]) == [getattr(request, column) for request in row.requests]

    @pytest.mark.skipif(not PUBLISHED.exists(), reason="the published report is not here")
    def test_it_has_every_published_field(self, study):
        ours = json.loads((study.out / "report.json").read_text())
        assert keys(json.loads(PUBLISHED.read_text())) - keys(ours) <= (
            {"binding.commit", "binding.digest"} if not ours["binding"] else set()
        )


@pytest.mark.parametrize(
    ("model", "mode", "error", "large"),
    [("gpt-5.5", "tool-search", 129, 48062), ("gpt-6.1-sol", "code-mode", 410, 40301)],
)
def test_the_model_selects_the_mode(tmp_path, model, mode, error, large):
    report = run_probe(tmp_path, "--model", model, "--repetitions=1", passes=True).report
    assert {(row.mode, row.extra_steps, len(row.requests) - len(row.projections)) for row in report.rows} == {
        (mode, 1, 2)
    }
    assert (targets(report)["domain-error"], targets(report)["truncated"]) == (error, large)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("name", "survived", "flagged", "keyed"),
    [
        ("codex-newest", "structured", False, False),
        ("claude", "structured", True, True),
        ("gemini", "text", True, True),
        ("opencode", "text", False, False),
    ],
)
def test_it_passes_on_the_other_clients(tmp_path, name, survived, flagged, keyed):
    _, normal, error, large = run_probe(tmp_path, "--repetitions=1", clients=[name], passes=True).report.rows
    assert normal.projections[0].survived == survived
    assert error.projections[0].error_flag_reached_model is flagged
    assert large.projections[2].truncated and large.projections[2].lost_bytes > 25_000
    assert normal.requests[0].authorization_present is keyed
