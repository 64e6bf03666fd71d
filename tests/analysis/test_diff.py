"""What a diff says of losses, and of what was not run."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.support.invoke import footprint
from tests.support.reports import crashed, loss, report, run, searching, without_parameters, without_parts
from tests.support.synthetic import answer, ask, flow, prose, session, user, write

CUT = loss("cut_result", lost_bytes=200_000)
WHOLE, CUT_RUN = run("claude direct"), run("claude direct", results={"find": 500}, losses=[CUT])
HIDDEN = run("claude direct", tools={"find": None}, results={}, losses=[loss("hidden_tool", reason="bad key")])
FALL = re.compile(r"-\d")


@pytest.fixture
def diff(tmp_path):
    def of(before, after, *options):
        paths = report(tmp_path / "before.json", *before), report(tmp_path / "after.json", *after)
        result = footprint("diff", *paths, *options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in options else result.stdout

    return of


def test_a_new_cut_comes_first_and_is_no_saving(diff):
    comment, terminal = diff([WHOLE], [CUT_RUN], "--markdown"), diff([WHOLE], [CUT_RUN])
    assert comment.splitlines()[2] == "- **Newly cut:** shop/find in claude direct: the result is cut, 200,000 B lost"
    assert terminal.startswith("Newly cut: shop/find")
    assert "| output tokens | 1,000 | 500 | no saving: a loss |" in comment
    assert not FALL.search(comment + terminal)
    changes = diff([WHOLE], [CUT_RUN], "--json")
    assert changes["tools"][0]["output_tokens"] == {"before": 1000, "after": 500, "change": -500, "no_saving": "a loss"}


def test_a_real_saving_stays_one_beside_another_tool_s_old_cut(diff):
    before = run("claude direct", results={"find": 500, "list": 1000}, losses=[CUT])
    after = run("claude direct", results={"find": 500, "list": 400}, losses=[CUT])
    comment = diff([before], [after], "--markdown")
    assert "| 1,000 | 400 | -600 (-60%) |" in comment
    assert "| 6,550 | 5,950 | -600 (-9%) |" in comment
    assert "were there before and remain: 1" in comment


def test_a_newly_hidden_tool_has_a_row_and_the_client_s_reason(diff):
    comment = diff([run("claude direct", results={})], [HIDDEN], "--markdown")
    assert re.search(r'\*\*Newly hidden:\*\* shop/find in claude direct: never shown.* says: "bad key"', comment)
    assert "| shop/find (hidden) | claude direct | definition bytes | 200 | - | - |" in comment
    assert not FALL.search(comment)


@pytest.mark.parametrize(
    ("before", "after", "statuses"),
    [
        (CUT_RUN, WHOLE, ["fixed"]),
        (HIDDEN, WHOLE, ["fixed"]),
        (run("claude direct", losses=[loss("missing_capability")]), run("claude direct", results={}), []),
        (CUT_RUN, CUT_RUN, ["standing"]),
        (CUT_RUN, run("claude direct", losses=[CUT | {"lost_bytes": 200_020}]), ["standing"]),
        (CUT_RUN, run("claude direct", losses=[CUT | {"lost_bytes": 300_000}]), ["worse"]),
        (CUT_RUN, run("claude direct", losses=[CUT, CUT | {"call_ordinal": 2, "lost_bytes": 1}]), ["worse"]),
        (CUT_RUN, run("claude direct", results={}), []),  # not called
        (CUT_RUN, HIDDEN, ["new"]),
        (CUT_RUN, run("claude direct", losses=[loss("rejected_result")]), ["new"]),
        (CUT_RUN, crashed("claude direct"), []),
        (HIDDEN, run("claude direct", tools={}, results={}), []),  # removed
        (HIDDEN, HIDDEN | {"losses": [loss("collided_tool")]}, ["standing"]),
        (run("claude direct", losses=[loss("cut_instructions", None)]), WHOLE, ["fixed"]),
        (run("claude direct", tools={"find": None}, losses=[loss("dropped_server", None)]), WHOLE, ["fixed"]),
        (
            run("claude direct", losses=[loss("cut_instructions", None)]),
            run("claude direct", tools={"find": None}, results={}, losses=[loss("dropped_server", None)]),
            ["new"],
        ),
        (WHOLE, run("claude direct", losses=[loss("dropped_error_flag", unavoidable=True)]), []),
        (run("codex direct"), CUT_RUN, ["not compared"]),
    ],
)
def test_what_is_new_and_what_is_fixed(diff, before, after, statuses):
    assert [each["status"] for each in diff([before], [after], "--json")["losses"]] == statuses


@pytest.mark.parametrize("after", [[WHOLE], [WHOLE, crashed("gemini direct")]])
def test_a_client_that_was_not_run_is_not_run(diff, after):
    both = [WHOLE, run("gemini direct")]
    for text in (diff(both, after), diff(both, after, "--markdown"), diff(after, both, "--markdown")):
        assert "gemini direct (not run" in text
        assert not re.search(r"removed|added|100%", text)
    changes = diff(both, after, "--json")
    assert (changes["tools"], changes["totals"][1]["status"]) == ([], "not run")
    assert changes["totals"][1]["estimated_input_tokens"] == {"before": 6050, "after": None, "change": None}


def test_a_run_that_broke_off_saves_nothing(diff):
    broken = run("claude direct", results={}, passed=False, problems=["the server hung"])
    comment = diff([WHOLE], [broken], "--markdown")
    assert "**Inconclusive:** after, the probe's verdict is INCONCLUSIVE: the server hung" in comment
    assert ("no saving: less was run" in comment, FALL.search(comment), "Nothing is" in comment) == (True, None, False)


def test_a_server_s_instructions_have_rows(diff):
    comment = diff([WHOLE], [run("claude direct", instructions=900)], "--markdown")
    assert "| shop | claude direct | instruction bytes | 0 | 3,600 | +3,600 |" in comment


def test_the_comment_fits_one_screen_however_much_changed(diff):
    variants = [f"{client} {mode}" for client in ("codex", "claude") for mode in ("direct", "tool-search", "code-mode")]
    names = [f"tool{number}" for number in range(90)]

    def probe(size, rules):
        losses = [loss(rule, name, reason="why " * 500) for rule, chosen in rules.items() for name in chosen]
        sizes = dict.fromkeys(names, size)
        return [run(variant, tools=sizes, results=sizes, losses=losses) for variant in variants]

    before, after = (
        probe(50, {"cut_result": names[:30]}),
        probe(70, {"cut_result": names[30:60], "hidden_tool": names[60:]}),
    )
    comment = diff(before, after, "--markdown")
    labels = re.findall(r"(?m)^- \*\*(.*?):", comment)
    assert labels == 3 * ["Newly cut"] + 3 * ["Newly hidden"] + 3 * ["Fixed"]
    assert (comment.count("and 27 more"), len(comment.splitlines()) <= 40, len(comment) < 5000) == (3, True, True)


def test_a_name_and_a_reason_stay_text(diff):
    odd = "<img src=x> @octocat #1 [a](http://e.example) `b` |\n# title"
    after = run("claude direct", losses=[loss("hidden_tool", "<b>x</b>", reason=odd)])
    comment = diff([WHOLE], [after], "--markdown")
    html = MarkdownIt("commonmark").enable("table").render(comment)
    assert set(re.findall(r"<(\w+)", html.partition("<table>")[0])) == {"h3", "ul", "li", "strong", "p"}
    assert "&lt;img src=x&gt; @octocat #1 [a](http://e.example) `b` |\\n# title" in html


def test_a_cut_in_a_plain_capture_is_no_saving_and_fails_the_strict_check(tmp_path):
    cut = "Warning: truncated output (original token count: 9000)\nTotal output lines: 9\n\na…8000 tokens truncated…z"

    def capture(name, tool, result):
        return write(tmp_path / name, session([(tool, result)], headers={"originator": "codex_exec"}))

    before, after = capture("a.flow", "mcp__shop__find", prose(300)), capture("b.flow", "mcp__shop__find", cut)
    comment = footprint("diff", before, after, "--markdown").stdout
    assert ("**Newly cut:** shop/find: the result is cut" in comment, FALL.search(comment)) == (True, None)
    inputs = (before, after, capture("c.flow", "shell", cut))
    assert [footprint("check", "--strict", path).exit_code for path in inputs] == [0, 1, 0]
    assert footprint("check", after).exit_code == 0


def test_a_server_that_was_not_probed_is_no_saving(diff):
    unprobed = run("claude direct", tools={}, results={}, losses=[loss("unprobed_server", None, detail="no KEY")])
    comment = diff([WHOLE], [unprobed], "--markdown")
    assert comment.splitlines()[2].startswith("- **Not run:** shop in claude direct: not probed")
    assert not FALL.search(comment)


def test_more_dropped_parameters_are_worse(diff):
    one, two = without_parameters("codex direct", "a"), without_parameters("codex direct", "a", "b")
    assert "codex direct: parameters are dropped: a, b, up from 1 parameter" in diff([one], [two], "--markdown")
    (fewer,) = diff([two], [one], "--json")["losses"]
    assert (fewer["status"], fewer["parameters_before"], fewer["parameters"]) == ("standing", 2, 1)


def test_one_dropped_thing_in_place_of_another_is_a_new_loss_and_is_named_first(diff):
    before, after = without_parameters("codex direct", *"abcde"), without_parameters("codex direct", *"abcz")
    assert "shop/find in codex direct: parameters are dropped: z, a, b and 1 more\n" in diff([before], [after])
    (part,) = diff([without_parts("codex direct", "image")], [without_parts("codex direct", "text")], "--json")[
        "losses"
    ]
    assert (part["status"], part["names"]) == ("new", ["text"])


def older(row):
    """As a probe that listed no losses stored it."""
    return {key: value for key, value in row.items() if key not in ("losses", "instructions")}


UNSHOWN = run("claude direct", tools={"find": None}, results={})
EMPTIED = WHOLE | {"projections": [WHOLE["projections"][0] | {"dropped": ["text"], "truncated": False}]}


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (WHOLE, loss("cut_instructions", None), "not compared"),
        (WHOLE, loss("dropped_parameters"), "not compared"),
        (WHOLE, loss("unlisted_tool", "on_page_2"), "not compared"),
        (WHOLE, loss("unlisted_tool"), "new"),
        (UNSHOWN, loss("dropped_server", None), "not compared"),
        (WHOLE, loss("dropped_server", None), "new"),
        (EMPTIED, loss("rejected_result"), "not compared"),
        (WHOLE, loss("rejected_result"), "new"),
        (WHOLE, loss("hidden_tool", "just_added"), "new"),
        (WHOLE, loss("cut_description"), "new"),
    ],
)
def test_a_loss_that_an_older_probe_could_not_see_is_not_new(diff, before, now, status):
    losses = diff([older(before)], [run("claude direct", losses=[now])], "--json")["losses"]
    assert [each["status"] for each in losses if each["rule"] == now["rule"]] == [status]


def test_a_loss_that_was_not_measured_before_is_named(diff):
    cut = run("claude direct", losses=[loss("cut_instructions", None)])
    unprobed = run("claude direct", tools={}, results={}, losses=[loss("unprobed_server", None)])
    for before in (older(WHOLE), unprobed):
        comment = diff([before], [cut], "--markdown")
        assert "- **Not measured before:** shop in claude direct: the instructions are cut\n" in comment
        assert "Nothing that was compared is newly cut" in comment


def test_an_older_probe_fixes_no_dropped_parameters(diff):
    losses = diff([without_parameters("claude direct", "a")], [older(WHOLE)], "--json")["losses"]
    assert "fixed" not in [each["status"] for each in losses]


def test_the_probe_s_own_search_is_no_tool(diff):
    assert diff([searching(120)], [searching(180)], "--json")["tools"] == []


def test_a_model_without_a_price_is_no_saving_and_no_baseline(tmp_path):
    def capture(name, second_model):
        requests = ask(user("one")), ask(user("two"), model=second_model)
        return write(tmp_path / name, [flow(request, answer(usage=100_000)) for request in requests])

    priced, partly = capture("priced.flow", "gpt-5"), capture("partly.flow", "home-made")
    (totals,) = json.loads(footprint("diff", priced, partly, "--json").stdout)["totals"]
    assert totals["cost_usd"] == {"before": pytest.approx(0.2502), "after": None, "change": None}
    (tmp_path / "budget.toml").write_text('baseline = "partly.flow"\nconversation.cost_usd = "+10%"')
    result = footprint("check", priced, "--budget", tmp_path / "budget.toml")
    assert (result.exit_code, "no price is known for home-made" in result.stdout) == (1, True)
