"""matrix-v1.json came from a real run. Every later version must read it."""

import json
from pathlib import Path

import pytest
from rich.console import Console

from agent_footprint.errors import FootprintError
from agent_footprint.formats.lifecycle_matrix import is_matrix, load_matrix
from agent_footprint.render.matrix import print_matrix
from tests.support.invoke import footprint

OURS = Path(__file__).with_name("matrix-v1.json")
PUBLISHED = Path(__file__).parents[3] / "shared" / "reference" / "lifecycle-matrix.json"
needs_published = pytest.mark.skipif(not PUBLISHED.exists(), reason="the published matrix is not here")


def printed(matrix):
    console = Console(width=100, color_system=None)
    with console.capture() as capture:
        print_matrix(matrix, console)
    return capture.get()


def rows(text):
    return [line.split() for line in text.splitlines()]


def fields(value, path=()):
    if not isinstance(value, dict):
        return {path}
    return {path}.union(*(fields(inner, (*path, key)) for key, inner in value.items()))


def test_a_stored_matrix_is_read_without_loss_and_printed():
    data, matrix = json.loads(OURS.read_text()), load_matrix(OURS)
    assert (is_matrix(data), matrix.passed) == (True, True)
    assert matrix.model_dump(exclude_unset=True) == data
    text = printed(matrix)
    assert ["claude@0.49.0", "0.49.0", "resume_ok", "cancel_ok"] in rows(text)
    assert ["claude@0.49.0", "resume", "broke", "-", f"{matrix.records[0].wire.resumed_bytes:,}"] in [
        row[:5] for row in rows(text)
    ]
    assert "scripted model" in text
    assert "the prefix broke: tool Bash changed" in text


def test_an_agents_words_stay_text():
    matrix = load_matrix(OURS)
    matrix.records[0].cause = matrix.records[0].harness = "[/red]\x1b[2J"
    assert r"[/red]\x1b[2J resume: [/red]\x1b[2J" in printed(matrix)


def test_a_wrong_file_is_named(tmp_path):
    (path := tmp_path / "matrix.json").write_text(OURS.read_text().replace("cancel_ok", "fine"))
    with pytest.raises(FootprintError, match=r"matrix\.json: records\.1\.status"):
        load_matrix(path)
    assert not is_matrix({"log": {"entries": []}})


@needs_published
def test_the_published_matrix_is_read_and_printed():
    text = printed(load_matrix(PUBLISHED))
    assert "live models: 9 of 9 cells passed" in text
    assert ["codex", "1.10.0", "resume_ok", "resume_ok", "cancel_ok"] in rows(text)


@needs_published
def test_ours_has_every_field_of_the_published_matrix():
    ours, published = (json.loads(path.read_text()) for path in (OURS, PUBLISHED))
    assert set(published) <= set(ours)
    for record in published["records"]:
        assert fields(record) - fields(ours["records"][0]) == set()


def test_a_matrix_is_not_taken_for_a_capture():
    result = footprint("check", Path(__file__).with_name("matrix-v1.json"))
    assert (result.exit_code, "a lifecycle matrix, not a capture" in result.stderr) == (2, True)
