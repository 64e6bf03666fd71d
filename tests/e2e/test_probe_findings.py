"""What never reached the model, as real Codex drops it."""

import pytest

from agent_footprint import load
from tests.support.probing import run_probe, server_command


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("losses")
    calls = [f"--call={tool}" for tool in ("echo", "differ", "image", "picture", "fail")]
    return load(
        run_probe(folder, "--server", server_command(folder), "--mode=direct", *calls, passes=True).out
    ).findings


@pytest.mark.parametrize(
    ("kind", "tool", "words"),
    [
        ("dropped_representation", "differ", "the text in content, 16 B lost (in codex direct)"),
        ("dropped_image", "picture", "dropped: an image"),
        ("dropped_error_flag", "fail", "the error flag is dropped"),
        ("dropped_description", "differ", "parameter descriptions are dropped: 30 of them"),
    ],
)
def test_each_loss_is_found_for_its_tool_and_no_other(findings, kind, tool, words):
    found = findings[findings["kind"] == kind]
    assert list(found["subject"]) == [tool]
    assert words in found["message"].iloc[0]
    assert found["wasted_tokens"].isna().all()
