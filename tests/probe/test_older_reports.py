"""A report from before the list of losses gives those that its figures show."""

import json
from pathlib import Path

from agent_footprint.formats.probe_report import load_report

STORED = Path(__file__).parent / "data" / "report-1.json"


def losses_of(tmp_path, definition=None, projection=None, **fields):
    data = json.loads(STORED.read_text())
    row = data["rows"][0]
    assert "losses" not in row
    row["definitions"] = [row["definitions"][0] | {"dropped": []} | definition] if definition else []
    row["projections"] = [row["projections"][0] | projection] if projection else []
    (tmp_path / "report.json").write_text(json.dumps(data | {"rows": [row | fields]}))
    (loaded,) = load_report(tmp_path).rows
    assert loaded.instructions is None
    return [(loss.rule, loss.lost_bytes, loss.unavoidable) for loss in loaded.losses]


def test_a_hidden_tool(tmp_path):
    assert losses_of(tmp_path, {"projected_name": None, "declared_bytes": 90}) == [("hidden_tool", 90, False)]


def test_what_every_server_loses_is_unavoidable(tmp_path):
    losses = losses_of(tmp_path, {"dropped": ["title", "inputSchema.default"]}, {"error_flag_reached_model": False})
    assert losses == [(rule, None, True) for rule in ("stripped_keywords", "dropped_fields", "dropped_error_flag")]


def test_what_the_older_probe_got_wrong_is_no_loss(tmp_path):
    assert losses_of(tmp_path, {"projected_name": None}, mode="tool-search", passed=False) == []
    link = {"dropped": ["resource_link"], "lost_bytes": 15, "truncated": False, "error_flag_reached_model": None}
    assert losses_of(tmp_path, projection=link, client="claude") == []
    assert losses_of(tmp_path, projection=link, client="opencode") == [("dropped_content", 15, False)]


def test_a_cut_result(tmp_path):
    cut = {"truncated": True, "lost_bytes": 700, "error_flag_reached_model": None}
    assert losses_of(tmp_path, projection=cut) == [("cut_result", 700, False)]


def test_one_size_for_two_losses_of_descriptions_is_given_to_neither(tmp_path):
    cut = {"description_cut": True, "lost_description_bytes": 50}
    assert losses_of(tmp_path, cut) == [("cut_description", 50, False)]
    assert losses_of(tmp_path, cut | {"descriptions_lost": 2}) == [
        ("cut_description", None, False),
        ("dropped_descriptions", None, False),
    ]


def test_lost_text_beside_dropped_audio_is_a_cut_of_unknown_size(tmp_path):
    audio = {"dropped": ["audio"], "truncated": False, "lost_bytes": 700, "error_flag_reached_model": None}
    assert losses_of(tmp_path, projection=audio | {"lost_tokens": 0}) == [("dropped_content", 700, True)]
    assert losses_of(tmp_path, projection=audio | {"lost_tokens": 20}) == [
        ("dropped_content", None, True),
        ("cut_result", None, False),
    ]
