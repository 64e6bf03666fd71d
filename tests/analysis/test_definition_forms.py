"""Findings on `$defs` and on heavy definitions."""

import json

import pytest

from agent_footprint import load
from agent_footprint.tokens.defs import named_schemas
from tests.support.reports import report, run
from tests.support.synthetic import PATHS, flow, prose, run_of, user

KINDS = ("unreferenced_defs", "repeated_defs", "heavy_definition")


def shape(seed):
    return {"type": "object", "properties": {f"key{n}": {"description": prose(8, seed + n)} for n in range(10)}}


def schema(defs, *used):
    return {"type": "object", "properties": {name: {"$ref": f"#/$defs/{name}"} for name in used}, "$defs": defs}


def called(folder, schemas, *, description="A tool.", prefix="mcp__shop__", provider="anthropic"):
    """Two requests, between which each tool is called."""
    names = [prefix + name for name in schemas]
    if provider == "anthropic":
        tools = [{"name": prefix + name, "description": description, "input_schema": s} for name, s in schemas.items()]
        calls = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in names]
        results = [{"type": "tool_result", "tool_use_id": name, "content": "ok"} for name in names]
        later, model = [{"role": "assistant", "content": calls}, user(results)], "claude-sonnet-4-5"
    else:
        tools = [{"type": "function", "function": {"name": prefix + n, "parameters": s}} for n, s in schemas.items()]
        calls = [{"type": "function", "id": name, "function": {"name": name, "arguments": "{}"}} for name in names]
        results = [{"role": "tool", "tool_call_id": name, "content": "ok"} for name in names]
        later, model = [{"role": "assistant", "tool_calls": calls}, *results], "gpt-5"
    bodies = [{"model": model, "tools": tools, "messages": [user("go"), *more]} for more in ([], later)]
    return run_of(folder, *(flow(body, {}, path=PATHS[provider]) for body in bodies))


def findings(of):
    return {row.kind: row for row in of.findings.itertuples() if row.kind in KINDS}


def saved(before, after):
    return before.requests["estimated_input_tokens"].sum() - after.requests["estimated_input_tokens"].sum()


@pytest.mark.parametrize(
    ("root", "defs", "used"),
    [
        ({"items": {"$ref": "#/$defs/a"}}, {"a": {"$ref": "#/$defs/b"}, "b": {}, "c": {}}, "ab"),
        ({}, {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}, ""),
        ({"not": {"$ref": "#/$defs/a/properties/x"}}, {"a": {}, "ab": {}}, "a"),
        ({"$ref": "tool.json#/$defs/a~1%20"}, {"a/ ": {}, "a": {}}, "a/ "),
        ({"discriminator": {"mapping": {"x": "#/$defs/b"}}}, {"a": {}, "b": True}, "b"),
        ({"$ref": "#name"}, {"a": {"$anchor": "name", "$ref": "#/$defs/c"}, "b": {}, "c": {}}, "ac"),
        ({"$ref": "#/definitions/d", "definitions": {"d": {}, "e": {}}}, {"d": {"title": "\ud800"}}, "d"),
        ({"$ref": 3}, ["no", "object"], ""),
    ],
)
def test_which_defs_are_in_use(root, defs, used):
    entries = named_schemas(root | {"$defs": defs}, lambda each: len(json.dumps(each)))
    assert "".join(entry.name for entry in entries if entry.is_used) == used


def test_pruning_saves_what_the_finding_says(tmp_path):
    defs = {"a": shape(1), "b": shape(2), "c": shape(3)}
    before = called(tmp_path, {"one": schema(defs, "a"), "two": schema(defs, "b")})
    after = called(tmp_path, {"one": schema({"a": defs["a"]}, "a"), "two": schema({"b": defs["b"]}, "b")})
    (finding,) = findings(before).values()
    assert (finding.kind, finding.subject, finding.basis) == ("unreferenced_defs", "shop", "lossless")
    assert finding.wasted_tokens == pytest.approx(saved(before, after), abs=4)
    shrunk = before.tools["definition_bytes"].sum() - after.tools["definition_bytes"].sum()
    assert f"In 2 tools of shop, {shrunk:,} of {before.tools['definition_bytes'].sum():,} B" in finding.message
    assert findings(after) == {}


def test_where_the_estimate_leaves_them_out_they_have_no_tokens(tmp_path):
    probed = called(tmp_path, {"one": schema({"a": shape(1), "b": shape(2), "c": shape(3)}, "a")}, provider="chat")
    assert probed.findings.query("kind == 'unreferenced_defs'")["wasted_tokens"].isna().tolist() == [True]


def test_a_probe_s_report_knows_of_those_that_the_client_pruned(tmp_path):
    row = run("codex direct")
    row["definitions"][0].update(declared_bytes=5000, unreferenced_defs_bytes=4000)
    finding = findings(load(report(tmp_path / "report.json", row)))["unreferenced_defs"]
    assert "In 1 tool of shop, 4,000 of 5,000 B" in finding.message


def test_a_schema_that_tools_repeat_counts_from_its_second_copy(tmp_path):
    first = schema({"page": shape(1)}, "page")
    before = called(tmp_path, {"one": first, "two": first, "three": first, "own": schema({"page": shape(2)}, "page")})
    bare = {key: value for key, value in first.items() if key != "$defs"}
    after = called(tmp_path, {"one": first, "two": bare, "three": bare, "own": schema({"page": shape(2)}, "page")})
    (finding,) = findings(before).values()
    assert (finding.kind, finding.basis, "3 tools of shop" in finding.message) == ("repeated_defs", "tradeoff", True)
    assert finding.wasted_tokens == saved(before, after)
    assert findings(after) == {}


def test_the_heaviest_tools_are_named_in_order(tmp_path):
    heavy = called(
        tmp_path, {"light": {}, "heavy": shape(1), "heavier": shape(2) | {"title": prose(99)}}, description=prose(150)
    )
    tokens = dict(zip(heavy.tools["tool"], heavy.tools["definition_tokens"], strict=True))
    finding = findings(heavy)["heavy_definition"]
    assert f"heavier (~{tokens['heavier']:,}), heavy (~{tokens['heavy']:,})." in finding.message
    assert finding.wasted_tokens == 2 * (tokens["heavier"] + tokens["heavy"] - 2 * 500)
