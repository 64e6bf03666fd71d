import os

import pytest
from hypothesis import HealthCheck, settings

# `make fuzz` raises the count; the seed stays fixed unless it does.
_examples = int(os.environ.get("FUZZ_EXAMPLES", "0"))
settings.register_profile(
    "footprint",
    max_examples=_examples or 60,
    derandomize=not _examples,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("footprint")


# Whatever would lead a client, or our search for its logs, out of a test's own home.
_OUTSIDE_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_", "XDG_", "FOOTPRINT_")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads the real home's logs, or writes to its cache."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(_OUTSIDE_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    return home


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of a test's id. They may hold a time stamp, as gzip does, and workers must agree on the ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in this thread."""
    from tests.support.browser import chromium

    with chromium() as running:
        yield running
