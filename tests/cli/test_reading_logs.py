"""What the tables and the filters make of a session log."""

import pytest

from agent_footprint import load
from tests.support.session_logs import claude_session, codex_session
from tests.support.synthetic import column, run_of, session


@pytest.mark.parametrize("log", [claude_session, codex_session])
def test_offers_are_unknown_where_a_log_omits_the_definitions(tmp_path, log):
    tools = load(log().save(tmp_path)).tools
    assert column(tools, "calls") == [1]
    for name in ("requests_offered", "carried_definition_tokens", "definition_tokens", "definition_bytes"):
        assert column(tools, name) == [None]


def test_a_capture_shows_that_a_called_tool_was_never_offered(tmp_path):
    assert column(run_of(tmp_path, *session([("find", "x")])).tools, "requests_offered") == [0]


@pytest.mark.parametrize("name", [".", "./", "../app", "~/app", "app"])
def test_a_project_is_found_by_a_relative_path(own_home, monkeypatch, name):
    folder = own_home.resolve() / "app"
    folder.mkdir()
    monkeypatch.chdir(folder)
    assert len(load(claude_session(cwd=str(folder)).save(own_home), project=name).requests) == 2
