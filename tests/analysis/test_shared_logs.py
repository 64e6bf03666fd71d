"""Real sessions that are kept outside the project, against the figures that the docs give for them."""

import tarfile
import warnings

import pytest

from agent_footprint import load
from tests.analysis.test_shared_captures import SHARED

SESSIONS = SHARED / "logs" / "real.tar.xz"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not SESSIONS.is_file(), reason="the outside logs are absent")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    with tarfile.open(SESSIONS) as archive:
        archive.extractall(folder, filter="data")
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("XDG_CACHE_HOME", raising=False)
        return load(folder)


def test_the_cache_rules_predict_what_real_providers_served(run):
    requests = run.requests.dropna(subset="reported_input_tokens")
    miss = (requests["expected_cached_tokens"] - requests["cached_input_tokens"]).abs()
    close = (miss <= 0.02 * requests["reported_input_tokens"]).fillna(False)

    share = close.groupby(requests["client"], observed=True).mean()

    assert share["claude"] >= 0.96
    assert share["codex"] >= 0.85


@pytest.mark.parametrize(
    ("changes", "tokens", "usd"),
    [
        ({}, 0, 0),
        ({"cap_output": 2000}, 0.114, 0.094),
        ({"mask_after": 10}, 0.415, -0.157),
        ({"compact_at": 200_000}, 0.247, 0.197),
        ({"cache_lifetime": "1h"}, 0, 0.013),
    ],
)
def test_what_each_change_saves(run, changes, tokens, usd):
    result = run.whatif(**changes)
    assert result.before.input_tokens == run.requests["reported_input_tokens"].sum()
    assert result.before.cost_usd == pytest.approx(run.requests["cost_usd"].sum())
    shares = result.saved_tokens / result.before.input_tokens, result.saved_usd / result.before.cost_usd
    assert shares == pytest.approx((tokens, usd), abs=0.002)


def test_the_costliest_finding_is_a_long_context_and_no_edit_is_a_repeat(run):
    findings = run.findings
    assert findings["kind"][0] == "long_context"
    assert findings["wasted_usd"].dropna().is_monotonic_decreasing
    assert not findings.query("kind == 'repeated_result'")["subject"].isin(["Edit", "apply_patch"]).any()
