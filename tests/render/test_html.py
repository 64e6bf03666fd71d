"""The HTML report in a real Chromium, with the network off."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from agent_footprint import load
from tests.support.invoke import footprint
from tests.support.session_logs import claude_session
from tests.support.synthetic import answer, ask, flow, prose, said, session, tool, user, write

SESSION = Path(__file__).parents[2] / "captures" / "codex-session.flow.zst"
MARKUP = "</script><img src=x onerror=alert(1)><b>=1+1</b>{b|x} $data \x1b[2J"
SHOWN = MARKUP.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        system = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
        program = next(system, playwright.chromium.executable_path)
        if not Path(program).exists() and not os.environ.get("CI"):
            pytest.skip("no Chromium: run scripts/install-browser.sh")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser, tmp_path):
    @contextmanager
    def opened(capture, *options, scheme="light"):
        path, troubles = tmp_path / "report.html", []
        assert footprint("report", capture, "--html", path, *options).exit_code == 0
        with browser.new_context(offline=True, color_scheme=scheme) as context:
            page = context.new_page()
            page.on("console", lambda message: message.type in ("error", "warning") and troubles.append(message.text))
            page.on("pageerror", troubles.append)
            page.on("dialog", troubles.append)
            page.on("request", lambda request: request.url != path.as_uri() and troubles.append(request.url))
            page.goto(path.as_uri())
            yield page
        assert troubles == []

    return opened


def column(page, heading):
    position = page.locator("#table th").all_inner_texts().index(heading) + 1
    return page.locator(f"#table tbody td:nth-child({position})").all_inner_texts()


def numbers(page, heading):
    return [int(cell.replace(",", "")) for cell in column(page, heading)]


def click_in(page, chart, across, down):
    box = page.locator(chart).bounding_box()
    page.locator(chart).click(position={"x": box["width"] * across, "y": box["height"] * down})


def test_tables_hold_the_run_and_sort_and_filter(report):
    calls = load(SESSION).calls
    with report(SESSION) as page:
        page.get_by_role("tab", name="Calls").click()
        assert numbers(page, "~Carried tokens") == sorted(calls["carried_tokens"], reverse=True)
        for descending in (True, False):
            page.get_by_role("button", name="Bytes").click()
            assert numbers(page, "Bytes") == sorted(calls["serialized_bytes"], reverse=descending)
        page.get_by_label("Filter rows").fill("GET_LOG")
        assert column(page, "Tool") == ["get_log"] * 2


def test_a_finding_leads_to_its_call(report):
    finding = load(SESSION).findings.iloc[0]
    with report(SESSION) as page:
        page.locator(".finding").first.get_by_role("button", name=f"Call {finding.call_ordinal}").click()
        assert (numbers(page, "Call"), column(page, "Tool")) == ([finding.call_ordinal], [finding.subject])


def test_the_map_zooms_from_a_category_down_to_a_call_and_back(report):
    with report(SESSION) as page:
        for name in ("Tool outputs", "tracker", "search_issues"):
            click_in(page, "#map", 0.1, 0.3)
            expect(page.locator("#trail strong")).to_have_text(name)
        click_in(page, "#map", 0.1, 0.3)
        assert (column(page, "Tool"), numbers(page, "Call")) == (["search_issues"], [1])
        page.get_by_role("button", name="All tokens").click()
        expect(page.locator("#trail strong")).to_have_text("All tokens")


def test_the_chart_marks_a_compaction_and_leads_to_a_request(report):
    with report(SESSION) as page:
        expect(page.locator("#legend")).to_contain_text("1 compaction")
        click_in(page, "#growth", 0.98, 0.5)
        assert numbers(page, "Request") == [len(load(SESSION).requests)]
        page.get_by_role("button", name="Tool outputs").click()
        expect(page.get_by_role("button", name="Tool outputs")).to_have_attribute("aria-pressed", "false")


def test_the_chart_marks_a_cache_break(report, tmp_path):
    tools, history = [tool("a"), tool("b")], [user("go"), said("ok"), user("on")]
    flows = [flow(ask(history[0], tools=tools), answer(history[1])), flow(ask(*history, tools=tools[::-1]), answer())]
    with report(write(tmp_path / "run.flow", flows)) as page:
        expect(page.locator("#legend")).to_contain_text("1 cache break")


def test_the_theme_follows_the_system_and_the_button(report):
    with report(SESSION, scheme="dark") as page:
        background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
        dark = int(page.evaluate(background))
        page.get_by_role("button", name="Light theme").click()
        assert dark < 60 < 200 < int(page.evaluate(background))


def test_markup_stays_text(report, tmp_path):
    name = f"mcp__{MARKUP}__{MARKUP}"
    flows = session([(name, MARKUP + prose(3000))], tools=[tool(name)], idle_turns=5, model=MARKUP)
    with report(write(tmp_path / "run.flow", flows), "--include-text") as page:
        assert column(page, "Tool") == column(page, "Server") == [SHOWN]
        expect(page.locator(".finding code")).to_have_text(SHOWN)
        for chart in ("#growth", "#map"):
            box = page.locator(chart).bounding_box()
            page.locator(chart).hover(position={"x": box["width"] * 0.25, "y": box["height"] * 0.5})
            expect(page.locator(f"{chart} .tip")).to_contain_text(SHOWN)
        page.get_by_role("tab", name="Calls").click()
        page.get_by_role("button", name="Output", exact=True).click()
        expect(page.locator("#table pre")).to_contain_text(SHOWN)
        assert page.locator("main :is(img, b, script)").count() == 0


@pytest.mark.parametrize("asked", [False, True])
def test_text_is_in_the_file_only_when_asked_for(tmp_path, asked):
    flows = session([("find", "secret-output")], prompt="secret-prompt", headers={"session-id": "secret-id"})
    capture, path = write(tmp_path / "secret-name.flow", flows), tmp_path / "report.html"
    footprint("report", capture, "--html", path, *["--include-text"] * asked)
    found = [word for word in ("output", "name", "prompt", "id") if f"secret-{word}" in path.read_text()]
    assert found == ["output", "name"] * asked


def test_two_thousand_requests_are_paged(report, tmp_path):
    flows = [each for n in range(20) for each in session([("find", f"{n} {m}") for m in range(99)], prompt=f"task {n}")]
    with report(write(tmp_path / "run.flow", flows)) as page:
        page.get_by_label("Conversation", exact=True).select_option(label="All requests, in time order")
        page.get_by_role("tab", name="Requests").click()
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#pager")).to_contain_text("26–50 of 2,000")
        assert numbers(page, "Request") == list(range(26, 51))


def test_a_capture_with_no_model_request(report, tmp_path):
    with report(write(tmp_path / "run.flow", [flow({}, {}, path="/health")])) as page:
        expect(page.locator("#notices")).to_contain_text("no model request")


def test_a_log_shows_reported_figures_list_prices_and_unknown_offers(report, tmp_path):
    with report(claude_session().save(tmp_path)) as page:
        expect(page.locator(".figure", has_text="Largest context")).to_contain_text("200reported, <1% of the window")
        expect(page.locator("#figures")).to_contain_text("at list prices, which are notional on a subscription")
        page.get_by_role("tab", name="Tools").click()
        assert column(page, "Tool") == ["Bash"]
        assert "Requests offered" not in page.locator("#table th").all_inner_texts()  # an unknown column is left out
