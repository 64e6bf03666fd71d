"""The real adapters, from the project's own cache."""

import pytest
from click.testing import CliRunner

from agent_footprint.cli import main
from agent_footprint.clients.adapters import ADAPTERS
from agent_footprint.lifecycle.cache import AdapterCache
from tests.support.lifecycle import CACHE, lifecycle


def installed(name, version):
    if AdapterCache(CACHE).program(ADAPTERS[name], version) is None:
        pytest.skip(f"run: footprint lifecycle --install --cache .cache --harness {name}@{version}")
    return ["--cache", str(CACHE), "--harness", f"{name}@{version}"]


@pytest.mark.parametrize("name", ADAPTERS)
def test_every_cell_passes(name, tmp_path):
    result, matrix = lifecycle(tmp_path, *installed(name, ADAPTERS[name].version))
    resume, history, cancel = matrix.records
    assert [record.status for record in matrix.records] == ["resume_ok", "resume_ok", "cancel_ok"], result.stdout
    assert result.exit_code == 0
    assert (resume.wire.prefix_survived, history.wire.prefix_survived) == (True, True), result.stdout
    assert (history.wire.token_on_wire, cancel.wire.upstream_closed) == (True, True)
    assert resume.agent_version == ADAPTERS[name].version
    assert resume.wire.side_requests > 0
    for record in matrix.records:
        assert (record.inference, record.process_exited, record.wire.proxy_integrity) == (False, True, True)
    checked = CliRunner().invoke(main, ["check", str(tmp_path)])
    assert checked.exit_code == 0, checked.output


def test_an_old_claude_adapter_breaks_its_prefix_on_load(tmp_path):
    result, matrix = lifecycle(tmp_path, *installed("claude", "0.49.0"), "--stage", "resume")
    (record,) = matrix.records
    assert (record.status, record.wire.prefix_survived) == ("resume_ok", False)
    assert "tool Bash changed" in record.wire.prefix_change
    assert "system prompt" in record.wire.prefix_change
    change = record.wire.prefix_first_change
    assert ("1M context" in change.before, "1M context" in change.after) == (True, False)
    assert "the prefix broke" in result.stdout
