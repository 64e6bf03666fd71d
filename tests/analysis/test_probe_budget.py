"""Budgets for each client, and checks that see losses."""

import tomllib
from pathlib import Path

import pytest

from tests.support.invoke import footprint
from tests.support.reports import crashed, loss, report, run, searching, without_parameters, without_parts

CUT = loss("cut_result", lost_bytes=1000)
CLAUDE, CODEX = run("claude direct"), run("codex direct", results={"find": 4000}, losses=[CUT])


@pytest.fixture
def budget(tmp_path):
    path = tmp_path / "budget.toml"
    assert footprint("check", report(tmp_path / "base.json", CLAUDE, CODEX), "--write-budget", path).exit_code == 0
    return path


def check(budget, *runs):
    return footprint("check", report(budget.with_name("now.json"), *runs), "--budget", budget)


def test_a_written_budget_has_each_client_s_own_limits_and_losses(budget):
    clients = tomllib.loads(budget.read_text())["client"]
    limits = {name: client["tool"]["shop/find"]["output_tokens"] for name, client in clients.items()}
    assert limits == {"claude direct": 1200, "codex direct": 4800}
    allowance = {"rule": "cut_result", "subject": "shop/find", "calls": 1, "lost_bytes": 1200}
    assert clients["codex direct"]["allowed_losses"] == [allowance]
    assert check(budget, CLAUDE, CODEX).exit_code == 0


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (run("claude direct", results={"find": 1201}), 'client."claude direct".tool."shop/find".output_tokens: 1,201'),
        (run("claude direct", instructions=10), 'server."shop".instruction_tokens: 10 is over'),
        (
            run("claude direct", results={"find": 500}, losses=[CUT]),
            "a new loss, cut_result: shop/find (claude direct)",
        ),
        (CODEX | {"losses": [CUT | {"lost_bytes": 1201}]}, "over the limit of 1,200 B: shop/find (codex direct)"),
        (CODEX | {"losses": [CUT, CUT | {"call_ordinal": 2, "lost_bytes": 1}]}, "over the limit of 1 call"),
        (run("gemini direct", losses=[CUT]), "a new loss, cut_result: shop/find (gemini direct)"),
        (
            run("claude direct", tools={}, results={}, losses=[loss("dropped_server", None, reason="bad")]),
            'says: "bad"',
        ),
        (run("claude direct", tools={"find": None}, results={}, losses=[loss("hidden_tool")]), "never shown"),
        (crashed("claude direct"), "INCONCLUSIVE: the server exited"),
    ],
)
def test_one_change_is_one_failure(budget, changed, words):
    others = [each for each in (CLAUDE, CODEX) if each["client"] != changed["client"]]
    result = check(budget, changed, *others)
    (failure,) = result.stdout.splitlines()
    assert (result.exit_code, words in failure) == (1, True), result.output


def test_a_client_that_was_not_run_is_named_and_one_must_be_left(budget):
    result = check(budget, CLAUDE)
    assert (result.exit_code, result.stdout.rstrip().endswith("not run: codex direct")) == (0, True)
    result = check(budget, run("gemini direct"))
    assert (result.exit_code, "the budget has limits for no other client" in result.stdout) == (1, True)


def test_no_budget_is_written_from_an_inconclusive_probe(tmp_path):
    probe = report(tmp_path / "report.json", CLAUDE, crashed("codex direct") | {"capture": "empty.flow"})
    (tmp_path / "empty.flow").touch()
    result = footprint("check", probe, "--write-budget", tmp_path / "budget.toml")
    assert (result.exit_code, "was not written" in result.stdout) == (1, True)
    assert not (tmp_path / "budget.toml").exists()


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("[client.claude.tool.find]\noutput_tokens = 1000", 0, "as the budget has no `allowed_losses`: 1"),
        ('[client."* direct".tool.find]\noutput_tokens = 1000', 1, "codex direct"),
        ("allowed_losses = []", 1, "a new loss"),
        ("[client.claude]\nallowed_losses = []", 0, "no section for codex direct"),
        ('allowed_losses = [{rule = "cut_result", subject = "f*"}]', 0, "no new loss"),
        ('allowed_losses = [{rule = "cut", subject = "find"}]', 2, "allowed_losses.0.rule"),
        ("[client.claud]\nallowed_losses = []", 2, "did you mean 'claude'?"),
        ("[client.claude.tool.fnd]\ncalls = 1", 2, "matches no tool in claude; did you mean 'find'?"),
        ("[tool.find]\ninstruction_tokens = 1", 2, "unknown key"),
    ],
)
def test_a_budget_written_by_hand(budget, text, code, words):
    budget.write_text(text)
    result = check(budget, CLAUDE, CODEX)
    assert (result.exit_code, words in result.output) == (code, True), result.output


@pytest.mark.parametrize("text", ["[client.claude]\nallowed_losses = []", "[tool.find]\ncalls = 1"])
def test_the_verdict_itself_counts_the_losses_that_were_not_checked(budget, text):
    budget.write_text(text)
    verdict = check(budget, CLAUDE, CODEX).stdout
    assert "losses not checked: 1" in verdict
    assert "no new loss" not in verdict


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("[tool.find]\ncalls = 1", 1),
        ("[client.claude]\nallowed_losses = []", 1),
        ('[client.codex]\nallowed_losses = [{rule = "cut_result", subject = "find"}]', 0),
        ('allowed_losses = [{rule = "cut_result", subject = "find"}]', 0),
    ],
)
def test_check_losses_forbids_those_that_the_budget_does_not_speak_of(budget, text, code):
    budget.write_text(text)
    result = footprint("check", budget.with_name("base.json"), "--budget", budget, "--check-losses")
    assert (result.exit_code, "a new loss, cut_result" in result.stdout) == (code, bool(code)), result.output


def test_check_losses_needs_a_budget(budget):
    result = footprint("check", budget.with_name("base.json"), "--check-losses")
    assert (result.exit_code, "use --strict" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("without", "before", "now", "unlisted"),
    [
        (without_parameters, "a b", "a b", None),
        (without_parameters, "a b", "b", None),
        (without_parameters, "a b", "a b c", "c"),
        (without_parameters, "a b", "a c", "c"),
        (without_parameters, "a b c d", "a b c e", "e"),
        (without_parts, "image", "image", None),
        (without_parts, "image", "audio image", None),
        (without_parts, "image", "text", "text"),
    ],
)
def test_a_written_budget_allows_only_what_was_dropped_before(tmp_path, without, before, now, unlisted):
    budget, base = tmp_path / "budget.toml", report(tmp_path / "base.json", without("codex direct", *before.split()))
    footprint("check", base, "--write-budget", budget)
    result = check(budget, without("codex direct", *now.split()))
    assert result.exit_code == bool(unlisted), result.output
    assert (f"`names` lacks {unlisted}: shop/find" in result.stdout) == bool(unlisted)


def test_a_parameter_that_only_one_scenario_drops_is_held_against_the_names(budget):
    budget.write_text('allowed_losses = [{rule = "dropped_parameters", subject = "find", names = ["a"]}]')
    runs = [without_parameters("codex direct", name) | {"scenario": name} for name in "aba"]
    assert "`names` lacks b" in check(budget, *runs).stdout


@pytest.mark.parametrize(("names", "code"), [("ab", 0), ("cd", 0), ("abc", 1)])
def test_a_ceiling_on_parameters_only_counts_them(budget, names, code):
    budget.write_text('allowed_losses = [{rule = "dropped_parameters", subject = "find", parameters = 2}]')
    result = check(budget, without_parameters("codex direct", *names))
    assert (result.exit_code, "over the limit of 2 parameters: shop/find" in result.stdout) == (code, bool(code))


def test_a_known_size_does_not_stand_for_two_calls_of_which_one_has_none(budget):
    budget.write_text('allowed_losses = [{rule = "cut_result", subject = "find", lost_bytes = 1200}]')
    result = check(budget, CODEX | {"losses": [CUT | {"call_ordinal": 1}, loss("cut_result", call_ordinal=2)]})
    assert (result.exit_code, "its size is unknown" in result.stdout) == (1, True)
    shown = footprint("report", report(budget.with_name("two.json"), CODEX | {"losses": [CUT, loss("cut_result")]}))
    assert "find: the result is cut (codex)" in shown.stdout


@pytest.mark.parametrize("key", ["parameters = 1", 'names = ["a"]'])
def test_a_key_that_its_rule_cannot_check_is_a_mistake(budget, key):
    budget.write_text(f'allowed_losses = [{{rule = "dropped_descriptions", subject = "find", {key}}}]')
    result = check(budget, CODEX)
    assert (result.exit_code, "only for the rule" in result.stderr) == (2, True)


def test_a_loss_of_unknown_size_does_not_meet_a_ceiling(budget):
    result = check(budget, CLAUDE, CODEX | {"losses": [loss("cut_result")]})
    assert (result.exit_code, "its size is unknown, and the limit is 1,200 B" in result.stdout) == (1, True)


def test_strict_fails_on_any_avoidable_loss_even_an_allowed_one(budget):
    probe = budget.with_name("base.json")
    assert footprint("check", probe).exit_code == 0
    result = footprint("check", probe, "--strict", "--budget", budget)
    assert result.stdout == "FAIL cut_result: shop/find (codex direct): the result is cut, 1,000 B lost\n"
    assert result.exit_code == 1
    flag = run("codex direct", losses=[loss("dropped_error_flag", unavoidable=True)])
    assert footprint("check", report(probe, flag), "--strict").exit_code == 0


def test_strict_finds_the_losses_in_a_report_that_lists_none():
    result = footprint("check", Path(__file__).parents[1] / "probe/data/report-1.json", "--strict")
    assert (result.exit_code, "server/turn_get (codex direct): the result is cut, 53,864 B" in result.stdout) == (
        1,
        True,
    )


def test_no_limit_is_held_against_the_probe_s_own_search(budget):
    budget.write_text('[tool."*"]\noutput_bytes = 100')
    assert check(budget, searching(5000)).exit_code == 0
