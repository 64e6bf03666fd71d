import subprocess

import pytest

from agent_footprint.probe.provenance import snapshot
from agent_footprint.probe.servers import Server


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "shop").mkdir()
    for name in ("shop/__main__.py", "shop/tools.py", "data.json"):
        (tmp_path / name).write_text("1")
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m."],
    ):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "source_same", "build_same"),
    [
        ("shop/__main__.py", False, False),
        ("shop/tools.py", False, True),
        ("shop/new.py", False, True),
        ("data.json", True, True),
    ],
)
def test_what_counts_as_a_change(checkout, name, source_same, build_same):
    servers = [Server("shop", ("python", "-m", "shop", "data.json"), cwd=checkout)]
    before = snapshot(servers)
    (checkout / name).write_text("2")
    after = snapshot(servers)
    assert (before.source_digest == after.source_digest, before.build_digest == after.build_digest) == (
        source_same,
        build_same,
    )
    assert len(before.commit) >= 40


def test_an_installed_program_is_not_bound_to_the_folder_that_it_runs_in(checkout):
    found = snapshot([Server("cat", ("cat",), cwd=checkout)])
    assert (found.commit, found.source_digest, found.build_digest[:7]) == (None, None, "sha256:")
