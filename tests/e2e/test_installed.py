"""The package as users get it, in clean environments outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest

from agent_footprint.harness.endpoint import Endpoint
from tests.support.live import BIN, KEY, Mitmdump, audits, exchanges, fetch, leaks

ROOT = Path(__file__).parents[2]
AGENT = """
import os, urllib.request
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b'{"model": "m", "input": "Hi"}').read()
"""


def run(*argv, cwd=None):
    result = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": ""})
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextmanager
def installed(requirement):
    """The `bin` folder of a new environment. pytest would keep one under `tmp_path` for three more runs."""
    with tempfile.TemporaryDirectory() as folder:
        run(BIN / "uv", "venv", "--python", sys.executable, folder, cwd=folder)
        run(BIN / "uv", "pip", "install", "--python", folder, requirement, cwd=folder)
        yield Path(folder, "bin")


@pytest.fixture(scope="module")
def foreign():
    with installed(f"mitmproxy=={version('mitmproxy')}") as folder:
        yield folder / "mitmdump"


def assert_works_under(mitmdump, script, folder):
    with Endpoint() as endpoint, Mitmdump(folder, endpoint.url, script=script, program=mitmdump) as proxy:
        fetch(proxy.port, {"x-api-key": KEY})
    assert [exchange.tag["request_ordinal"] for exchange in exchanges(proxy.capture)] == [1]
    assert audits(proxy.capture)[0].unchanged
    assert leaks(proxy.written()) == []


def test_the_checkout_s_script_works_under_another_environment_s_mitmdump(foreign, tmp_path):
    assert_works_under(foreign, ROOT / "addons" / "footprint.py", tmp_path)


def wheel(folder):
    run(BIN / "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def repository(folder):
    """A repository of the working tree, so that the test needs no commit and no checkout."""
    for name in ("src", "addons"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_an_install_records_and_reports(source, foreign, tmp_path):
    with installed(source(tmp_path / "source")) as folder, Endpoint() as endpoint:
        footprint, client = folder / "footprint", (folder / "python", "-c", AGENT)
        run(footprint, "record", "-o", "recorded.flow", "--upstream", endpoint.url, "--", *client, cwd=tmp_path)
        assert "1 request" in run(footprint, "report", "recorded.flow", cwd=tmp_path)
        script = Path(run(footprint, "addon", cwd=tmp_path).strip())
        assert script.is_relative_to(folder.parent.resolve())
        assert [path.name for path in script.parent.glob("*.py")] == ["footprint.py"]
        assert script.read_bytes() == (ROOT / "addons" / "footprint.py").read_bytes()
        assert_works_under(foreign, script, tmp_path)
