"""What counts as lost of a definition, and of what else a server adds."""

import sys
from pathlib import Path

import pytest

from agent_footprint.clients.claude.launcher import ClaudeLauncher
from agent_footprint.formats.probe_report import Definition
from agent_footprint.harness.endpoint import OfferedTool
from agent_footprint.probe import additions
from agent_footprint.probe.definitions import compare
from agent_footprint.probe.inventory import Inventory
from agent_footprint.probe.names import DeclaredTool
from agent_footprint.probe.observed import Observed, observe
from agent_footprint.probe.prose import kept_start, letters
from agent_footprint.probe.transcript import RpcCall, Transcript
from agent_footprint.render.probe_notes import is_estimate_in_doubt
from agent_footprint.session.session import Session
from tests.support import synthetic

RULE = "Ask for the reader's <card> & name first.\n\n  - Then lend the ﬁrst copy™."
AUTHOR = {"type": "object", "properties": {"born": {"type": "string", "format": "date", "description": "The day."}}}


def losses(schema, shown):
    key = DeclaredTool("lib", "find")
    (definition,) = compare({key: {"inputSchema": schema}}, {key: shown}, Observed(Session([])))
    return [(loss.rule, loss.detail, loss.unavoidable) for loss in definition.losses()]


@pytest.mark.parametrize(
    "shown",
    [
        RULE.replace("<", "&lt;"),
        "\n".join(f"  // {line}" for line in RULE.splitlines()),
        RULE.replace("ﬁ", "fi").replace("™", "TM"),
    ],
)
def test_a_text_that_is_only_written_differently_is_whole(shown):
    assert kept_start(RULE, letters(f"Before. {shown} After.")) == RULE


def test_a_cut_is_measured_where_it_falls():
    text = "".join(chr(0x4E00 + number) for number in range(100))
    assert kept_start(text, letters(f"{text[:40]}… [truncated]")) == text[:40]
    assert kept_start(RULE, letters(f"{RULE[:40]}… [Then some words]")) == RULE[:40]
    assert kept_start(RULE, letters("Ask for nothing else.")) == ""


def test_shared_schemas_that_nothing_uses_are_no_loss():
    used = {"type": "object", "properties": {"title": {"type": "string"}}}
    assert losses(used | {"$defs": {"Author": AUTHOR}}, OfferedTool("find", schema=used)) == []


def test_a_schema_that_is_used_and_dropped_loses_parameters_descriptions_and_keywords():
    schema = {"type": "object", "properties": {"by": {"$ref": "#/$defs/Author"}}, "$defs": {"Author": AUTHOR}}
    assert losses(schema, OfferedTool("find", schema={"type": "object", "properties": {"by": {}}})) == [
        ("dropped_parameters", "born", False),
        ("dropped_descriptions", "1 of them", False),
        ("stripped_keywords", "$defs, $ref, format", True),
    ]


def test_a_constant_that_becomes_a_choice_of_one_is_kept():
    assert losses({"const": "book"}, OfferedTool("find", schema={"enum": ["book"]})) == []


def test_parameters_are_found_in_a_typescript_declaration():
    schema = {"type": "object", "properties": {name: {} for name in ("by[author]", "$top", "year", "ear")}}
    shown = OfferedTool("find", description='find(args: { $top?: number; "by[author]"?: string; year: number; })')
    assert losses(schema, shown) == [("dropped_parameters", "ear", False)]


def test_instructions_resources_and_prompts_are_measured_by_what_the_request_holds(tmp_path):
    rules = synthetic.prose(200)
    request = synthetic.ask(synthetic.user("go"), instructions=f"{rules[:500]}…\nSee lib://leaflet/1.")
    synthetic.write(tmp_path / "run.flow", [synthetic.flow(request, synthetic.answer(synthetic.said("done")))])
    results = {
        "server/discover": {"instructions": rules},
        "resources/list": {"resources": [{"uri": f"lib://leaflet/{number}"} for number in range(3)]},
        "prompts/list": {"prompts": [{"name": "recommend", "description": "Recommends a book."}]},
    }
    rpcs = [RpcCall("lib", method, {}, 0, {"result": result}) for method, result in results.items()]
    transcripts, observed = [Transcript("lib", rpcs), Transcript("quiet")], observe(tmp_path / "run.flow")
    found = additions.instructions(transcripts, Inventory(ClaudeLauncher(Path(sys.executable))), observed)
    assert [(text.server, text.declared_bytes, text.projected_bytes) for text in found] == [
        ("lib", len(rules), len(rules[:500].rstrip())),
        ("quiet", 0, 0),
    ]
    catalogs = additions.catalogs(transcripts, observed)
    assert [(each.kind, each.declared, each.projected, each.projected_bytes) for each in catalogs] == [
        ("resources", 3, 1, len("lib://leaflet/1")),
        ("prompts", 1, 0, 0),
    ]


@pytest.mark.parametrize(("count", "as_json", "in_doubt"), [(24, 700, True), (300, 240, False), (1, 700, False)])
def test_an_estimate_far_below_the_json_is_flagged(count, as_json, in_doubt):
    sizes = {"declared_bytes": 1, "declared_tokens": 1, "projected_tokens": 100, "projected_json_tokens": as_json}
    assert is_estimate_in_doubt([Definition(server="lib", tool="find", **sizes)] * count) == in_doubt
