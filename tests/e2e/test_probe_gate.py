"""The probe as a release gate, with each real client: every loss is named, and a healthy server passes."""

import json

import pytest

from agent_footprint import load
from tests.support.invoke import footprint
from tests.support.probing import config_of, run_probe

pytestmark = pytest.mark.timeout(600)
LOSSY = {
    "my lib": "library_server.py rules wordy deep twins bad-key links large reading-room",
    "stacks": "library_server.py pages",
    "annex": "library_server.py untyped",
}


def gate(folder, client, servers, *arguments):
    return run_probe(folder, "--strict", "--config", config_of(folder, servers), *arguments, clients=[client])


def avoidable(row):
    return {(loss.rule, loss.subject) for loss in row.losses if not loss.unavoidable}


def in_one_line(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def claude(tmp_path_factory):
    return gate(
        tmp_path_factory.mktemp("claude"), "claude", LOSSY, "--mode=direct", "--call=locate", "--call=catalogue"
    )


@pytest.mark.parametrize("client", ["codex-newest", "claude", "gemini", "opencode"])
def test_a_healthy_server_passes_however_slow_large_changing_or_inquisitive(tmp_path, client):
    servers = {"my lib": "library_server.py slow many grows asks one-rule", "desk": "sdk_server.py 4"}
    calls = ["shelf_299", "overdue", "waive", "sign_in", "my_loans", "subscribe"]
    probed = gate(tmp_path, client, servers, *(f"--call={name}" for name in calls))
    assert probed.exit_code == 0, probed.stdout
    if client == "codex-newest":
        calls.remove("my_loans")
        assert "my_loans: never listed: the client ignores list_changed" in in_one_line(probed.stdout)
    for row in probed.report.rows:
        assert [call.tool for call in row.projections] == calls
        assert len([tool for tool in row.definitions if tool.projected_tokens]) >= 306
        assert [(text.declared_bytes, text.projected_bytes) for text in row.instructions] == [(59, 59), (39, 39)]
    assert "What these clients do to every server" in probed.stdout
    findings = load(probed.out).findings
    # The tool that the server adds does break the cache. No finding is about the probe's own searches.
    assert findings[findings["kind"] != "cache_break"]["server"].notna().all()


def test_what_claude_code_loses(claude):
    (row,) = claude.report.rows
    assert (claude.exit_code, claude.report.harness_status) == (1, "PASS")
    assert claude.stdout.startswith("FAIL")
    assert avoidable(row) == {
        ("collided_tool", "my lib/card_renew"),
        ("hidden_tool", "my lib/find"),
        ("hidden_tool", "annex/weed"),
        ("cut_result", "my lib/catalogue"),
        ("cut_instructions", "my lib"),
        ("cut_description", "my lib/policy"),
    }
    assert '(claude). The client says: "property key by[author] does not match' in in_one_line(claude.stdout)
    assert (row.instructions[0].declared_bytes, row.instructions[0].projected_bytes) == (10_889, 4096)
    assert [(each.kind, each.declared, each.projected) for each in row.catalogs] == [
        ("resources", 5, 0),
        ("prompts", 1, 0),
    ]
    assert row.resource_tool_tokens > 100


def test_each_loss_is_a_finding(claude):
    findings = load(claude.out).findings
    assert {
        ("collided_tool", "card_renew"),
        ("hidden_tool", "find"),
        ("truncated_output", "catalogue"),
        ("cut_instructions", "my lib"),
        ("dropped_description", "policy"),
    } <= set(zip(findings["kind"], findings["subject"], strict=True))
    assert "dropped_representation" not in set(findings["kind"])


def test_show_sets_what_was_sent_beside_what_arrived(claude):
    sent, got = footprint("show", claude.out, "--tool", "policy").stdout.split("the model got, in claude direct")
    assert ("Clause 119" in sent, "Clause 119" in got, "Clause 70" in got) == (True, False, True)
    result = footprint("show", claude.out, "--tool", "my lib/catalogue").stdout.partition("result 1")[2]
    sent, got = result.split("the model got")
    assert ("Volume 3999" in sent, "Volume 3999" in got, "the result is cut" in got) == (True, False, True)
    assert "does not match" in in_one_line(footprint("show", claude.out, "--tool", "find").stdout)
    assert "did not run gemini" in footprint("show", claude.out, "--tool", "find", "--client", "gemini").stderr
    assert "did you mean 'policy'" in footprint("show", claude.out, "--tool", "polic").stderr


def test_what_gemini_cli_loses(tmp_path):
    (tmp_path / "s.toml").write_text('[[calls]]\ntool = "locate"\n[[calls]]\ntool = "count"\nexpect.error = false')
    probed = gate(tmp_path, "gemini", LOSSY | {"my lib": "library_server.py links wrong-type"}, tmp_path / "s.toml")
    (row,) = probed.report.rows
    assert avoidable(row) == {
        ("dropped_server", "annex"),
        ("rejected_result", "my lib/count"),
        *(("unlisted_tool", f"stacks/stack_{number}") for number in range(1, 6)),
    }
    (problem,) = row.problems
    assert problem.startswith("'count': expected error = false, found true")
    assert "data/loans must be integer" in problem
    assert "in its tool 'weed', inputSchema.type must be" in in_one_line(probed.stdout)
    assert "dropped_representation" not in set(load(probed.out).findings["kind"])


def test_what_codex_loses_in_code_mode_where_each_tool_repeats_the_instructions(tmp_path):
    probed = gate(tmp_path, "codex-newest", LOSSY, "--mode=code-mode", "--call=catalogue")
    (row,) = probed.report.rows
    assert avoidable(row) == {("cut_result", "my lib/catalogue"), ("dropped_parameters", "my lib/classify")}
    assert (row.instructions[0].projected_bytes, row.instructions[0].repeated_in_tools) == (10_889, 9)
    assert row.extra_steps > 1
    assert "exec" not in set(load(probed.out).findings["subject"])
    assert "Clause 119" in footprint("show", probed.out, "--tool", "policy").stdout.partition("the model got")[2]


def test_one_crashing_server_does_not_sink_the_others(tmp_path):
    servers = {"closed": "library_server.py crashes", "my lib": "library_server.py"}
    probed = gate(tmp_path, "codex", servers, "--mode=direct", "--call=closed/lend", "--call=overdue")
    failed, rest = probed.report.rows
    assert (probed.exit_code, probed.report.harness_status) == (1, "INCONCLUSIVE")
    assert failed.problems == ["server 'closed' crashed: it exited with code 1 before it answered initialize"]
    assert (rest.passed, [call.tool for call in rest.projections]) == (True, ["overdue"])
    assert avoidable(rest) == {("dropped_server", "closed")}


def test_without_strict_a_loss_is_no_failure(tmp_path):
    config = config_of(tmp_path, {"lib": "library_server.py large"})
    probed = run_probe(tmp_path, "--config", config, "--mode=direct", "--call=catalogue", passes=True)
    stored = json.loads((probed.out / "report.json").read_text())["rows"][0]
    assert stored["losses"][0]["rule"] == "cut_result"
    assert stored["instructions"][0].keys() >= {"server", "declared_bytes", "projected_bytes", "projected_tokens"}


def test_a_server_that_could_not_be_probed_passes_no_gate(tmp_path, monkeypatch):
    monkeypatch.delenv("ANNEX_KEY", raising=False)
    config = config_of(tmp_path, {"lib": "library_server.py", "annex": "library_server.py ${ANNEX_KEY}"})
    probed = run_probe(tmp_path, "--config", config, "--mode=direct", "--strict")
    assert (probed.exit_code, probed.report.harness_status) == (1, "PASS")
    assert avoidable(probed.report.rows[0]) == {("unprobed_server", "annex")}
    assert "annex: not probed, so nothing of it is known to arrive: it needs" in in_one_line(probed.stdout)
    assert [footprint("check", probed.out, *option).exit_code for option in ([], ["--strict"])] == [0, 1]
