"""Marking what was lost of a definition."""

import json

from agent_footprint.formats.probe_report import Definition
from agent_footprint.probe.lost_text import marked_definition

DECLARED = {
    "name": "lend",
    "title": "Lend a book",
    "description": "Lends one book to a reader.\nIt fails for a card that is blocked.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "default": {"type": "string", "description": 'The "usual"\nshelf.'},
            "properties": {"anyOf": [{"type": "integer", "default": 14}, {}], "description": "For how long."},
            "card": {"type": "string"},
        },
    },
}


def marked(shown, **losses):
    tool = Definition(server="library", tool="lend", declared_bytes=1, declared_tokens=1, **losses)
    stretches = marked_definition(DECLARED, tool, shown)
    assert "".join(text for text, _ in stretches) == json.dumps(DECLARED, indent=2)
    return [" ".join(text.split()) for text, mark in stretches if mark == "lost"]


def test_just_what_the_report_counts_is_marked_and_a_parameter_is_no_keyword():
    shown = "Lends one book to a reader.…" + json.dumps(DECLARED["inputSchema"]["properties"]["default"])
    losses = {"dropped": ["title", "inputSchema.default"], "parameters_lost": ["card"], "descriptions_lost": 1}
    assert marked(shown, projected_name="lend", description_cut=True, **losses) == [
        '"title": "Lend a book"',
        r".\nIt fails for a card that is blocked.",
        '"default": 14',
        '"description": "For how long."',
        '"card": { "type": "string" }',
    ]


def test_a_whole_definition_has_no_mark_and_a_hidden_one_is_all_marked():
    assert marked("anything", projected_name="lend") == []
    assert marked(None) == [" ".join(json.dumps(DECLARED, indent=2).split())]
