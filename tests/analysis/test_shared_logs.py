"""Real sessions that are kept outside the project, against the figures that the docs give for them."""

import tarfile

import pytest

from agent_footprint import load
from tests.analysis.test_shared_captures import SHARED

SESSIONS = SHARED / "logs" / "real.tar.xz"
pytestmark = pytest.mark.skipif(not SESSIONS.is_file(), reason="the outside logs are absent")


@pytest.mark.filterwarnings("ignore")
def test_the_cache_rules_predict_what_real_providers_served(tmp_path):
    with tarfile.open(SESSIONS) as archive:
        archive.extractall(tmp_path, filter="data")
    requests = load(tmp_path).requests.dropna(subset="reported_input_tokens")
    miss = (requests["expected_cached_tokens"] - requests["cached_input_tokens"]).abs()
    close = (miss <= 0.02 * requests["reported_input_tokens"]).fillna(False)

    share = close.groupby(requests["client"], observed=True).mean()

    assert share["claude"] >= 0.96
    assert share["codex"] >= 0.85
